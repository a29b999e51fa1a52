"""lakelet check finds damage to real tables, changes nothing, and its repairs work."""

import json
import shutil
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from support.command import TIMEOUT_SECONDS
from support.handmade_iceberg import HandmadeTable, field
from support.table_kinds import DELTA, HUDI9, ICEBERG2, ICEBERG3, TableKind, every_format, every_kind


def check(lakelet, *tables):
    command = [lakelet.binary, "check", "--lake", lakelet.lake, *tables]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=TIMEOUT_SECONDS, check=False)


def findings(lakelet, table="t"):
    return lakelet.rows(f"CALL system.check_table('{table}')")


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def written_by(lakelet, sql):
    """The one new file of rows, deletes or logs."""
    before = files_in(lakelet.lake)
    lakelet.run(sql)
    own = ("_delta_log", "_lakelet", "metadata", ".hoodie")
    [path] = [path for path in files_in(lakelet.lake).keys() - before if not any(part in own for part in path.parts)]
    return path


def create(lakelet, kind, key=""):
    """Gives the second of its two data files."""
    lakelet.run(f"""CREATE TABLE t (id BIGINT {key}, note VARCHAR) {kind.clauses(fills_files=False)};
                    INSERT INTO t SELECT range, md5(range::VARCHAR) FROM range(100)""")
    return written_by(lakelet, "INSERT INTO t SELECT range, md5(range::VARCHAR) FROM range(100, 200)")


def overwrite(path, start, new):
    data = bytearray(path.read_bytes())
    data[start : start + len(new)] = new
    path.write_bytes(data)


@every_kind
def test_a_sound_table(lakelet, kind):
    lakelet.run(f"""CREATE TABLE t (id BIGINT PRIMARY KEY, p INT, s STRUCT(a INT)) {kind.clauses("p")};
                    CREATE TABLE empty (id INT) {kind.clauses()};
                    INSERT INTO t SELECT range, range % 3, {{a: range}} FROM range(5000);
                    DELETE FROM t WHERE id % 7 = 0;
                    ALTER TABLE t ADD COLUMN note VARCHAR;
                    INSERT OR REPLACE INTO t VALUES (1, 2, NULL, 'moved'), (7, 1, NULL, 'back')""")
    before = files_in(lakelet.lake)
    process = check(lakelet, "t", "empty", lakelet.location("t"))
    assert (process.returncode, process.stdout, process.stderr.count(": sound\n")) == (0, "", 3), process.stderr
    assert files_in(lakelet.lake) == before


@every_format
@pytest.mark.parametrize(
    ("damage", "problem", "on_hudi"),
    [
        # Hudi's files are found by listing, with the sizes that they have.
        (Path.unlink, "missing", "listing"),
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "size", "unreadable"),
        (lambda path: overwrite(path, 4, bytes(path.stat().st_size // 2)), "unreadable", "unreadable"),
    ],
    ids=["missing", "truncated", "zeroed"],
)
def test_a_damaged_data_file(lakelet, kind, damage, problem, on_hudi):
    file = create(lakelet, kind)
    backup = file.read_bytes()
    lakelet.run("INSERT INTO t VALUES (200, 'later')")
    damage(file)
    expected = on_hudi if kind.format.name == "hudi" else problem
    process = check(lakelet, "t")
    assert (process.returncode, process.stderr) == (1, "t: 1 finding\n")
    assert process.stdout.startswith(f"t: {expected}") and str(file) in process.stdout and "backup" in process.stdout
    if expected == "listing":
        file.write_bytes(backup)
        assert findings(lakelet) == []
        return
    assert "undoes 2 later" in process.stdout
    lakelet.run(process.stdout.splitlines()[-1])
    assert lakelet.rows("CALL system.check_table('t'); SELECT max(id) FROM t") == [{"max(id)": 99}]


@every_format
def test_a_file_with_other_rows(lakelet, kind):
    file = create(lakelet, kind)
    size = file.stat().st_size
    pq.write_table(pq.read_table(file).slice(0, 3), file, store_schema=False, write_statistics=False)
    data = file.read_bytes()
    footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    file.write_bytes(data[:footer] + bytes(size - len(data)) + data[footer:])
    [found] = findings(lakelet)
    assert (found["problem"], found["path"]) == ("rows", str(file))
    assert found["detail"] == "The file has 3 rows, and its commit says 100"


def test_every_damaged_file_is_named_and_the_version_to_restore_has_none(lakelet):
    second = create(lakelet, TableKind(DELTA, "copy_on_write"))
    third = written_by(lakelet, "INSERT INTO t VALUES (200, 'c')")
    replacement = written_by(lakelet, "DELETE FROM t WHERE id = 150")
    for file in (second, third, replacement):
        file.unlink()
    found = findings(lakelet)
    assert {row["path"] for row in found} == {str(third), str(replacement)}
    assert {row["statement"] for row in found} == {"RESTORE TABLE main.t TO VERSION AS OF 1"}


@pytest.mark.parametrize("format", [DELTA, ICEBERG2, ICEBERG3, HUDI9], ids=lambda format: format.name + format.version)
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: overwrite(path, 4, bytes(40))], ids=["missing", "zeroed"])
def test_damaged_deletes(lakelet, format, damage):
    create(lakelet, TableKind(format, "merge_on_read"), "PRIMARY KEY")
    file = written_by(lakelet, "DELETE FROM t WHERE id IN (3, 5)")
    damage(file)
    [found] = findings(lakelet)
    assert file.name in f"{found['path']} {found['detail']}"
    assert (found["statement"] is None) == (found["problem"] == "listing")
    if found["statement"]:
        assert lakelet.rows(f"{found['statement']}; CALL system.check_table('t'); SELECT count(*) AS n FROM t") == [
            {"n": 200}
        ]


def test_a_damaged_log_of_a_table_that_is_all_key(lakelet):
    lakelet.run("CREATE TABLE t (id BIGINT PRIMARY KEY) USING hudi; INSERT INTO t FROM range(100)")
    log = written_by(lakelet, "UPDATE t SET id = id")
    overwrite(log, log.read_bytes().rindex(b"PAR1"), bytes(4))
    [found] = findings(lakelet)
    assert log.name in f"{found['path']} {found['detail']}"


def test_what_another_writer_got_wrong(lakelet, tmp_path):
    fields = [field(1, "id", "long")]
    table = HandmadeTable(tmp_path / "other", fields)
    first = table.add([(1,), (2,)])
    second = table.add([(3,)], encoding="orc")
    table.entries.append(table.entries[-1])
    table.delete_positions(first, [7], 2)
    equality_deletes = table.delete_equal(fields, [(3,)], 2)
    table.add([(4,)], encoding="avro")
    table.add([(5,)])
    table.publish()
    overwrite(equality_deletes, 4, bytes(20))
    found = findings(lakelet, table.folder)
    assert [(row["problem"], row["path"]) for row in found] == [
        ("repeated", str(second)),
        ("deletes", str(table.folder / "data/3.parquet")),
        ("deletes", str(equality_deletes)),
    ]
    assert f"Position 7 of {first}" in found[1]["detail"] and not any(row["statement"] for row in found)


def test_a_key_that_is_null(lakelet):
    lakelet.run("CREATE TABLE t (id BIGINT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1)")
    file = Path(lakelet.location("t"), "added.parquet")
    pq.write_table(pa.table({"id": [None, 2], "n": pa.array([2, 3], pa.int32())}), file)
    add = {
        "path": file.name,
        "partitionValues": {},
        "size": file.stat().st_size,
        "modificationTime": 0,
        "dataChange": True,
    }
    (file.parent / f"_delta_log/{2:020}.json").write_text(json.dumps({"add": add}) + "\n")
    [found] = findings(lakelet)
    assert (found["problem"], found["detail"]) == ("null_key", "Rows whose key has NULL in id: 1")
    assert lakelet.rows(f"{found['statement']}; CALL system.check_table('t'); SELECT sum(n) AS n FROM t") == [{"n": 4}]


@every_format
def test_damaged_metadata(lakelet, kind):
    create(lakelet, kind)
    file = max((path for path in files_in(lakelet.lake) if kind.format.commit_path.search(str(path))), key=str)
    file.write_bytes(b"{ damaged")
    [found] = findings(lakelet)
    assert found["problem"] == "listing" and file.name in found["detail"]


def test_keys_that_another_engine_repeated(lakelet):
    lakelet.run("""CREATE TABLE t (id BIGINT, "the part" VARCHAR, n INT, PRIMARY KEY (id, "the part"))
                     TBLPROPERTIES ('write_mode' = 'copy_on_write');
                   INSERT INTO t VALUES (1, 'a', 0), (2, 'a', 0), (2, 'b', 0)""")
    rows = pa.table({"id": [2, 2, 3, 3], "the part": ["b"] * 4, "n": pa.array([1] * 4, pa.int32())})
    write_deltalake(lakelet.location("t"), rows, mode="append")
    [found] = findings(lakelet)
    assert found["problem"] == "duplicate_key"
    assert found["detail"] == "Keys that several rows have: 2, such as (id, the part) = (2, b)"
    lakelet.run(found["statement"])
    assert findings(lakelet) == []
    assert lakelet.value("SELECT list(id ORDER BY id) FROM t") == [1, 2, 2, 3]


@every_format
def test_keys_that_a_copied_file_repeats(lakelet, kind):
    lakelet.run(f"""CREATE TABLE t (id BIGINT PRIMARY KEY) {kind.clauses(fills_files=False)};
                    INSERT INTO t VALUES (1)""")
    first = lakelet.value("SELECT path FROM lake_files('t')")
    shutil.copy(first, written_by(lakelet, "INSERT INTO t VALUES (2)"))
    assert [row["problem"] for row in findings(lakelet)] == ["duplicate_key"]


@every_format
def test_a_damaged_index(lakelet, kind):
    lakelet.run(f"CREATE TABLE t (id BIGINT PRIMARY KEY) {kind.clauses()}; INSERT INTO t FROM range(100000)")
    index = next(path for path in files_in(lakelet.lake) if "_lakelet" in path.parts and path.stat().st_size > 10_000)
    overwrite(index, 1000, b"damage")
    [found] = findings(lakelet)
    assert (found["problem"], found["path"]) == ("index", str(index))
    index.unlink()
    lakelet.run(found["statement"])
    assert index.exists() and findings(lakelet) == []


def test_a_table_that_cannot_be_checked_does_not_stop_the_others(lakelet):
    lakelet.run("CREATE TABLE t AS SELECT 1 AS id; CREATE VIEW v AS FROM t")
    process = check(lakelet, "absent", "v", "t")
    assert (process.returncode, process.stdout) == (1, "")
    absent, view, sound = process.stderr.splitlines()
    assert absent.startswith("Error") and "absent" in absent and "is a view" in view and sound == "t: sound"
    assert check(lakelet).returncode == 2
