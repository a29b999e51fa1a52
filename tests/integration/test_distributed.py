"""Scans and jobs whose tasks run on another connection, with attempts that are lost, repeated or late."""

import datetime
import decimal
import os
import pickle
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import DeltaTable

from support.jobs import Workers, options_of, orders, stored_files
from support.rows import assert_same_rows
from support.table_kinds import HUDI6, HUDI9, TableKind, every_format, every_kind, every_mode
from test_iceberg_scans import with_equality_deletes

DEFINITION = "(id BIGINT PRIMARY KEY, part INT, note VARCHAR)"
BUCKETS = {"hoodie.index.type": "BUCKET", "hoodie.bucket.index.num.buckets": 5}


@pytest.fixture
def workers(package, lake):
    return Workers(package, lake)


def rows(lake, table="t"):
    return lake.sql(f"FROM {table}").to_arrow()


def versions(lake, table="t"):
    return len(lake.sql(f"FROM lake_history('{table}')"))


def fill(lake, kind, table="t", partitioned_by=None):
    """Several files, with deletes or logs where the mode has them."""
    lake.sql(f"CREATE TABLE {table} {DEFINITION} {kind.clauses(partitioned_by, fills_files=False)}")
    for first in range(0, 120, 20):
        lake.write(table, orders(range(first, first + 20), "old"))
    lake.sql(f"DELETE FROM {table} WHERE id % 10 = 3; UPDATE {table} SET note = 'changed' WHERE id % 10 = 4")


@every_kind
def test_tasks_read_the_pinned_version_and_schema(lake, workers, kind):
    fill(lake, kind, partitioned_by="part")
    lake.sql("ALTER TABLE t ADD COLUMN extra INT")
    expected = rows(lake)
    scan = workers.api.Scan(lake, "t")
    tasks = scan.plan(sizes=workers.sizes)
    lake.sql("DELETE FROM t WHERE id < 50; ALTER TABLE t ADD COLUMN later INT; OPTIMIZE t")

    assert len(tasks) > 1
    assert_same_rows(workers.read(pickle.loads(pickle.dumps(tasks))), expected)
    assert all(task.rows in (None, workers.read([task]).num_rows) for task in tasks)
    some = scan.plan(["note", "id"], "part = 1 AND id % 2 = 0")
    assert sum(task.files for task in some) < sum(task.files for task in tasks)
    kept = [row for row in expected.to_pylist() if row["part"] == 1 and row["id"] % 2 == 0]
    assert_same_rows(workers.read(some), pa.Table.from_pylist(kept).select(["note", "id"]))
    assert workers.read(scan.plan("id", "part = 7")).to_pydict() == {"id": []}
    assert workers.read(workers.api.Scan(lake, "t", scan.version).plan("id")).num_rows == expected.num_rows


def test_tasks_apply_equality_deletes(lakelet, lake, workers):
    with_equality_deletes(lakelet, "merge-on-read")
    odd = pa.table({"id": range(1, 30, 2)})
    assert_same_rows(workers.scan("t", "id"), odd)
    workers.optimize("t")
    assert_same_rows(workers.scan("t", "id"), odd)


def test_workers_take_the_drivers_time_zone(lake, workers):
    lake.sql("CREATE TABLE t AS SELECT TIMESTAMPTZ '2026-01-01 23:00:00+00' + to_hours(i) AS ts FROM range(30) r(i)")
    lake.sql("SET TimeZone = 'Asia/Tokyo'")
    assert workers.scan("t", filter="ts::DATE = DATE '2026-01-02'").num_rows == 16


@every_kind
@pytest.mark.parametrize("key", [None, "id"])
def test_creates_appends_and_overwrites_once_whatever_is_repeated(lake, workers, kind, key):
    parts = [orders(range(30)), orders([]), orders(range(30, 50))]
    effect = workers.write("t", parts, attempts=2, key=key, partition_by="part", **options_of(kind))
    assert (effect.rows_inserted, effect.version, versions(lake)) == (50, lake.table("t").version, 1)
    workers.write("t", [orders(range(50, 60)), orders(range(60, 70))], attempts=2)
    assert_same_rows(rows(lake), orders(range(70)))
    if kind.format.name == "hudi":
        assert lake.sql("SELECT count(DISTINCT _hoodie_record_key) FROM t").fetchone() == (70,)

    effect = workers.write("t", [orders([1, 2], "a"), orders([100], "a")], attempts=2, mode="overwrite")
    assert (effect.rows_inserted, effect.rows_deleted, versions(lake)) == (3, 70, 3)
    assert_same_rows(rows(lake), orders([1, 2, 100], "a"))


@every_kind
@pytest.mark.parametrize("partitioned_by", [None, "part"])
def test_an_upsert_does_what_one_process_would(lake, workers, kind, partitioned_by):
    moved = orders([8, 9], "moved").set_column(1, "part", pa.array([0, 1], pa.int32()))
    parts = [orders(range(0, 140, 3), "first"), orders([*range(0, 140, 7), 7], "second"), moved]
    for table in ("t", "local"):
        fill(lake, kind, table, partitioned_by)
    before = versions(lake)
    with workers.start("t", parts, attempts=2, mode="upsert") as job:
        assert len(workers.run_tasks(job, attempts=2)) > 1
        effect = job.commit()
    expected = lake.write("local", pa.concat_tables(parts), mode="upsert")

    assert_same_rows(rows(lake), rows(lake, "local"))
    assert (effect.rows_inserted, effect.rows_updated) == (expected.rows_inserted, expected.rows_updated)
    assert versions(lake) == before + 1
    if kind.format.name == "hudi":
        # Hudi's own indexes look at base files alone.
        bases = f"lake_scan('{lake.options['lake']}/main/t', read_optimized := true)"
        assert lake.sql(f"SELECT id FROM {bases} GROUP BY id, part HAVING count(*) > 1").fetchall() == []


@every_mode
def test_an_upsert_by_a_given_key_reaches_its_rows_in_every_file(lake, workers, kind):
    for table in ("t", "local"):
        lake.sql(f"CREATE TABLE {table} (id BIGINT, part INT, note VARCHAR) {kind.clauses(fills_files=False)}")
        for file in range(6):
            lake.write(table, orders([*range(10), 100 + file], f"old{file}"))
        lake.sql(f"INSERT INTO {table} VALUES (NULL, 0, 'old')")
    parts = [pa.table({"id": [1, 103, None, 500], "note": list("abcd")}), pa.table({"id": [1, 2], "note": list("ef")})]
    workers.write("t", parts, mode="upsert", key="id")
    lake.write("local", pa.concat_tables(parts), mode="upsert", key="id")
    assert_same_rows(rows(lake), rows(lake, "local"))


@pytest.mark.parametrize("mode", ["copy_on_write", "merge_on_read"])
def test_a_bucket_keeps_one_group(package, lake, workers, mode):
    properties = {"write_mode": mode, **BUCKETS}
    workers.write("t", [orders([1]), orders([2])], format="hudi", key="id", properties=properties)
    with workers.start("t", [orders(range(3, 30))]) as job:
        workers.run_tasks(job)
        lake.write("t", orders(range(100, 130)))
        with pytest.raises(package.ConflictError):
            job.commit()
    workers.write("t", [orders(range(20), "b"), orders(range(20, 130), "b")], attempts=2, mode="upsert")
    workers.optimize("t")
    assert_same_rows(rows(lake), orders(range(130), "b"))
    assert len(lake.sql("SELECT DISTINCT split_part(_hoodie_file_name, '_', 1) FROM t")) == 5


@every_mode
def test_keeps_types_ordering_indexes_and_change_files(lake, workers, kind):
    values = {
        "seen": pa.array([5, 5], pa.int64()),
        "tags": [["a", None], None],
        "point": [{"x": 1.5, "y": None}, {"x": float("nan"), "y": "y"}],
        "price": [decimal.Decimal("12.34"), None],
        "at": [datetime.datetime(2026, 1, 2, tzinfo=datetime.UTC), None],
    }
    first = orders([1, 2], **values)
    feed = {"delta.enableChangeDataFeed": "true"}
    options = options_of(kind, ordering_field="seen", **(feed if kind.format.name == "delta" else {}))
    created = workers.write("t", [first.slice(0, 1), first.slice(1)], mode="upsert", key="id", **options)
    later = orders([1, 2], "later", **{**values, "seen": [4, 6]})
    updated = workers.write("t", [later], mode="upsert")

    assert_same_rows(rows(lake), pa.concat_tables([first.slice(0, 1), later.slice(1)]))
    assert_same_rows(workers.scan("t"), rows(lake))
    assert updated.version != created.version
    [index] = lake.sql("SHOW INDEXES FROM t").to_arrow().to_pylist()
    assert index["indexed_files"] > 0 == index["unindexed_files"]
    if kind.format.name == "delta":
        changes = pa.table(DeltaTable(f"{lake.options['lake']}/main/t").load_cdf(updated.version).read_all())
        kinds = dict(zip(changes["note"].to_pylist(), changes["_change_type"].to_pylist(), strict=True))
        assert kinds == {"later 2": "update_postimage", "new 2": "update_preimage"}


@every_format
def test_evolves_the_schema_and_skips_a_repeated_version(lake, workers, kind):
    once = {"application_id": "job", "application_version": 1}
    mapped = {"delta.columnMapping.mode": "name"} if kind.format.name == "delta" else {}
    workers.write("t", [orders([1])], key="id", **options_of(kind, **mapped), **once)
    with workers.api.Job.write(lake, "t", orders([]), **once) as job:
        assert job.is_repeat and job.commit().is_repeat
    workers.write("t", [orders([1], size=[7]), orders([2], size=[8])], mode="upsert", merge_schema=True)
    assert_same_rows(rows(lake), orders([1, 2], size=[7, 8]))


@every_mode
def test_a_job_that_fails_leaves_nothing(package, lake, workers, kind, tmp_path):
    fill(lake, kind)
    lake.sql("ALTER TABLE t ADD CONSTRAINT positive CHECK (id >= 0)")
    before = stored_files(tmp_path)
    failures = {
        "Duplicate key .* new rows": [orders(range(200, 220)), orders([210])],
        "Duplicate key": [orders(range(200, 220)), orders([5])],
        "positive": [orders(range(200, 220)), orders([-1])],
        "different columns": [orders([200]), orders([201]).drop_columns("note")],
        'lack its column "id"': [orders([200]), orders([201]).drop_columns("id")],
    }
    for message, parts in failures.items():
        with pytest.raises(package.InvalidError, match=message), workers.api.Job.write(lake, "t", parts[0]) as job:
            for number, part in enumerate(parts):
                job.add(workers.api.write_part(workers.lake, job.description, number, part))
            workers.run_tasks(job)
    for table, options in (("t", {"mode": "upsert"}), ("t", {"mode": "overwrite"}), ("new", options_of(kind))):
        with workers.start(table, [orders(range(50))], attempts=2, **options) as job:
            workers.run_tasks(job, attempts=2)
    assert stored_files(tmp_path) == before
    assert lake.tables() == ["t"]


@every_format
def test_an_attempt_that_outlives_its_job_keeps_no_file(package, lake, workers, kind, tmp_path):
    lake.write("t", orders([1]), **options_of(kind))
    with workers.start("t", [orders([2])]) as job:
        description = job.description

        def late_rows():
            # Past the worker's first look at the job, and the batches that it reads ahead.
            yield from (orders([2] * 50_000) for _ in range(6))
            job.commit()

        with pytest.raises(package.CancelledError, match="has ended"):
            workers.api.write_part(workers.lake, description, 0, late_rows())
    with pytest.raises(package.CancelledError, match="has ended"):
        workers.api.write_part(workers.lake, description, 1, orders([3]))
    assert_same_rows(rows(lake), orders([1, 2]))
    assert len(list(tmp_path.rglob("*.parquet"))) == 2


def test_a_late_hudi_worker_begins_no_file(package, lake, workers):
    lake.write("t", orders([1]), format="hudi", partition_by="note")
    markers = Path(lake.options["lake"], "main/t/.hoodie/.temp")
    worker = package.connect(**{**lake.options, "threads": 1})
    with workers.start("t", [orders([2])]) as job:
        description = job.description

        def late_rows():
            yield from (orders([2]) for _ in range(6))
            job.commit()
            yield orders(range(3, 30))

        with pytest.raises(package.CancelledError, match="has ended"):
            workers.api.write_part(worker, description, 0, late_rows())
    # A file is marked before the worker looks at the job. Otherwise there would be one for each partition.
    assert 0 < len(list(markers.rglob("*.marker.*"))) < 27


@pytest.mark.parametrize(
    "kind",
    [TableKind(HUDI9, "copy_on_write"), TableKind(HUDI9, "merge_on_read"), TableKind(HUDI6, "merge_on_read")],
    ids=str,
)
def test_hudi_files_that_a_dying_worker_finishes_after_the_commit_never_count(lakelet, lake, workers, kind):
    lake.write("t", orders(range(10), "old"), key="id", partition_by="part", **options_of(kind))
    table = Path(lakelet.location("t"))
    before = set(table.glob("part=*/*"))
    with workers.start("t", [orders(range(5, 20))], mode="upsert") as job:
        tasks = job.tasks()
        for task in tasks:
            workers.api.run_task(workers.lake, task)
        late = {file: file.read_bytes() for file in set(table.glob("part=*/*")) - before}
        for task in tasks:
            job.add(workers.api.run_task(workers.lake, task))
        job.commit()
    expected, files = rows(lake), lakelet.rows("FROM lake_files('t') ORDER BY path")
    assert late and not any(map(Path.exists, late))
    for file, content in late.items():
        file.write_bytes(content)

    assert lakelet.rows("FROM lake_files('t') ORDER BY path") == files
    assert_same_rows(lakelet.arrow("FROM t"), expected)
    for id in range(100, 103):
        lake.write("t", orders([id]))
    lake.sql("CALL archive_commits(table => 't', min_commits => 2, max_commits => 2)")
    assert not any(map(Path.exists, late))
    assert_same_rows(lakelet.arrow("FROM t WHERE id < 100"), expected)


@every_mode
def test_conflicts_only_with_writers_of_its_keys(package, lake, workers, kind):
    fill(lake, kind)
    with workers.start("t", [orders([1, 200], "job"), orders([300], "job")], mode="upsert") as job:
        workers.run_tasks(job)
        lake.write("t", orders([250], "other"))
        job.commit()
    for ids, mode in (([400], "upsert"), ([401], "append"), ([2], "upsert"), ([402], "overwrite")):
        with workers.start("t", [orders(ids, "lost")], mode=mode) as job:
            workers.run_tasks(job)
            lake.write("t", orders(ids, "other"), mode="upsert")
            with pytest.raises(package.ConflictError):
                job.commit()
    notes = lake.sql("SELECT note FROM t WHERE NOT regexp_matches(note, 'old|changed') ORDER BY id").fetchall()
    assert " ".join(note[0] for (note,) in notes) == "j o j o j o o o"


@every_mode
def test_an_upsert_follows_a_rewrite(lake, workers, kind):
    fill(lake, kind)
    with workers.start("t", [orders([1, 50, 200], "job")], mode="upsert") as job:
        workers.run_tasks(job)
        lake.sql("OPTIMIZE t")
        job.commit()
    assert lake.sql("SELECT count(*), count(*) FILTER (note LIKE 'job%') FROM t").fetchone() == (109, 3)


@every_kind
def test_optimizes_in_one_commit_and_yields_to_writers(lake, workers, kind):
    fill(lake, kind, partitioned_by="part")
    lake.write("t", orders(range(200, 210)))
    files = "SELECT count(*) FROM lake_files('t')"
    with workers.api.Job.optimize(lake, "t", workers.sizes) as job:
        assert len(workers.run_tasks(job, attempts=2)) == 3
        lake.sql("DELETE FROM t WHERE id = 1")
        expected, before = rows(lake), versions(lake)
        assert "rewritten as 2; " in job.commit().detail
    assert versions(lake) == before + 1
    assert_same_rows(rows(lake), expected)

    with workers.api.Job.optimize(lake, "t", where="part = 1") as job:
        workers.run_tasks(job)
        lake.sql("DELETE FROM t WHERE id = 7")
        assert job.commit().version is None
    expected = rows(lake)
    assert "rewritten as 3" in workers.optimize("t", zorder_by=["id", "note"]).detail
    assert workers.optimize("t", zorder_by=["id", "note"]).detail == "nothing to compact"
    assert lake.sql(files).fetchone() == (3,)
    assert_same_rows(rows(lake), expected)


def test_works_through_a_catalog_and_by_location(package, tmp_path):
    with package.connect(tmp_path / "lake", catalog=f"sqlite:{tmp_path}/catalog.db") as lake:
        workers = Workers(package, lake)
        for table, name in (("t", "iceberg"), ("u", "delta"), (f"hudi.`{tmp_path}/elsewhere`", None)):
            workers.write(table, [orders([1]), orders([2])], key="id", format=name)
            workers.write(table, [orders([2, 3])], mode="upsert")
            assert_same_rows(workers.scan(table), orders([1, 2, 3]))
        assert workers.scan(tmp_path / "elsewhere").num_rows == 3


def test_refuses_what_it_cannot_do_right(package, lake, workers):
    api = workers.api
    lake.write("t", orders([1]), key="id")
    [task] = api.Scan(lake, "t").plan()
    damaged = {
        package.CorruptError: task.data[:20] + b"\xff" + task.data[21:],
        package.UnsupportedError: task.data[:4] + b"\x63" + task.data[5:],
        package.InvalidError: b"",
    }
    for error, data in damaged.items():
        with pytest.raises(error, match="a task of a scan"):
            api.read_task(lake, data)
    with pytest.raises(package.InvalidError, match="not a task of a job"):
        api.run_task(lake, task)
    with pytest.raises(package.UnsupportedError, match="subquery"):
        api.Scan(lake, "t").plan(filter="id IN (SELECT 1)")
    with lake.transaction(), pytest.raises(package.InvalidError, match="transaction"):
        api.Scan(lake, "t")

    with workers.start("t", [orders([2])]) as job, workers.start("t", [orders([3])]) as other:
        report = api.run_task(lake, other.tasks()[0])
        with pytest.raises(package.InvalidError, match="not of this job"):
            job.add(report)
        job.tasks()
        with pytest.raises(package.InvalidError, match="0 of its 1 tasks"):
            job.commit()
        other.add(report)
        other.add(report)
        other.commit()
    assert_same_rows(rows(lake), orders([1, 3]))

    lake.sql("CREATE TABLE numbered (n BIGINT GENERATED ALWAYS AS IDENTITY, id BIGINT, part INT, note VARCHAR)")
    with pytest.raises(package.UnsupportedError, match="identity"):
        workers.write("numbered", [orders([1])])


def test_vacuum_takes_what_a_dead_driver_left(lake, workers, tmp_path):
    lake.write("t", orders([1]), key="id")
    left = tmp_path / "lake/main/t/_lakelet/jobs/dead/some.rows"
    left.parent.mkdir(parents=True)
    left.write_text("rows")
    lake.sql("VACUUM t")
    assert left.exists()
    os.utime(left, (0, 0))
    lake.sql("VACUUM t")
    assert not left.exists()
