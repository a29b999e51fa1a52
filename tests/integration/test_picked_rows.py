"""A few scattered rows of a large file, which are read without decoding their pages."""

import random
import uuid
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.rows import assert_same_rows
from support.table_kinds import every_format

ROWS = 70_000
EDGES = [0, 1, 2047, 2048, 8190, 8191, 8192, 30_719, 30_720, ROWS - 1]
PICKS = sorted({*EDGES, *random.Random(1).sample(range(ROWS), 40), *range(50_000, 50_010)})
CHOSEN = f"id IN ({', '.join(map(str, PICKS))})"
FLAT = """SELECT i AS id, (hash(i) % 100000)::BIGINT AS plain, (i // 4)::INT AS repeating, (i % 100)::TINYINT AS coded,
    if(hash(i, 1) % 3 = 0, NULL, i * 7) AS holes, if(i < 40000, NULL, i) AS late, NULL::INT AS absent,
    (hash(i) >> 1)::BIGINT AS random, if(i % 5 = 0, NULL, i % 3 = 0) AS flag, i / 8 AS wide, (i / 4)::FLOAT AS narrow,
    (i % 999 / 10)::DECIMAL(4, 1) AS short, (-i)::DECIMAL(15, 2) AS money, (i * 1000003)::DECIMAL(30, 4) AS long,
    DATE '1500-01-01' + i::INT AS day, TIMESTAMPTZ '2026-01-01 00:00:00+00' + to_seconds(i) AS moment,
    if(i % 7 = 0, NULL, 'é' || repeat('x', i % 30) || i) AS text, ['', 'a', 'a longer word'][i % 3 + 1] AS word,
    encode(i::VARCHAR) AS bytes FROM range(70000) r(i)"""


@every_format
def test_lookups_and_old_images_have_the_values_that_a_scan_finds(lake, kind):
    lake.sql(f"CREATE TABLE t USING {kind.format.name} PRIMARY KEY (id) AS {FLAT}")
    expected = lake.sql(f"FROM ({FLAT}) WHERE {CHOSEN}").to_arrow()
    assert len(expected) == len(PICKS)
    assert_same_rows(lake.sql(f"FROM t WHERE {CHOSEN}").to_arrow(), expected)
    assert lake.sql(f"SELECT count(*) FROM t WHERE {CHOSEN} AND flag").fetchone() == (
        sum(id % 5 != 0 and id % 3 == 0 for id in PICKS),
    )

    version = lake.sql(f"DELETE FROM t WHERE {CHOSEN} AND id % 2 = 0").effect.version
    columns = ", ".join(expected.column_names)
    deleted = lake.sql(f"SELECT {columns} FROM table_changes('t', {version})").to_arrow()
    assert_same_rows(deleted, expected.filter([id % 2 == 0 for id in expected["id"].to_pylist()]))
    left = lake.sql(f"FROM t WHERE {CHOSEN}").to_arrow()
    assert_same_rows(left, expected.filter([id % 2 == 1 for id in expected["id"].to_pylist()]))


def test_nested_widened_and_added_columns(lake):
    lake.sql(f"""CREATE TABLE t USING iceberg PRIMARY KEY (id) AS
        SELECT i AS id, i::INT AS n, [i, NULL] AS list, {{'a': i}} AS part, md5(i::VARCHAR)::UUID AS tag
        FROM range({ROWS}) r(i);
        ALTER TABLE t ALTER COLUMN n TYPE BIGINT; ALTER TABLE t ADD COLUMN added INT""")
    tags = dict(lake.sql("SELECT id, tag::VARCHAR FROM t").fetchall())
    for column, value_of in {
        "n": lambda id: id,
        "list": lambda id: [id, None],
        "part.a": lambda id: id,
        "added": lambda id: None,
        "tag": lambda id: uuid.UUID(tags[id]),
    }.items():
        rows = lake.sql(f"SELECT id, {column} FROM t WHERE {CHOSEN} ORDER BY id").fetchall()
        assert rows == [(id, value_of(id)) for id in PICKS]


@pytest.mark.parametrize(
    "options",
    [
        {"data_page_size": 4096},
        {"use_dictionary": False, "max_rows_per_page": ROWS, "use_deprecated_int96_timestamps": True},
        {"data_page_version": "2.0", "compression": "zstd", "row_group_size": 1000},
        {"use_dictionary": False, "column_encoding": {"n": "DELTA_BINARY_PACKED"}, "row_group_size": 1000},
        {"compression": "lz4"},
    ],
)
def test_files_of_another_writer(lake, lakelet, options):
    ids = range(ROWS)
    rows = pa.table(
        {
            "id": ids,
            "n": [None if id % 11 == 0 else id * id for id in ids],
            "flag": [id % 3 == 0 for id in ids],
            "text": [f"row {id % 5000}" for id in ids],
            "money": pa.array(map(Decimal, ids), pa.decimal128(10, 2)),
            "moment": pa.array(ids, pa.timestamp("us", "UTC")),
        }
    )
    folder = Path(lakelet.location("t"))
    folder.mkdir(parents=True)
    pq.write_table(rows, folder / "rows.parquet", **options)
    lake.sql(f"CONVERT TO DELTA '{folder}'; CREATE INDEX by_id ON t (id)")
    query = f"FROM t WHERE {CHOSEN}"
    assert "index by_id" in repr(lake.sql(f"EXPLAIN {query}"))
    assert_same_rows(lake.sql(query).to_arrow(), rows.take(PICKS))
