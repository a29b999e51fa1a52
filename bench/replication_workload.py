"""Changes from PostgreSQL, through logical replication."""

import shutil
import time
from pathlib import Path

from bench.checks import require_results
from bench.engine import THREADS, Engine, Role, Run, run_measured
from bench.lag import LAG, measure_lag
from bench.workload import Bound, Trial, Workload, size_of
from tools.build import executable
from tools.postgresql import Server, running_server

_RATE = "changed rows/s"
_TARGET_RATE = 50_000
_TRANSACTION_ROWS = 1000

# Of a transaction's rows, seven in ten are updates of random keys, two are inserts and one is a delete.
_SETUP = """
CREATE TABLE t (id BIGINT PRIMARY KEY, ts TIMESTAMPTZ, n BIGINT, note TEXT);
CREATE SEQUENCE ids;
CREATE PROCEDURE add_rows(count INT) LANGUAGE SQL AS $$
  INSERT INTO t SELECT nextval('ids'), now(), 0, left(md5(random()::text), 30) FROM generate_series(1, count) $$;
CREATE PROCEDURE change(transactions INT, seconds_each FLOAT) LANGUAGE plpgsql AS $$
DECLARE start TIMESTAMPTZ := clock_timestamp(); low BIGINT := min(id) FROM t; high BIGINT := max(id) FROM t;
BEGIN
  FOR done IN 1..transactions LOOP
    UPDATE t SET n = n + 1, ts = now()
    WHERE id = ANY (ARRAY(SELECT random(low + part * ((high - low) / 700), low + (part + 1) * ((high - low) / 700) - 1)
                          FROM generate_series(0, 699) part));
    CALL add_rows(200);
    DELETE FROM t WHERE id BETWEEN low AND low + 99;
    low := low + 100;
    high := high + 200;
    COMMIT;
    PERFORM pg_sleep(done * seconds_each - extract(epoch FROM clock_timestamp() - start));
  END LOOP;
END $$"""
_SUMS = "SELECT count(*), sum(id)::BIGINT, sum(n * id)::BIGINT, count(DISTINCT note) FROM t"


def _psql(server: Server, *statements: str) -> str:
    command = [str(server.psql), "-XAtq", "-v", "ON_ERROR_STOP=1", server.uri()]
    return run_measured([*command, *(f"--command={statement}" for statement in statements)], "")[1]


def _change(server: Server, transactions: int, rate: float | None = None) -> int:
    _psql(server, f"CALL change({transactions}, {_TRANSACTION_ROWS / rate if rate else 0})")
    return transactions * _TRANSACTION_ROWS


class IngestPostgresql(Workload):
    """a million changes to a million rows of PostgreSQL, and then the lag under 25,000 a second"""

    bounds = (Bound(_RATE, least=_TARGET_RATE, goal=100_000), Bound(LAG, most=2, goal=1))
    roles = frozenset({Role.SUBJECT})

    def prepare(self) -> None:
        self._rows = int(1_000_000 * self.sizes.scale_factor)
        self._transactions = self._rows // _TRANSACTION_ROWS

    def trial(self, engine: Engine) -> Trial:
        lake = self._lake(engine)
        with running_server() as server:
            _psql(server, _SETUP, f"CALL add_rows({self._rows})")
            command = [str(executable("lakelet")), "ingest", f"{server.uri()}?table=t", "--into=t", f"--lake={lake}"]
            command += [f"--using={self.format.name}", f"--threads={THREADS}"]
            copy = self._catch_up(command)
            _change(server, self._transactions)
            run = self._catch_up(command)
            lag = measure_lag(
                command, lambda: _change(server, 1), lambda: _change(server, self._transactions // 2, _TARGET_RATE / 2)
            )
            self._check(server, engine, lake)
        [seconds] = run.steps
        figures = {_RATE: self._rows / seconds, LAG: lag, "rows/s in the first copy": self._rows / copy.steps[0]}
        trial = Trial(seconds, size_of(lake), run, figures)
        shutil.rmtree(lake)
        return trial

    def _catch_up(self, command: list[str]) -> Run:
        start = time.perf_counter()
        run, _, _ = run_measured([*command, "--once"], "")
        run.steps = [run.process_seconds or time.perf_counter() - start]
        return run

    def _check(self, server: Server, engine: Engine, lake: Path) -> None:
        expected = [int(value) for value in _psql(server, _SUMS).split("|")]
        require_results(engine.query(lake, ["t"], [_SUMS]).results, [[list(expected)]])
