"""Which of the engine's sessions runs a statement.

A session runs one statement at a time, and its next one ends the open result. So one session, the leader, keeps a
connection's settings and its transaction, and outside a transaction each query or write gets a follower of its own.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lakelet import _native
from lakelet._errors import InterfaceError, InvalidError


class Sessions:
    def __init__(self, options: _native.Options) -> None:
        self._options = options
        self.has_state = False
        """Whether a new connection would mean something else by a statement."""
        self.has_streams = False
        """Whether a query may run the caller's code while its rows are read."""
        self._open()

    def _open(self) -> None:
        lake = _native.Lake(self._options)
        leader = lake.connect()
        self._engine: tuple[_native.Lake, _native.Session] | None = lake, leader
        self._lock = threading.RLock()
        self._keep_open_rows: Callable[[], None] | None = None
        self._is_leader_busy = False
        self._was_in_transaction = False
        self._process = os.getpid()

    def _current(self) -> tuple[_native.Lake, _native.Session]:
        engine = self._engine
        if engine is None:
            raise InterfaceError("The lake is closed. Call lakelet.connect() again")
        if self._process == os.getpid():
            return engine
        if self.has_state or self._was_in_transaction:
            raise InvalidError(
                "This lake was opened before the process forked, and its settings, temporary objects or transaction "
                "stayed in the parent. Call lakelet.connect() in this process"
            )
        self._open()
        return self._current()

    def check_open(self) -> None:
        self._current()

    @property
    def is_closed(self) -> bool:
        return self._engine is None

    @property
    def in_transaction(self) -> bool:
        return self._current()[1].in_transaction

    @contextmanager
    def turn(self, needs_leader: bool = False) -> Iterator[_native.Session]:
        """A session for the caller alone."""
        self._current()
        may_feed_leader = self._is_leader_busy or (self.has_streams and self._keep_open_rows is not None)
        if may_feed_leader and _native.is_reading_source():
            raise InvalidError(
                "The source of a statement in a transaction cannot run statements of its own on the same lake. "
                "Read from a second lakelet.connect()"
            )
        with self._lock:
            lake, leader = self._current()
            self._is_leader_busy = needs_leader or leader.in_transaction
            try:
                if self._keep_open_rows:
                    self._keep_open_rows()
                    self._keep_open_rows = None
                if self._is_leader_busy:
                    yield leader
                    return
            finally:
                self._is_leader_busy = False
                self._was_in_transaction = leader.in_transaction
            follower = lake.connect(leader)
        yield follower

    def note_rows(self, session: _native.Session, rows: _native.Rows) -> None:
        """During the turn in which `session` gave them."""
        if self._engine and session is self._engine[1]:
            self._keep_open_rows = rows.keeper()

    def interrupt(self) -> None:
        self._current()[0].interrupt()

    def close(self) -> None:
        if self._engine and self._process == os.getpid():
            with self._lock:
                # An open result would keep the transaction alive.
                if self._engine and self._engine[1].in_transaction:
                    self._engine[1].execute("ROLLBACK", {})
                self._engine = None
        self._engine = None
