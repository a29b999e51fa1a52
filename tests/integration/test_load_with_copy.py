"""COPY FROM: its options, and where DuckDB's own reader takes over."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.loading import pairs


@pytest.mark.parametrize(
    "options", ["", "(HEADER false)", "(FORMAT json)", "(FORMAT parquet)", "(DELIMITER '|', NULL 'NA')"]
)
def test_copy_reads_back_what_it_wrote(lakelet, tmp_path, options):
    lakelet.run(f"""
        SET TimeZone = 'Asia/Kolkata';
        CREATE TABLE t (id INT, s VARCHAR, d DOUBLE, f FLOAT, n DECIMAL(38,10), day DATE, ts TIMESTAMPTZ, b BLOB,
            u UUID, l VARCHAR[], r STRUCT(a INT, b DATE[]), m MAP(INT, VARCHAR), clock TIME) USING iceberg;
        INSERT INTO t VALUES
            (1, ' padded ', 0.1 + 0.2::DOUBLE, 1 / 3, 1234567890123456789012345678.0123456789, '0044-03-15 (BC)',
             '2026-01-15 10:00:00.5', '\\xFF\\x00a', uuid(), ['a, b', NULL, '''', 'NULL'], {{a: 1, b: ['2026-01-01']}},
             MAP {{1: 'x=y'}}, '10:30:00.25'),
            (2, '', '-inf', 1e-40, -1, 'infinity', '12026-01-01', 'a', NULL, [], NULL, MAP {{}}, NULL),
            (3, NULL, 1e300, NULL, NULL, NULL, NULL, NULL, NULL, NULL, {{a: NULL, b: NULL}}, NULL, NULL);
        COPY t TO '{tmp_path}/rows' {options};
        CREATE TABLE u LIKE t;
        COPY u FROM '{tmp_path}/rows' {options}""")
    assert lakelet.rows("FROM u ORDER BY id") == lakelet.rows("FROM t ORDER BY id")


@pytest.mark.parametrize(
    ("text", "statement", "expected"),
    [
        ("x,y,z\n1,a,\n", "t FROM $file", [(1, "a", None)]),
        ("a,1\n", "t (v, id) FROM $file", [(1, "a", None)]),
        ("1|a\n", "t (id, v) FROM $file WITH (FORMAT csv, DELIMITER '|', HEADER false)", [(1, "a", None)]),
        ("id;v\n1;a\n", "t FROM $file DELIMITER ';' CSV HEADER", [(1, "a", None)]),
        (
            "junk\n1,'a\\'b',15.01.26\n",
            "t FROM $file (SKIP 1, QUOTE '''', ESCAPE '\\', DATEFORMAT '%d.%m.%y')",
            [(1, "a'b", "2026-01-15")],
        ),
        ("1||a|b||\n", "t FROM $file (DELIM '||')", [(1, "a|b", None)]),
        ("day\n7\n", "t (v) FROM $file", [(None, "7", None)]),
        ("6\n7\n", "t (v) FROM $file", [(None, "6", None), (None, "7", None)]),
        ("1,NA,-\n", "t FROM $file (NULLSTR ['NA', '-'])", [(1, None, None)]),
        ("1,,\n", "t FROM $file (FORCE_NOT_NULL (v), AUTO_DETECT false, SAMPLE_SIZE -1)", [(1, "", None)]),
        ("1,,\n", "t FROM $file (FORCE_NOT_NULL *, HEADER false)", [(1, "", None)]),
        ("1,a\n% no\n2\n", "t FROM $file (COMMENT '%', NULL_PADDING)", [(1, "a", None), (2, None, None)]),
        ("1,a,\nx,b,\n", "t FROM $file (IGNORE_ERRORS)", [(1, "a", None)]),
        ("1,a,\nx,b,\n", "t FROM $file (STORE_REJECTS, HEADER false)", [(1, "a", None)]),
        ("id,day\n1,03/04/2026\n", "t FROM $file (DATE_ORDER 'mdy')", [(1, None, "2026-03-04")]),
    ],
)
def test_copy_options(lakelet, save, text, statement, expected):
    path = save("rows.txt", text)
    lakelet.run(f"""CREATE TABLE t (id INT, v VARCHAR, day DATE);
                    BEGIN; COPY {statement.replace("$file", f"'{path}'")}; COMMIT""")
    assert pairs(lakelet) == expected


@pytest.mark.parametrize(
    "statement",
    [
        "COPY t FROM $file (STORE_REJECTS)",
        "COPY t FROM $file (STRICT_MODE false)",
        "EXPLAIN ANALYZE COPY t FROM $file",
    ],
)
def test_duckdbs_reader_is_kept_from_misreading(lakelet, save, statement):
    lakelet.run("CREATE TABLE t (a INT, b INT[], day DATE)")
    misread = {
        "a,b,day\n1.5,[1],\n": "line 2, column \"a\", value '1.5'",
        "a,b,day\n1,[1.5],\n": "cannot hold it exactly",
        "a,b,day\n1,[1],03/04/2026\n": "is ambiguous",
        "day,b,a\n,[1],\n": 'column "day" where the table has "a"',
    }
    for text, cause in misread.items():
        message = lakelet.fails(statement.replace("$file", f"'{save('a.csv', text)}'"))
        assert cause in message
        assert "DuckDB's own reader" in message
    path = save("a.csv", "a,b,day\n1,[2],2026-01-15\n")
    lakelet.run(statement.replace("$file", f"'{path}'"))
    assert pairs(lakelet) == [(1, [2], "2026-01-15")]


def test_copy_stores_duckdbs_rejects_and_says_where_the_readers_differ(lakelet, save):
    path = save("a.csv", "id,day\n1,2026-01-15\nx,2026-01-15\n3,15 Jan 2026\n")
    done = lakelet.attempt(
        f"""CREATE TABLE t (id INT, day DATE); COPY t FROM '{path}' (STORE_REJECTS);
            SELECT list(line ORDER BY line) AS lines FROM reject_errors""",
        "--format",
        "jsonl",
    )
    assert json.loads(done.stdout) == {"lines": [3, 4]}
    assert "loaded 1 of the rows. Lakelet's would load 2" in done.stderr


def test_copy_warns_of_an_option_that_it_cannot_check(lakelet, tmp_path):
    pq.write_table(pa.table({"id": [7]}), tmp_path / "a.parquet")
    lakelet.run("CREATE TABLE t (id INT)")
    done = lakelet.attempt(f"COPY t FROM '{tmp_path}/a.parquet' (DEBUG_USE_OPENSSL true)")
    assert "DEBUG_USE_OPENSSL needs DuckDB's own reader, which rounds" in done.stderr
    assert pairs(lakelet) == [(7,)]


def test_copy_names_its_own_options_and_keeps_the_sessions_zone(lakelet, save):
    lakelet.run("CREATE TABLE t (ts TIMESTAMPTZ)")
    assert "DATE_ORDER 'dmy'" in lakelet.fails(f"COPY t FROM '{save('a.csv', '03/04/2026')}'")
    path = save("b.csv", "ts\n2026-01-15 10:00\n2026-01-15 11:00:00 America/New_York\n")
    lakelet.run(f"SET TimeZone = 'Europe/Berlin'; COPY t FROM '{path}'")
    assert lakelet.value("SELECT list(hour(ts) ORDER BY ts) FROM t") == [9, 16]
