"""A query of a few partitions reads only their part of a large Delta checkpoint, however that is encoded."""

import json
import random
import re
import shutil
from pathlib import Path

import pyarrow.parquet
import pytest
from deltalake import DeltaTable

from support.session import Session

REAL_DAYS = 4
DAYS = 100
FILES_PER_DAY = 40
PLAIN = {"compression": "none", "use_dictionary": False, "write_statistics": False}
SMALL_PAGES = {"data_page_size": 3000, "write_batch_size": 50, "dictionary_pagesize_limit": 20_000}
ENCODINGS = {
    "plain": PLAIN | SMALL_PAGES,
    "snappy": {"compression": "snappy", "row_group_size": 777} | SMALL_PAGES,
    "zstd, second version": {"compression": "zstd", "data_page_version": "2.0"} | SMALL_PAGES,
    "gzip, old lists": {"compression": "gzip", "version": "1.0", "use_compliant_nested_type": False},
    "uncommon codec": {"compression": "lz4"},
    "uncommon encoding": PLAIN | {"column_encoding": {"add.path": "DELTA_BYTE_ARRAY"}},
}


def rows_of_listed_file(day, number):
    return day * 1000 + number + 1


def create(lakelet, properties=""):
    """The first days have files. The others' are only listed, which is enough to count their rows."""
    lakelet.run(f"""
        CREATE TABLE t PARTITIONED BY (day, region) {properties} AS
        SELECT i AS id, (i % {REAL_DAYS})::INT AS day, ['east', NULL, 'süd'][i % 3 + 1] AS region FROM range(120) r(i)
    """)
    log = Path(lakelet.location("t")) / "_delta_log"
    noise = random.Random(1)
    with (log / f"{1:020}.json").open("w") as commit:
        for day in range(REAL_DAYS, DAYS):
            for number in range(FILES_PER_DAY):
                add = {
                    "path": f"listed-{day}-{noise.randbytes(48).hex()}.parquet",
                    "partitionValues": {"day": str(day), "region": None if number % 4 == 0 else "east"},
                    "size": 1000 + number,
                    "modificationTime": 1_700_000_000_000,
                    "dataChange": True,
                    "stats": json.dumps({"numRecords": rows_of_listed_file(day, number)}),
                }
                print(json.dumps({"add": add}), file=commit)
    return log


def checkpoint(lakelet, log, writer="lakelet", encoding=None, shuffles=False):
    if writer == "lakelet":
        lakelet.run("CALL system.maintain('t', 'checkpoint')")
    else:
        DeltaTable(lakelet.location("t")).create_checkpoint()
    file = max(log.glob("*.checkpoint.parquet"))
    if encoding:
        actions = pyarrow.parquet.read_table(file)
        order = list(range(len(actions)))
        if shuffles:
            random.Random(2).shuffle(order)
        pyarrow.parquet.write_table(actions.take(order), file, **encoding)
    for commit in sorted(log.glob("*.json"))[:-1]:
        commit.unlink()
    return file


def listed_rows(day, step=1):
    return sum(rows_of_listed_file(day, number) for number in range(0, FILES_PER_DAY, step))


def check_queries(lakelet):
    everything = 120 + sum(map(listed_rows, range(REAL_DAYS, DAYS)))
    answers = {
        "sum(id) AS n FROM t WHERE day = 1": sum(range(1, 120, 4)),
        "sum(id) AS n FROM t WHERE day = 2 AND region = 'süd'": sum(range(2, 120, 12)),
        "count(*) AS n FROM t WHERE day = 50": listed_rows(50),
        "count(*) AS n FROM t WHERE day = 50 AND region IS NULL": listed_rows(50, step=4),
        "count(*) AS n FROM t WHERE day IN (3, 7, 99)": 30 + listed_rows(7) + listed_rows(99),
        "count(*) AS n FROM t WHERE day = 500": 0,
        "count(*) AS n FROM t WHERE day >= 0": everything,
        "count(*) AS n FROM t WHERE day = 8": listed_rows(8),
    }
    assert lakelet.rows(";".join(f"SELECT {query}" for query in answers)) == [{"n": n} for n in answers.values()]


@pytest.mark.parametrize("writer", ["lakelet", "delta-rs"])
def test_as_it_was_written(lakelet, writer):
    checkpoint(lakelet, create(lakelet), writer)
    check_queries(lakelet)
    days = range(10, 30)
    counts = lakelet.rows(";".join(f"SELECT count(*) AS n FROM t WHERE day = {day}" for day in days))
    assert counts == [{"n": listed_rows(day)} for day in days]


@pytest.mark.parametrize("shuffles", [False, True], ids=["in order", "shuffled"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_in_each_encoding(lakelet, encoding, shuffles):
    checkpoint(lakelet, create(lakelet), encoding=ENCODINGS[encoding], shuffles=shuffles)
    check_queries(lakelet)


def test_with_statistics_only_as_structs(lakelet):
    checkpoint(lakelet, create(lakelet, "TBLPROPERTIES ('delta.checkpoint.writeStatsAsJson' = 'false')"))
    check_queries(lakelet)


def test_other_partitions_are_not_decoded(lakelet):
    file = checkpoint(lakelet, create(lakelet), encoding=PLAIN)
    file.write_bytes(file.read_bytes().replace(b"listed-60-", b"list\xff\xff-60-"))
    assert lakelet.value("SELECT count(*) FROM t WHERE day = 50") == listed_rows(50)
    for query in ("SELECT count(*) FROM t WHERE day = 60", "SELECT count(*) FROM t"):
        assert "damaged" in lakelet.fails(query)


@pytest.mark.parametrize("write_mode", ["copy_on_write", "merge_on_read"])
def test_writes_keep_the_files_that_they_did_not_read(lakelet, write_mode):
    log = create(lakelet, f"TBLPROPERTIES ('write_mode' = '{write_mode}')")
    lakelet.run("DELETE FROM t WHERE day = 1 AND id = 5")
    checkpoint(lakelet, log)
    lakelet.run("""
        DELETE FROM t WHERE day = 1 AND id = 17; DELETE FROM t WHERE day = 9; INSERT INTO t VALUES (1000, 1, 'west');
        UPDATE t SET id = id + 1 WHERE day = 1 AND id = 1000
    """)
    day_sum = sum(range(1, 120, 4)) - 5 - 17 + 1001
    assert lakelet.value("SELECT sum(id) FROM t WHERE day = 1") == day_sum
    assert lakelet.value("SELECT count(*) FROM t WHERE day = 9") == 0
    plan = json.dumps(lakelet.rows("EXPLAIN ANALYZE SELECT sum(id) FROM t WHERE day = 2"))
    assert int(re.search(r"Files skipped: (\d+)", plan)[1]) == lakelet.value("SELECT count(*) FROM lake_files('t')") - 3

    lakelet.run("DELETE FROM t WHERE day = 10; CALL system.maintain('t', 'checkpoint')")
    assert lakelet.value("SELECT sum(id) FROM t WHERE day = 1") == day_sum
    kept = set(range(REAL_DAYS, DAYS)) - {9, 10}
    assert lakelet.value("SELECT count(*) FROM t") == 119 + sum(map(listed_rows, kept))


@pytest.mark.parametrize("fate", ["replaced", "expired"])
def test_an_open_table_outlives_the_checkpoint_that_it_read_in_part(lakelet, fate):
    log = create(lakelet)
    file = checkpoint(lakelet, log)
    lakelet.run("INSERT INTO t VALUES (1000, 1, 'west')")
    with Session(lakelet) as session:
        assert session.rows("SELECT count(*) AS n FROM t WHERE day = 50") == [{"n": listed_rows(50)}]
        if fate == "replaced":
            actions = pyarrow.parquet.read_table(file)
            pyarrow.parquet.write_table(actions.take(list(reversed(range(len(actions))))), log / "other")
            shutil.move(log / "other", file)
        else:
            checkpoint(lakelet, log)
            file.unlink()
        assert session.rows("SELECT count(*) AS n FROM t WHERE day = 7") == [{"n": listed_rows(7)}]
