"""What a job needs under a scheduler, on a lake that exists: parameters, reports, profiles and --read-only."""

import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest

from support.command import TIMEOUT_SECONDS, Lakelet
from support.table_kinds import every_format
from tools import packages
from tools.environments import conda_prefix

HOSTILE = "x'); DROP TABLE t; -- \\ ${ds} $ds"


@pytest.mark.parametrize("dialect", ["duckdb", "spark"])
def test_parameters_are_values_and_never_text(lakelet, dialect):
    script = """
        CREATE TABLE t (id INT, note STRING) PARTITIONED BY (dt DATE);
        INSERT INTO t PARTITION (dt = :ds) VALUES (1, $note), (2, ':note');
        INSERT INTO t REPLACE WHERE dt = :ds AND id > :n SELECT 3, :note, :ds;
        MERGE INTO t USING (SELECT 3 AS id) s ON t.id = s.id AND t.dt = :ds WHEN MATCHED THEN UPDATE SET id = 4;
        SELECT id, note, dt FROM t WHERE dt = :ds ORDER BY id
    """
    parameters = ["--param", "ds=2026-08-09", "--param", f"note={HOSTILE}", "--param", "n=1", "--param", "unused="]
    output = lakelet.run(script, "--format", "jsonl", "--dialect", dialect, *parameters)
    assert list(map(json.loads, output.splitlines())) == [
        {"id": id, "note": HOSTILE, "dt": "2026-08-09"} for id in (1, 4)
    ]
    assert "missing" in lakelet.fails("SELECT $missing", *parameters)
    for wrong in ("ds", "=1", "1=x", "a b=c"):
        assert "--param" in lakelet.fails("SELECT 1", "--param", wrong, status=2)


def test_the_report_tells_how_far_a_script_came(lakelet, tmp_path):
    path = tmp_path / "report.json"
    script = "CREATE TABLE t AS FROM range(3);\nUPDATE t SET range = 9 WHERE range > 0;\nFROM t;\nFROM nowhere; FROM t"
    lakelet.fails(script, "--report", path)
    report = json.loads(path.read_text())
    created, updated, read, failed = report["statements"]
    assert (report["format_version"], report["exit_status"]) == (1, 1)
    assert (created["action"], created["table"], created["version"], created["rows_inserted"]) == (
        "CREATE TABLE",
        "main.t",
        0,
        3,
    )
    assert (updated["line"], updated["version"], updated["rows_updated"], updated["error"]) == (2, 1, 2, None)
    assert (read["rows_returned"], read["version"]) == (3, None)
    assert "nowhere" in failed["error"]
    assert report["seconds"] == pytest.approx(sum(statement["seconds"] for statement in report["statements"]))

    assert "report" in lakelet.fails("DROP TABLE t", "--report", tmp_path / "no/folder", status=2)
    path.write_text("DROP TABLE t")
    assert "overwrite" in lakelet.fails("", "--file", path, "--report", path, status=2)
    assert lakelet.value("SELECT count(*) FROM t") == 3


def test_sigterm_leaves_a_report(lakelet, tmp_path):
    path = tmp_path / "report.json"
    command = lakelet.command("--report", path)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        print("CREATE TABLE t (id BIGINT); SELECT 'ready';", file=process.stdin, flush=True)
        while "ready" not in process.stdout.readline():
            assert process.poll() is None
        process.send_signal(signal.SIGTERM)
        assert process.wait(TIMEOUT_SECONDS) == 1
    report = json.loads(path.read_text())
    assert (report["exit_status"], report["statements"][0]["version"]) == (1, 0)


def run_plain(binary, sql, *options, env=None):
    command = [binary, "sql", "--format", "csv", *map(str, options), sql]
    return subprocess.run(command, env=os.environ | (env or {}), capture_output=True, text=True, check=False)


def test_flags_beat_variables_which_beat_the_profile(lakelet_binary, tmp_path):
    config = tmp_path / "lakelet/config.toml"
    config.parent.mkdir()
    config.write_text(
        f'\ufeff# the usual one\r\n[profiles.default]\r\nlake = "{tmp_path}/a #1, b" # why\r\nthreads = 3\r\n'
        f"[profiles.night]\nlake = '{tmp_path}/night'\nread_only = true\n"
    )
    env = {"XDG_CONFIG_HOME": str(tmp_path)}

    def threads(*options, **variables):
        return run_plain(
            lakelet_binary, "SELECT current_setting('threads')", *options, env=env | variables
        ).stdout.split()[-1]

    assert [threads(), threads(LAKELET_THREADS="5"), threads("--threads", 7, LAKELET_THREADS="5")] == ["3", "5", "7"]
    assert run_plain(lakelet_binary, "CREATE TABLE t (id INT)", env=env).returncode == 0
    assert (tmp_path / "a #1, b/main/t").is_dir()
    for options, variables in [(["--profile", "night"], {}), ([], {"LAKELET_PROFILE": "night"})]:
        assert "read-only" in run_plain(lakelet_binary, "CREATE TABLE t (id INT)", *options, env=env | variables).stderr


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[profiles.other]\nthreads = 1", "among: other"),
        ("[profiles.p]\nlaek = 'x'", "laek"),
        ("[profiles.p]\nthreads = 'many'", "Profile p"),
        ("[profiles.p]\nread_only", "Line 2"),
        ('[profiles.p]\ncatalog = "postgresql://u:secret@h', "Line 2"),
        ("[profiles.p]\nlake = 'a'\nlake = 'b'", "one value"),
        ("lake = 'a'", "outside"),
        ("format_version = 2\n[profiles.p]", "Upgrade"),
    ],
)
def test_a_bad_configuration_is_a_usage_error(lakelet, tmp_path, text, complaint):
    (tmp_path / "config").write_text(text)
    message = lakelet.fails("SELECT 1", "--config", tmp_path / "config", "--profile", "p", status=2)
    assert complaint in message
    assert "secret" not in message


def test_a_profile_holds_storage_options_and_any_s3_scheme(lakelet_binary, minio, tmp_path):
    lake = minio.fresh_uri()
    options = "".join(f'{name} = "{value}"\n' for name, value in minio.env.items() if name.startswith("AWS_"))
    config = tmp_path / "config.toml"
    config.write_text(f'[profiles.default]\nlake = "s3a{lake[2:]}"\n[profiles.default.storage_options]\n{options}')
    sql = f"CREATE TABLE t AS SELECT 7 AS id; FROM delta.`s3n{lake[2:]}/main/t`"
    assert run_plain(lakelet_binary, sql, "--config", config).stdout == "id\n7\n"
    wrong = {"AWS_ACCESS_KEY_ID": "nobody", "AWS_SECRET_ACCESS_KEY": "nothing"}
    assert run_plain(lakelet_binary, "FROM t", "--config", config, env=wrong).returncode == 1


def contents(folder):
    return {path: path.read_bytes() if path.is_file() else None for path in Path(folder).rglob("*")}


@every_format
@pytest.mark.parametrize("catalog", [False, True])
def test_read_only_changes_nothing(lakelet, tmp_path, kind, catalog):
    lake = Lakelet(
        lakelet.binary, lakelet.lake, options=("--catalog", f"sqlite:{lakelet.lake}/c.db") if catalog else ()
    )
    lake.run(
        f"CREATE TABLE t (id INT PRIMARY KEY) {kind.clauses()}; INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)"
    )
    lake.run("CREATE TABLE gone (id INT); DROP TABLE gone")
    before = contents(lake.lake)
    for sql in [
        "INSERT INTO t VALUES (3)", "DELETE FROM t", "CREATE TABLE u (id INT)", "DROP TABLE t", "UNDROP TABLE gone",
        "ALTER TABLE t RENAME TO u", "ALTER TABLE t CREATE TAG x", "CREATE VIEW v AS FROM t", "CREATE DATABASE d",
        "OPTIMIZE t", "VACUUM t RETAIN 0 HOURS FORCE", "CALL rewrite_data_files('t')", "CREATE INDEX i ON t (id)",
        f"COPY t TO '{lake.lake}/main/t/x.csv'", f"CREATE TABLE delta.`{tmp_path}/x` (id INT)",
    ]:  # fmt: skip
        assert "read-only" in lake.fails(sql, "--read-only"), sql
    reads = f"CREATE TEMP TABLE c AS FROM t WHERE id = 2; COPY c TO '{tmp_path}/c.csv'; VACUUM t DRY RUN"
    lake.run(reads, "--read-only")
    assert (tmp_path / "c.csv").read_text() == "id\n2\n"
    assert contents(lake.lake) == before


def test_hives_folders_are_namespaces(lakelet):
    lake = Path(lakelet.lake)
    lakelet.run(f"CREATE TABLE delta.`{lake}/sales.db/orders` AS SELECT 1 AS id")
    assert [row["name"] for row in lakelet.rows("SHOW DATABASES")] == ["main", "sales"]
    assert lakelet.value("FROM Sales.orders") == lakelet.value('FROM "sales.db".orders') == 1
    lakelet.run("CREATE DATABASE IF NOT EXISTS sales; USE sales; CREATE TABLE fresh AS FROM orders")
    assert lakelet.value("DROP TABLE sales.orders; UNDROP TABLE sales.orders; FROM sales.orders") == 1
    assert lakelet.value(f"FROM lake_scan('{lake}/sales.db/fresh')") == 1
    assert not (lake / "sales").exists()


@every_format
@pytest.mark.parametrize("dialect", ["duckdb", "spark"])
def test_a_shown_definition_makes_the_same_table(lakelet, kind, dialect):
    lake = Lakelet(lakelet.binary, lakelet.lake, options=("--dialect", dialect))
    lake.run(rf"""
        CREATE TABLE t (id BIGINT PRIMARY KEY, `select` STRING DEFAULT 'a' COMMENT 'c:\\d', ts TIMESTAMP,
          local TIMESTAMP_NTZ, m MAP<STRING, ARRAY<STRUCT<a: DECIMAL(5, 1)>>>,
          twice BIGINT GENERATED ALWAYS AS (id * 2), CHECK (id > 0))
        {kind.clauses(partitioned_by="`select`")} COMMENT "it's"
    """)
    shown = lake.value("SHOW CREATE TABLE t")
    columns = lake.rows("DESCRIBE t")
    assert lake.rows(f"DROP TABLE t PURGE; {shown}; DESCRIBE t") == columns
    assert "CHECK" in lake.fails("INSERT INTO t (id) VALUES (0)")
    assert lake.rows("INSERT INTO t (id) VALUES (2); SELECT `select`, twice FROM t") == [{"select": "a", "twice": 4}]
    assert lake.rows("DESCRIBE DETAIL t")[0]["description"] == "it's"


def test_bash_completes_commands_flags_and_values(lakelet_binary, tmp_path):
    def offered(*words):
        script = """source <("$0" completion bash); COMP_WORDS=(lakelet "$@"); COMP_CWORD=$#
                    _lakelet; echo "${COMPREPLY[*]}" """
        return subprocess.check_output(["bash", "-c", script, lakelet_binary, *words], text=True).split()

    assert offered("s") == ["sql", "serve"]
    assert offered("sql", "--timer", "--re") == ["--read-only", "--report"]
    assert offered("sql", "--dialect", "") == ["duckdb", "spark"]
    (tmp_path / "job.sql").touch()
    assert offered("sql", "--file", f"{tmp_path}/jo") == [f"{tmp_path}/job.sql"]


def test_zsh_completes_flags_and_values(lakelet_binary, tmp_path):
    (tmp_path / ".zshrc").write_text(f"""
        autoload -U compinit && compinit -u -D
        source <({lakelet_binary} completion zsh)
        zle-line-init() {{ print READY }}; zle -N zle-line-init
        lakelet() {{ print -r -- "$*" > {tmp_path}/typed; exit }}
    """)
    ours, theirs = pty.openpty()
    zsh = conda_prefix("zsh", packages.ZSH) / "bin/zsh"
    env = {"ZDOTDIR": str(tmp_path), "TERM": "xterm", "PATH": os.environ["PATH"]}
    with subprocess.Popen(
        [zsh, "-d", "-i"], stdin=theirs, stdout=theirs, stderr=theirs, env=env, start_new_session=True
    ) as shell:
        os.close(theirs)
        shown = b""
        while b"READY" not in shown:
            shown += os.read(ours, 4096)
        os.write(ours, b"lakelet sq\t--dial\tsp\t\n")
        shell.wait(TIMEOUT_SECONDS)
    os.close(ours)
    assert (tmp_path / "typed").read_text().split() == ["sql", "--dialect", "spark"]
