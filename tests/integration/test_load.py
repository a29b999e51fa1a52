"""`lakelet load`: file types, modes, exact values and bad rows. test_load_forms.py has the spellings."""

import csv
import datetime
import gzip
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc
from pyiceberg.table import StaticTable

from support.delta_rs import read_with_delta_rs
from support.hudi_rs import read_with_hudi_rs
from support.loading import described, load, load_command, pairs, refusal
from support.rows import assert_same_rows
from support.table_kinds import every_format, every_mode

# Enough for several blocks, and for a load to guess its types from the first.
MANY = 230_000
FILLER = "x" * 30


def commits(lakelet):
    return lakelet.value("SELECT count(*) FROM lake_history('t')")


@every_mode
def test_each_mode_makes_one_commit(lakelet, save, kind):
    first = [save("a.csv", "id,v,w\n1,a,x\n"), save("b.json", '[{"id": 2, "v": "b", "w": "x"}]')]
    layout = ["--using", kind.format.name, "--property", f"write_mode={kind.write_mode}"]
    output = load(lakelet, "t", *first, "--key", "id", *layout).stdout
    assert described(output) == ["id BIGINT", "v VARCHAR", "w VARCHAR"]
    assert "2 rows inserted" in output
    created = commits(lakelet)
    assert created == 1

    # The last row of a key wins, and a column that its file lacks keeps its value.
    changes = [
        save("c.csv", "id,v,w\n2,c,y\n3,c,y\n2,d,y\n"),
        save("d.tsv", "V\tID\ne\t3\n"),
        save("e.jsonl", '{"id":1,"w":"z"}'),
    ]
    load(lakelet, "t", *changes, "--mode", "upsert")
    assert pairs(lakelet) == [(1, "a", "z"), (2, "d", "y"), (3, "e", "y")]
    refusal(lakelet, "t", save("new.csv", "id,v,w\n4,a,x\n"), changes[1])
    load(lakelet, "t", first[0], changes[1], "--mode", "overwrite")
    assert pairs(lakelet) == [(1, "a", "x"), (3, "e", None)]
    assert "is empty" in refusal(lakelet, "t", save("none.csv", ""), "--mode", "overwrite")
    assert commits(lakelet) == created + 2


@every_format
def test_upsert_creates_a_table_or_matches_by_the_given_key(lakelet, save, kind):
    rows = save("a.csv", "Order ID,v\n1,a\n1,b\n2,c\n")
    assert "needs a key" in refusal(lakelet, "t", rows, "--mode", "upsert")
    load(lakelet, "t", rows, "--mode", "upsert", "--key", "Order ID", "--using", kind.format.name)
    lakelet.run(f"CREATE TABLE keyless {kind.clauses()} AS SELECT 2 AS order_id, 'old' AS v")
    load(lakelet, "keyless", rows, "--mode", "upsert", "--key", "order_id")
    assert pairs(lakelet) == pairs(lakelet, "keyless") == [(1, "b"), (2, "c")]
    assert "only an upsert minds the key" in load(lakelet, "keyless", rows, "--key", "order_id").stderr
    no_key = save("b.csv", "id,v\n1,a\n,b\n")
    assert 'line 3, column "id"' in refusal(lakelet, "u", no_key, "--key", "id", "--using", kind.format.name)


@every_format
def test_other_engines_read_a_loaded_table(lakelet, save, kind):
    text = "Orders\n\nid;Zip Code;Unit Price;day;seen\n1;01234;1.234,50;15 Jan 2026;2026-01-15T10:00:00+01:00\n2;;;;\n"
    load(
        lakelet,
        "t",
        save("a.csv", text.encode("utf-16")),
        "--key",
        "id",
        "--using",
        kind.format.name,
        "--property",
        "write_mode=copy_on_write",
    )
    later = save("b.jsonl", '{"id": 2, "zip_code": "Zoë", "tags": ["a"], "point": {"x": 1}}')
    load(lakelet, "t", later, "--mode", "upsert", "--extra-columns", "add")
    read = {
        "delta": read_with_delta_rs,
        "iceberg": lambda location: StaticTable.from_metadata(location).scan().to_arrow(),
        "hudi": read_with_hudi_rs,
    }[kind.format.name]
    expected = {
        "id": [1, 2],
        "zip_code": ["01234", "Zoë"],
        "unit_price": [1234.5, None],
        "day": [datetime.date(2026, 1, 15), None],
        "seen": [datetime.datetime(2026, 1, 15, 9, tzinfo=datetime.UTC), None],
        "tags": [None, ["a"]],
        "point": [None, {"x": 1}],
    }
    assert_same_rows(read(lakelet.location("t")), pa.table(expected))


TYPED = [
    {
        "id": i,
        "price": Decimal("1.25"),
        "day": datetime.date(2026, 1, 15),
        "at": datetime.datetime(9999, 1, 2, 3, 4, 5, 6, datetime.UTC),
        "tags": ["a", None],
        "point": {"x": 1.5},
    }
    for i in range(3000)
]
AVRO_FIELDS = {
    "id": "long",
    "price": {"type": "bytes", "logicalType": "decimal", "precision": 3, "scale": 2},
    "day": {"type": "int", "logicalType": "date"},
    "at": ["null", {"type": "long", "logicalType": "timestamp-micros"}],
    "tags": {"type": "array", "items": ["null", "string"]},
    "point": {"type": "record", "name": "point", "fields": [{"name": "x", "type": "double"}]},
}


def write_typed(path, file_type):
    if file_type == "avro":
        fields = [{"name": name, "type": type} for name, type in AVRO_FIELDS.items()]
        with path.open("wb") as file:
            fastavro.writer(file, {"type": "record", "name": "row", "fields": fields}, TYPED, codec="deflate")
    elif file_type == "orc":
        orc.write_table(pa.Table.from_pylist(TYPED), path)
    else:
        pq.write_table(pa.Table.from_pylist(TYPED), path, row_group_size=1000)


@pytest.mark.parametrize("file_type", ["parquet", "orc", "avro"])
def test_typed_files(lakelet, tmp_path, file_type):
    path = tmp_path / f"rows.{file_type}"
    write_typed(path, file_type)
    assert described(load(lakelet, "t", "-", input=gzip.compress(path.read_bytes())).stdout) == [
        "id BIGINT",
        "price DECIMAL(3,2)",
        "day DATE",
        "at TIMESTAMP WITH TIME ZONE",
        "tags VARCHAR[]",
        "point STRUCT(x DOUBLE)",
    ]
    assert lakelet.arrow("FROM t ORDER BY id").to_pylist() == TYPED

    lakelet.run("CREATE TABLE narrow (point STRUCT(x FLOAT, y INT), price DOUBLE, id TINYINT)")
    assert 'extra column "day"' in refusal(lakelet, "narrow", path)
    assert "column \"id\", value '128'" in refusal(lakelet, "narrow", path, "--extra-columns", "ignore", "--threads", 1)
    rejects = tmp_path / "bad.jsonl"
    load(lakelet, "narrow", path, "--exclude", "day,at,tags", "--rejects", rejects)
    assert pairs(lakelet, "narrow") == [({"x": 1.5, "y": None}, 1.25, i) for i in range(128)]
    assert sorted(json.loads(line)["line"] for line in rejects.open()) == list(range(129, 3001))

    path.write_bytes(path.read_bytes()[:-30])
    assert str(path) in refusal(lakelet, "t", path)


@pytest.mark.parametrize("zone", [None, "UTC"])
@pytest.mark.parametrize("write", [pq.write_table, orc.write_table], ids=["parquet", "orc"])
def test_nanoseconds_are_not_dropped(lakelet, tmp_path, write, zone):
    write(pa.table({"at": pa.array([1000], pa.timestamp("ns", zone))}), tmp_path / "whole")
    write(pa.table({"at": pa.array([2001], pa.timestamp("ns", zone))}), tmp_path / "finer")
    load(lakelet, "t", tmp_path / "whole")
    assert "rounding" in refusal(lakelet, "t", tmp_path / "finer")
    load(lakelet, "t", tmp_path / "finer", "--allow-rounding")
    assert lakelet.value('SELECT list(epoch_us("at") ORDER BY "at") FROM t') == [1, 2]


@pytest.mark.parametrize("as_int96", [False, True], ids=["zoned", "int96"])
@pytest.mark.parametrize("shape", ["flat", "list", "struct", "map"])
def test_parquet_nanoseconds_make_a_bad_row_at_any_depth(lakelet, tmp_path, shape, as_int96):
    leaf = pa.timestamp("ns", "UTC")
    type, wrap, part = {
        "flat": (leaf, lambda nanos: nanos, "v"),
        "list": (pa.list_(leaf), lambda nanos: [None, nanos], "v[2]"),
        "struct": (pa.struct({"n": pa.int32(), "ts": leaf}), lambda nanos: {"n": 1, "ts": nanos}, "v.ts"),
        "map": (pa.map_(pa.string(), leaf), lambda nanos: [("k", nanos)], "v['k']"),
    }[shape]
    values = [wrap(1000 * i) for i in range(3000)] + [None, wrap(-1)]
    path = tmp_path / "rows.parquet"
    pq.write_table(pa.table({"v": pa.array(values, type)}), path, use_deprecated_int96_timestamps=as_int96)
    message = refusal(lakelet, "t", path)
    assert 'row 3002, column "v' in message
    assert "value '1969-12-31 23:59:59.999999999+00'" in message
    assert "TIMESTAMP WITH TIME ZONE" in load(lakelet, "t", path, "--ignore-errors").stdout
    load(lakelet, "t", path, "--allow-rounding")
    micros = lakelet.value(f"SELECT list(epoch_us({part}) ORDER BY {part}) FROM t")
    assert micros == [-1, *sorted([*range(3000)] * 2), None, None]


def test_int96_keeps_its_range_its_instant_and_sparks_old_calendar(lakelet, tmp_path):
    times = [datetime.datetime(9999, 12, 31, 23, 59, 59, 999999), datetime.datetime(1000, 1, 6)]
    rows = pa.table({"zoned": times, "plain": times, "day": [time.date() for time in times]})
    path = tmp_path / "rows.parquet"
    footer = {"org.apache.spark.version": "2.4.8", "org.apache.spark.timeZone": "UTC"}
    pq.write_table(rows.replace_schema_metadata(footer), path, use_deprecated_int96_timestamps=True)
    lakelet.run(f"""CREATE TABLE t (zoned TIMESTAMPTZ, plain TIMESTAMP, day DATE);
                    SET TimeZone = 'America/New_York'; COPY t FROM '{path}'""")
    assert pairs(lakelet, "(SELECT COLUMNS(*)::VARCHAR FROM t)") == [
        ("1000-01-01 00:00:00+00", "1000-01-01 00:00:00", "1000-01-01"),
        ("9999-12-31 23:59:59.999999+00", "9999-12-31 23:59:59.999999", "9999-12-31"),
    ]


def test_parquet_values_that_duckdb_would_change(lakelet, tmp_path):
    amounts = ["-12345678901234567890123456789.000000001", "0", "0.05", "-256"]
    columns = {
        "amount": pa.array(map(Decimal, amounts), pa.decimal256(76, 38)),
        "clock": pa.array([1000, 2000, 3001, 4000], pa.time64("ns")),
        "name": ["Zoë \\ Ann".encode(), b"", b"a", b"\xff"],
    }
    path = tmp_path / "rows.parquet"
    pq.write_table(pa.table(columns), path)
    load(lakelet, "new", path, "--exclude", "clock,name")
    assert lakelet.value("SELECT list(amount) FROM new") == amounts
    lakelet.run("CREATE TABLE t (amount DECIMAL(38,9), clock TIME, name VARCHAR) USING iceberg")
    load(lakelet, "t", path, "--rejects", tmp_path / "bad.csv")
    assert pairs(lakelet, "(SELECT COLUMNS(*)::VARCHAR FROM t)") == [
        (amounts[0], "00:00:00.000001", "Zoë \\ Ann"),
        ("0.000000000", "00:00:00.000002", ""),
    ]
    assert [(row["line"], row["value"]) for row in csv.DictReader((tmp_path / "bad.csv").open())] == [
        ("3", "00:00:00.000003001"),
        ("4", "\\xFF"),
    ]


def test_values_that_a_column_cannot_hold_are_refused(lakelet, save, tmp_path):
    misfits = {
        "DECIMAL(5,2)": ["1.005", "1000", "1e-3", "NaN"],
        "INTEGER": ["1.5", "2147483648", "1e-1"],
        "BIGINT": ["9223372036854775808", "1e400"],
        "DOUBLE": ["9007199254740993", "0.1234567890123456789", "1e999", "1e-999"],
        "FLOAT": ["16777217", "3.14159265"],
        "DATE": ["2026-01-15 10:00:00", "2026-02-30", "2026-01-15 x"],
        "TIMESTAMP": ["2026-01-15 10:00:00.1234567", "2026-01-15 25:00:00"],
        "BOOLEAN": ["2"],
        "INTEGER[]": ["[1.5]", "1"],
        "STRUCT(a INTEGER)": ['{"a": 1.5}', '{"a": 1, "b": 2}'],
    }
    cases = [(f"c{i}", value) for i, values in enumerate(misfits.values()) for value in values]
    names = [f"c{i}" for i in range(len(misfits))]
    lakelet.run(f"CREATE TABLE t ({', '.join(f'{name} {type}' for name, type in zip(names, misfits, strict=True))})")
    with (tmp_path / "rows.csv").open("w") as file:
        writer = csv.DictWriter(file, names)
        writer.writeheader()
        writer.writerows({name: value} for name, value in cases)
    as_json = "".join(
        f'{{"{name}": {json.dumps(value) if name in ("c5", "c6") else value}}}\n' for name, value in cases
    )
    for path in (tmp_path / "rows.csv", save("rows.jsonl", "\n" + as_json)):
        options = ["--rejects", tmp_path / "bad.csv", "--skip-after-header", 0, "--skip", 0]
        assert f"{len(cases)} rows rejected" in load(lakelet, "t", path, *options).stdout
        rejects = list(csv.DictReader((tmp_path / "bad.csv").open()))
        assert [(int(row["line"]), row["column"][:2]) for row in rejects] == [
            (i + 2, name) for i, (name, _) in enumerate(cases)
        ]
        assert rejects[0]["value"] == "1.005"
        assert "1.005" in rejects[0]["record"]
    assert pairs(lakelet) == []

    pq.write_table(pa.table({"c3": [2**53 + 1]}), tmp_path / "big.parquet")
    assert "9007199254740993" in lakelet.fails(f"COPY t FROM '{tmp_path}/big.parquet'")
    load(lakelet, "t", save("round.csv", "c0,c1\n1.005,-1.5\n"), "--allow-rounding")
    assert lakelet.rows("SELECT c0::VARCHAR AS c0, c1 FROM t") == [{"c0": "1.01", "c1": -2}]


def test_variants_and_zones_are_not_guessed_at(lakelet, save):
    lakelet.run("CREATE TABLE t (v VARIANT, ts TIMESTAMPTZ)")
    path = save("a.jsonl", '{"v": {"a": [0.1234567890123456789]}}\n{"ts": "2026-07-15 10:00:00 BST"}\n{"v": 0.1}')
    assert "value '0.1234567890123456789'" in refusal(lakelet, "t", path)
    assert "several zones" in refusal(lakelet, "t", path, "--allow-rounding")
    load(lakelet, "t", path, "--ignore-errors")
    assert pairs(lakelet, "(SELECT v::DOUBLE FROM t)") == [(0.1,)]


def test_inferred_types_hold_every_digit(lakelet, save):
    columns = {
        "BIGINT": ["-9223372036854775808", "9223372036854775807"],
        "DECIMAL(38,0)": ["9223372036854775808", "1"],
        "DECIMAL(38,1)": ["9007199254740993.0", "0.5"],
        "DECIMAL(38,20)": ["0.12345678901234567891", "1.00000000000000000000"],
        "DOUBLE": ["0.30000000000000004", "nan"],
        "TIMESTAMP": ["2026-01-15 10:00:00.123456", "2026-01-15 00:00:00"],
        "TIMESTAMP WITH TIME ZONE": ["2026-01-15 10:00:00+00", "2026-01-16 10:00:00+00"],
    }
    texts = [
        ["1" * 39, "1"],
        ["007", "7"],
        ["+4915112345678", "1"],
        ["612 345 678", "612 345 679"],
        ["192.168.100.200", "10.100.100.100"],
        ["1.2.10", "1.3.11"],
        ["2026-01-15 10:00:00.123456789", "2026-01-15"],
        ["2026-01-15 10:00:00+01", "2026-01-15 10:00:00"],
        ["Nan", "Inf"],
    ]
    values = [*columns.values(), *texts]
    lines = [[f"c{i}" for i in range(len(values))], *zip(*values, strict=True)]
    output = load(lakelet, "t", save("a.csv", "".join(",".join(line) + "\n" for line in lines))).stdout
    assert [column.partition(" ")[2] for column in described(output)] == [*columns, *["VARCHAR"] * len(texts)]
    assert [list(row.values()) for row in lakelet.rows("SELECT COLUMNS(*)::VARCHAR FROM t")] == [
        list(line) for line in lines[1:]
    ]


@pytest.mark.parametrize(
    ("early", "late", "type", "stored"),
    [
        ("1", "1.5", "DOUBLE", "1.5"),
        ("1", "007", "VARCHAR", "007"),
        ("", "5", "BIGINT", "5"),
        ("03/04/2026", "04/25/2026", "DATE", "2026-04-25"),
    ],
)
def test_type_that_changes_after_the_sample(lakelet, save, early, late, type, stored):
    rows = "".join(f'{i},{early},"{FILLER}\n"\n' for i in range(MANY))
    assert f"v {type}" in described(load(lakelet, "t", save("a.csv", f"id,v,filler\n{rows}{MANY},{late},x\n")).stdout)
    assert lakelet.rows("SELECT count(DISTINCT id) AS ids, count(*) AS n, arg_max(v, id)::VARCHAR AS last FROM t") == [
        {"ids": MANY + 1, "n": MANY + 1, "last": stored}
    ]


@pytest.mark.parametrize("is_array", [False, True], ids=["lines", "array"])
def test_json_field_that_comes_late(lakelet, save, is_array):
    rows = [f'{{"id": {i}, "o": {{"a": "}}\\"{FILLER}"}}}}' for i in range(MANY)] + [
        '{"id": -1, "o": {"b": 1}, "c": [true]}'
    ]
    path = save("a.json", "[" + ",\n".join(rows) + "]" if is_array else "\n".join(rows))
    assert described(load(lakelet, "t", path).stdout) == ["id BIGINT", "o STRUCT(a VARCHAR, b BIGINT)", "c BOOLEAN[]"]
    lakelet.run("CREATE TABLE old (id INT, o STRUCT(a VARCHAR))")
    assert f'line {MANY + 1}, column "c"' in refusal(lakelet, "old", path)
    assert 'extra field "b"' in refusal(lakelet, "old", path, "--exclude", "c")
    load(lakelet, "old", path, "--extra-columns", "add")
    assert lakelet.value("SELECT count(*) FROM (FROM t INTERSECT FROM old)") == MANY + 1


def test_lines_and_styles_far_into_a_file(lakelet, save):
    lakelet.run("CREATE TABLE t (id INT PRIMARY KEY, day DATE, name VARCHAR)")
    rows = "".join(f'{i % 1000};;"{i}\r\n"\r\n' for i in range(100_000))
    text = f"id;day;name\r\n{rows}-1;03/04/2026;Zoë\r\n-2;25/04/2026;x\r\n".encode("cp1252")
    assert "line 200004, column \"id\", value 'x'" in refusal(lakelet, "t", save("bad.csv", text + b"x;;y"))
    assert "Windows-1252" in load(lakelet, "t", save("a.csv", text), "--mode", "upsert").stderr
    assert pairs(lakelet)[1:3] == [(-1, "2026-04-03", "Zoë"), (0, None, "99000\r\n")]


def test_files_with_different_headers(lakelet, save):
    files = [save("a.csv", "id,Unit Price\n1,2\n"), save("b.csv", "unit_price;ID\n2,5;2\n")]
    assert described(load(lakelet, "t", *files).stdout) == ["id BIGINT", "unit_price DOUBLE"]
    wider = save("c.csv", "id,unit_price,tax\n3,1,0.2\n")
    for table in ("t", "new"):
        message = refusal(lakelet, table, *files, wider)
        assert 'c.csv: it has an extra column "tax"' in message
        assert "--extra-columns add" in message
    assert 'left out column "tax"' in load(lakelet, "t", wider, "--extra-columns", "ignore").stderr
    assert "a.csv: has no column tax" in load(lakelet, "t", files[0], wider, "--extra-columns", "add").stderr
    assert pairs(lakelet) == [(1, 2, None), (1, 2, None), (2, 2.5, None), (3, 1, 0.2), (3, 1, None)]


def test_columns_that_the_table_fills(lakelet, save):
    lakelet.run("""CREATE TABLE t (n BIGINT GENERATED ALWAYS AS IDENTITY, id INT NOT NULL, v VARCHAR DEFAULT 'none',
                   twice INT GENERATED ALWAYS AS (id * 2))""")
    load(lakelet, "t", save("a.csv", "id\n1\n"), save("b.json", '{"id": 2}'), save("c.csv", "3,given\n"))
    assert [row[1:] for row in pairs(lakelet)] == [(1, "none", 2), (2, "none", 4), (3, "given", 6)]
    assert 'line 3, column "id"' in refusal(lakelet, "t", save("d.csv", "id,v\n4,a\n,b\n"))


def test_folders_globs_and_partitions(lakelet, save):
    folder = save("day=2026-01-01/a.csv", "id\n1\n").parent.parent
    save("day=2026-01-02/b.csv.gz", gzip.compress(b"id\n2\n"))
    for hidden in ("_SUCCESS", ".a.csv.crc", "_temporary/c.csv"):
        save(hidden, "id\n9\n")
    assert "3 hidden files" in load(lakelet, "t", folder, "--partition-by", "day").stderr
    load(lakelet, "t", f"file://{folder}/*/a.*", f"{folder}/**/a.csv")
    assert pairs(lakelet) == [(1, "2026-01-01"), (1, "2026-01-01"), (2, "2026-01-02")]
    lakelet.run("CREATE TABLE narrow (id INT)")
    bracketed = save("copy [2]/day=2026-01-03/a.csv", "id\n3\n").parent.parent
    assert 'left out its folder\'s column "day"' in load(lakelet, "narrow", bracketed).stderr
    assert "no files" in refusal(lakelet, "t", f"{folder}/*.json")
    assert "holds a table" in refusal(lakelet, "u", lakelet.location("t"))


def test_buckets(lakelet_s3, minio):
    prefix = minio.fresh_uri()
    for name, content in {"a.csv.gz": b"id\n1\n", "b.json": b'{"id": 2}', "more/c.csv": b"id\nx\n"}.items():
        with minio.filesystem.open_output_stream(f"{prefix.removeprefix('s3://')}/{name}") as file:
            file.write(content)  # which pyarrow compresses by the name's ending
    load(lakelet_s3, "t", f"{prefix}/*")
    load(lakelet_s3, "t", f"{prefix}/more", "--rejects", f"{prefix}-bad.csv")
    assert pairs(lakelet_s3) == [(1,), (2,)]
    assert lakelet_s3.value(f"SELECT value FROM '{prefix}-bad.csv'") == "x"


@every_format
def test_binary(lakelet, save, kind):
    contents = {"a.png": bytes(range(256)) * 9000, "b/c.csv.gz": gzip.compress(b"id\n1\n"), "empty": b""}
    paths = [save(name, content) for name, content in contents.items()]
    os.utime(paths[0], (0, 86400))
    load(lakelet, "t", paths[0].parent, "--binary", "--using", kind.format.name)
    rows = lakelet.arrow("FROM t ORDER BY path").to_pylist()
    assert [(row["path"], row["size"], row["content"]) for row in rows] == [
        (str(path), path.stat().st_size, path.read_bytes()) for path in paths
    ]
    assert rows[0]["time"] == datetime.datetime(1970, 1, 2, tzinfo=datetime.UTC)


def test_standard_input_survives_a_conflict(lakelet, tmp_path):
    lakelet.run("CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR)")
    # The load has taken its snapshot when it opens this pipe, and cannot commit until the pipe is closed.
    gate = tmp_path / "gate.csv"
    os.mkfifo(gate)
    command = load_command(lakelet, "t", "-", gate, "--mode", "upsert")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(
            subprocess.run, command, input=b"id,v\n1,load\n2,load\n", capture_output=True, timeout=300
        )
        with gate.open("w") as pipe:
            lakelet.run("INSERT INTO t VALUES (1, 'rival')")
            pipe.write("id,v\n3,pipe\n")
        assert b"2 rows inserted, 1 row updated" in running.result().stdout
    assert pairs(lakelet) == [(1, "load"), (2, "load"), (3, "pipe")]


def test_mistaken_arguments(lakelet, save):
    path = save("a.csv", "id,zip\n1,90210\n")
    load(lakelet, "t", path, "--mode", "merge", status=2)
    load(lakelet, "t", path, "--date-order", "ymd", status=2)
    assert "among the files" in refusal(lakelet, "t", path, "--rejects", path)
    assert 'names "plz"' in refusal(lakelet, "t", path, "--types", "plz VARCHAR")
    refusal(lakelet, "t", path, "--rejects", path.parent / "missing" / "bad.csv")
    assert described(load(lakelet, "t", path, "--types", "zip VARCHAR, id DECIMAL(4,1)").stdout) == [
        "id DECIMAL(4,1)",
        "zip VARCHAR",
    ]
    assert 'column "zip" stays VARCHAR' in load(lakelet, "t", path, "--types", "zip INT").stderr
    assert 'no file has a column "plz"' in load(lakelet, "t", path, "--exclude", "plz").stderr
    assert 'names "plz"' in refusal(
        lakelet, "u", save("b.csv", "id,zip\n" + f"1,{FILLER * 2}\n" * MANY), "--types", "plz INT"
    )
    assert "is a delta table" in refusal(lakelet, "t", path, "--using", "hudi")
