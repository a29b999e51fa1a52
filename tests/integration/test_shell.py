"""The interactive shell, through a pseudo-terminal."""

import fcntl
import os
import re
import select
import signal
import stat
import subprocess
import termios
import time
from contextlib import ExitStack

import pytest

TIMEOUT = 60
PROMPT = "lakelet> "
CONTINUATION = r"\.\.\.> "
CTRL_C, CTRL_D, UP = "\x03", "\x04", "\x1b[A"


class Terminal:
    def __init__(self, command, env):
        self.screen, device = os.openpty()
        termios.tcsetwinsize(device, (24, 60))
        self.process = subprocess.Popen(
            command,
            stdin=device,
            stdout=device,
            stderr=device,
            env=env,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(device)
        self.unread = b""

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.screen)

    def wait_for(self, pattern):
        """What was shown since the last match, up to this one's end."""
        deadline = time.monotonic() + TIMEOUT
        while not (match := re.search(pattern.encode(), self.unread)):
            assert time.monotonic() < deadline, f"no {pattern!r} in {self.unread[-1000:]!r}"
            if select.select([self.screen], [], [], 1)[0]:
                self.unread += os.read(self.screen, 65536)
        shown, self.unread = self.unread[: match.end()], self.unread[match.end() :]
        if pattern.endswith("> "):  # any prompt
            self._wait_for_raw_mode()
        return shown.decode().replace("\r\n", "\n")

    def _wait_for_raw_mode(self):
        """libedit shows its prompt first, and until then the terminal itself would take a Ctrl-D."""
        deadline = time.monotonic() + 10
        while termios.tcgetattr(self.screen)[3] & termios.ICANON and time.monotonic() < deadline:
            time.sleep(0.001)

    def press(self, keys):
        os.write(self.screen, keys.encode())

    def enter(self, keys, prompt=PROMPT):
        self.press(keys + "\r")
        return self.wait_for(rf"\n(\r.*\x1b\[K)? *{prompt}")

    def exit_status(self):
        return self.process.wait(TIMEOUT)


@pytest.fixture
def open_shell(lakelet, tmp_path):
    env = {**os.environ, "HOME": str(tmp_path), "XDG_STATE_HOME": "", "TERM": "xterm", "LC_ALL": "C"}
    with ExitStack() as terminals:

        def start():
            terminal = Terminal(lakelet.command(), env)
            terminals.callback(terminal.close)
            terminal.wait_for(PROMPT)
            return terminal

        yield start


def test_statements_span_lines_and_errors_do_not_end_the_shell(open_shell):
    shell = open_shell()
    shell.enter("SELECT 'é;", CONTINUATION)
    shell.enter("日' AS text,", CONTINUATION)
    assert "text   |  n\n-------+---\né;\\n日 | 42\n(1 row)\n" in shell.enter("\t6 * 7 AS n;")
    assert "Error: " in shell.enter("SELECT * FROM missing;")
    assert "x" * 59 + "…\n" in shell.enter("SELECT repeat('x', 100) AS wide;")
    shell.press(CTRL_D)
    assert shell.exit_status() == 0


def test_history_is_private_and_shared_between_shells(open_shell, tmp_path):
    first, second = open_shell(), open_shell()
    first.enter("SELECT 1000 -- a comment", CONTINUATION)
    first.enter("+ 1;")
    second.enter("SELECT 2000 + 2;")
    assert stat.S_IMODE((tmp_path / ".local/state/lakelet/history").stat().st_mode) == 0o600
    assert "1001\n" in open_shell().enter(UP + UP)


def test_tab_completes_keywords_and_tables(lakelet, open_shell):
    lakelet.run("CREATE TABLE orders_2023 AS SELECT 'found' AS v; CREATE VIEW orders_2024 AS SELECT 1")
    shell = open_shell()
    shell.press("sele\t* fro\tord\t\t")
    shell.wait_for(f"(?s)orders_2023  orders_2024.*{PROMPT}")
    assert "found\n" in shell.enter("3\t;")
    shell.enter("CREATE TABLE brand_new AS SELECT 'fresh' AS v;")
    assert "fresh\n" in shell.enter("FROM bra\t;")


def test_ctrl_c_clears_the_input(open_shell):
    shell = open_shell()
    shell.enter("SELECT 'unfinished", CONTINUATION)
    for _ in range(4):
        shell.press("more")
        shell.wait_for("more")
        shell.press(CTRL_C)
        shell.wait_for(PROMPT)
    assert "42\n(1 row)" in shell.enter("SELECT 6 * 7;")


def test_a_long_statement_shows_progress_and_ctrl_c_cancels_it(lakelet, open_shell):
    lakelet.run("CREATE TABLE t AS SELECT 1::BIGINT AS n; CREATE TABLE large AS FROM range(5000000) r(i)")
    shell = open_shell()
    shell.enter("SET threads = 1;")
    shell.press("INSERT INTO t SELECT i FROM large WHERE sha256(repeat(i::VARCHAR, 100)) < '001'; DROP TABLE t;\r")
    shell.wait_for(r"\d% \[[#.]+\] \d+\.\d s")
    shell.press(CTRL_C)
    assert "\r\x1b[KError: " in shell.wait_for(f"cancelled.*\n{PROMPT}")
    assert "n\n-\n1\n(1 row)" in shell.enter("FROM t;")


def test_a_statement_that_cannot_tell_its_progress_shows_a_spinner(open_shell):
    shell = open_shell()
    shell.press("SELECT sum(hash(i)) FROM range(1000000000000) r(i);\r")
    shell.wait_for(r"\r[|/-] \d+\.\d s")


def test_dot_commands(lakelet, open_shell):
    lakelet.run("CREATE TABLE t AS SELECT 1 AS n")
    shell = open_shell()
    assert ".tables" in shell.enter(".help")
    assert re.search(r"main +\| t +\| table", shell.enter(".tables"))
    assert "no command .nonsense" in shell.enter(".nonsense")
    shell.enter(".format jsonl")
    shell.enter(".timer on")
    assert '{"n":1}\nTime: ' in shell.enter("FROM t;")
    shell.press(".quit\r")
    assert shell.exit_status() == 0


def test_leaving_inside_a_transaction_rolls_it_back(lakelet, open_shell):
    lakelet.run("CREATE TABLE t (n INT)")
    shell = open_shell()
    shell.enter("BEGIN; INSERT INTO t VALUES (1);", r"lakelet\*> ")
    shell.press(CTRL_D)
    shell.wait_for("rolled back")
    assert shell.exit_status() == 1
    assert lakelet.rows("FROM t") == []


def test_sigterm_ends_the_shell_and_restores_the_terminal(open_shell):
    shell = open_shell()
    shell.press("SEL")
    shell.wait_for("SEL")
    shell.process.send_signal(signal.SIGTERM)
    assert shell.exit_status() == 1
    assert termios.tcgetattr(shell.screen)[3] & termios.ICANON
