"""A session keeps the columns that it reads again decompressed, and gives the same rows from them."""

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 150_000
KEPT = "SELECT memory_usage_bytes FROM duckdb_memory() WHERE tag = 'EXTERNAL_FILE_CACHE'"


def sample(shift=0):
    numbers = range(shift, ROWS + shift)
    return pa.table(
        {
            "id": pa.array(numbers, pa.int64()),
            "note": [None if n % 7 == 0 else f"note number {n}" for n in numbers],
            "late": [f"{'x' * 20} {n % 3 if n < ROWS // 2 else n}" for n in numbers],  # outgrows its dictionary
            "pair": [[n, n] for n in numbers],
        }
    )


def adopted(folder, rows, **options):
    folder.mkdir()
    pq.write_table(rows, folder / "rows.parquet", **options)
    deltalake.convert_to_deltalake(str(folder))
    return f"lake_scan('{folder}')"


def kept(lake):
    return lake.sql(KEPT).fetchall()[0][0]


@pytest.mark.parametrize(
    ("codec", "page_version"), [("snappy", "1.0"), ("snappy", "2.0"), ("zstd", "1.0"), ("zstd", "2.0")]
)
def test_cached_pages_give_the_same_rows(lake, tmp_path, codec, page_version):
    rows = sample()
    layout = {"row_group_size": 100_000, "data_page_size": 50_000, "dictionary_pagesize_limit": 10_000}
    table = adopted(tmp_path / "t", rows, compression=codec, data_page_version=page_version, **layout)
    sizes = []
    for _ in range(3):
        assert lake.sql(f"FROM {table} ORDER BY id").to_arrow().to_pydict() == rows.to_pydict()
        sizes.append(kept(lake))
    assert sizes[0] < 8 * ROWS < sizes[1] == sizes[2]
    # Filters skip pages, and parts of them.
    found = lake.sql(f"SELECT id, note, late FROM {table} WHERE id % 40000 = 39998 ORDER BY id").fetchall()
    assert found == [tuple(row.values())[:3] for row in rows.take([39_998, 79_998, 119_998]).to_pylist()]


def test_deletes_apply_to_cached_pages(lake):
    lake.write("t", sample(), properties={"write_mode": "merge_on_read"})
    for left in (ROWS, ROWS, ROWS, ROWS // 2):
        lake.sql(f"DELETE FROM t WHERE id % 2 = 1 AND {left} < {ROWS}")
        assert lake.sql("SELECT count(DISTINCT id), max(id) FROM t").fetchall() == [(left, ROWS - ROWS // left)]


def test_a_file_that_is_written_again_under_its_name_is_read_again(lake, tmp_path):
    folder = tmp_path / "t"
    for shift in (0, 1):
        table = adopted(folder, sample(shift))
        for _ in range(3):
            assert lake.sql(f"SELECT sum(id) FROM {table}").fetchall() == [(sum(range(shift, ROWS + shift)),)]
        folder.rename(tmp_path / f"old-{shift}")


def test_the_cache_keeps_to_its_share_of_the_memory_limit(lake):
    lake.sql("CREATE TABLE t AS SELECT i FROM range(5000000) r(i)")
    lake.sql("SET memory_limit = '80MB'")
    for _ in range(4):
        assert lake.sql("SELECT sum(i) FROM t").fetchall() == [(sum(range(5_000_000)),)]
    assert 5_000_000 < kept(lake) < 13_000_000
