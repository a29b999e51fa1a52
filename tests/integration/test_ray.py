"""lakelet.ray on a real cluster of two nodes, against MinIO. delta-rs, PyIceberg and hudi-rs read what it wrote."""

import contextlib
import datetime
import decimal
import os

import pyarrow as pa
import pytest

from support.delta_rs import read_with_delta_rs
from support.hudi_rs import read_with_hudi_rs
from support.jobs import SMALL_TASKS, options_of, orders
from support.ray_cluster import on_cluster
from support.rows import assert_same_rows
from support.table_kinds import HUDI9, TableKind, every_format, every_mode

# Each block is then a part of its own.
PART_BYTES = 1


def dataset_of(*blocks):
    import ray

    return ray.data.from_arrow(list(blocks))


def collect(dataset):
    return pa.concat_tables(dataset.iter_batches(batch_size=None, batch_format="pyarrow"))


def write(cluster, dataset, **options):
    import lakelet

    sizes = lakelet.distributed.TaskSizes(*SMALL_TASKS)
    return lakelet.ray.write(dataset, cluster.lake, "t", part_bytes=PART_BYTES, sizes=sizes, **options)


def read_with_peer(cluster, kind):
    location, env = f"{cluster.uri}/main/t", cluster.minio.env
    if kind.format.name == "delta":
        return read_with_delta_rs(location, env=env)
    if kind.format.name == "hudi":
        copy = cluster.folder / os.urandom(4).hex()
        # The workers of a failed job may still be deleting their files. The reader misses any that it needs.
        for path in objects(cluster):
            if path.startswith(f"{location[5:]}/"):
                file = copy / path.removeprefix(f"{location[5:]}/")
                file.parent.mkdir(parents=True, exist_ok=True)
                with contextlib.suppress(FileNotFoundError), cluster.minio.filesystem.open_input_file(path) as stored:
                    file.write_bytes(stored.read())
        return read_with_hudi_rs(copy)
    from pyiceberg.table import StaticTable

    with cluster.minio.filesystem.open_input_stream(f"{location[5:]}/metadata/version-hint.text") as hint:
        metadata = f"{location}/metadata/v{int(hint.read())}.metadata.json"
    names = {"endpoint": "ENDPOINT_URL", "access-key-id": "ACCESS_KEY_ID", "secret-access-key": "SECRET_ACCESS_KEY"}
    options = {f"s3.{name}": env[f"AWS_{variable}"] for name, variable in {**names, "region": "REGION"}.items()}
    return StaticTable.from_metadata(metadata, {**options, "s3.resolve-region": "false"}).scan().to_arrow()


def objects(cluster):
    listed = cluster.minio.filesystem.get_file_info(pa.fs.FileSelector(cluster.uri[5:], True, True))
    return {entry.path for entry in listed if entry.is_file and "/.locks/" not in entry.path}


def versions(cluster):
    return len(cluster.lake.sql("FROM lake_history('t')"))


@every_mode
@on_cluster
def test_writes_upserts_optimizes_and_reads(cluster, kind):
    import lakelet

    # Each node writes, and the other reads.
    first, second = ({"resources": {node: 0.01}} for node in ("first", "second"))
    created = dataset_of(orders(range(40), "old"), orders(range(40, 90), "old"))
    write(cluster, created, key="id", partition_by="part", ray_remote_args=second, **options_of(kind))
    effect = write(cluster, dataset_of(orders(range(60, 80)), orders(range(80, 100))), mode="upsert")
    assert (effect.rows_inserted, effect.rows_updated, versions(cluster)) == (10, 30, 2)
    expected = pa.concat_tables([orders(range(60), "old"), orders(range(60, 100))])
    assert_same_rows(read_with_peer(cluster, kind), expected)

    pinned = lakelet.ray.read(cluster.lake, "t", override_num_blocks=3, **first)
    assert "rewritten as 3" in lakelet.ray.optimize(cluster.lake, "t", ray_remote_args=second).detail
    assert_same_rows(read_with_peer(cluster, kind), expected)
    write(cluster, dataset_of(orders([1]), orders([200])), mode="overwrite", ray_remote_args=first)
    assert_same_rows(read_with_peer(cluster, kind), orders([1, 200]))
    assert_same_rows(collect(pinned), expected)
    assert versions(cluster) == 4
    assert not any("_lakelet/jobs/" in path for path in objects(cluster))


@on_cluster
def test_filters_and_columns_reach_the_scan(cluster):
    import ray
    from ray.data.expressions import col

    import lakelet

    for first in range(0, 40, 10):
        cluster.lake.write("t", orders(range(first, first + 10)))
    # A connection with settings of its own cannot be pickled, and need not be.
    cluster.lake.sql("SET TimeZone = 'Asia/Tokyo'")
    planned = []

    class Watched(lakelet.ray.LakeletDatasource):
        def get_read_tasks(self, parallelism, **options):
            planned.append((list(self.get_projection_map()), sum(task.files for task in self.plan())))
            return super().get_read_tasks(parallelism, **options)

    dataset = ray.data.read_datasource(Watched(cluster.lake, "t", filter="id >= 10"), override_num_blocks=2)
    assert dataset.count() == 30
    narrowed = dataset.filter(expr=(col("id") < 20) & (col("id") + 1 > 15)).select_columns(["note", "part"])
    assert_same_rows(collect(narrowed), orders(range(15, 20)).select(["note", "part"]))
    assert planned[-1] == (["note", "part"], 1)
    nothing = dataset.filter(expr=col("id") > 100)
    assert (nothing.count(), nothing.schema().names) == (0, ["id", "part", "note"])


@on_cluster
def test_a_pushed_filter_keeps_the_rows_that_ray_would(cluster):
    from ray.data.expressions import col, lit

    import lakelet

    moment = datetime.datetime(2026, 1, 2, tzinfo=datetime.UTC)
    columns = {
        "n": [1, 2, 3, None],
        "x": [0.5, float("nan"), -1.0, None],
        "f": pa.array([0.1, 0.5, 2.0, None], pa.float32()),
        "the text": ["it's", "b", "", None],
        "flag": [True, False, True, None],
        "price": [*map(decimal.Decimal, ("1.25", "1.26", "9.99")), None],
        "day": [*(datetime.date(2026, 1, day) for day in (1, 2, 3)), None],
        "at": [moment, moment, moment + datetime.timedelta(hours=1), None],
    }
    table = pa.table(columns)
    for row in range(4):
        cluster.lake.write("t", table.slice(row, 1))
    n, x, text = col("n"), col("x"), col("the text")
    pruning = [
        *(n == 2, lit(2) < n, ~(n >= 2), n.is_null(), ~n.is_null(), n.is_in([1, None]), n.not_in([1, 2])),
        *(~n.is_in([1, None]), ~((n > 1) & (n < 3)), (n == 1) | (n == 3), x < 0, text == "it's", ~col("flag")),
        *(col("price") > decimal.Decimal("1.25"), col("day") == datetime.date(2026, 1, 2), col("at") > moment),
    ]
    others = [
        ~(x > 0),
        x != 0.5,
        x > 0,
        col("f") > 0.1,
        col("price") > decimal.Decimal("1.255"),
        (n == 1) | (n * 2 == 6),
    ]
    source = lakelet.ray.LakeletDatasource(cluster.lake, "t")
    for number, expression in enumerate(pruning + others):
        tasks = source.apply_predicate(expression).plan()
        scanned = pa.concat_tables(lakelet.distributed.read_task(cluster.lake, task).to_arrow() for task in tasks)
        assert_same_rows(scanned.filter(expression.to_pyarrow()), table.filter(expression.to_pyarrow()))
        assert number >= len(pruning) or sum(task.files for task in tasks) < 4, expression


@every_format
@on_cluster
def test_a_worker_that_dies_after_writing_duplicates_nothing(cluster, kind):
    import lakelet

    died = cluster.folder / "died"

    class Dying(lakelet.ray.LakeletDatasink):
        def write(self, blocks, ctx):
            report = super().write(blocks, ctx)
            if ctx.task_idx == 1 and not died.exists():
                died.touch()
                os.kill(os.getpid(), 9)
            return report

    sink = Dying(cluster.lake, "t", part_bytes=PART_BYTES, **options_of(kind))
    dataset_of(orders(range(10)), orders(range(10, 20))).write_datasink(sink)
    assert died.exists()
    assert (sink.effect.rows_inserted, versions(cluster)) == (20, 1)
    assert_same_rows(read_with_peer(cluster, kind), orders(range(20)))
    assert sum(path.endswith(".parquet") for path in objects(cluster)) == 2


@on_cluster
def test_a_failed_job_commits_nothing(cluster):
    import lakelet

    # Its readers would see any file that was left. test_distributed.py has the other formats.
    kind = TableKind(HUDI9, "merge_on_read")
    blocks = dataset_of(orders(range(10)), orders([5]), orders([20]).append_column("unknown", [[1]]))
    # One task at a time, so that none is still writing when the job ends.
    with pytest.raises(lakelet.InvalidError, match="unknown"):
        write(cluster, blocks, schema=orders([]).schema, concurrency=1, **options_of(kind))
    assert (cluster.lake.tables(), objects(cluster)) == ([], set())

    cluster.lake.write("t", orders([100]), key="id", **options_of(kind))
    with pytest.raises(lakelet.InvalidError, match="Duplicate key"):
        write(cluster, dataset_of(orders(range(10)), orders([5])), mode="overwrite")
    assert versions(cluster) == 1
    assert_same_rows(read_with_peer(cluster, kind), orders([100]))


@on_cluster
def test_takes_the_columns_of_the_last_step_and_empty_datasets(cluster):
    import numpy
    import ray

    import lakelet

    def embed(batch):
        return {
            "key": batch["id"],
            "vector": numpy.ones((len(batch["id"]), 3), numpy.float32) * batch["id"][:, None].astype("f"),
        }

    once = {"application_id": "embed", "application_version": 1}
    embedded = ray.data.range(4, override_num_blocks=2).map_batches(embed)
    assert lakelet.ray.write(embedded, cluster.lake, "t", **once).rows_inserted == 4
    assert lakelet.ray.write(embedded, cluster.lake, "t", **once).is_repeat
    stored = cluster.lake.sql("SELECT key, vector::FLOAT[] FROM t ORDER BY key").fetchall()
    assert stored == [(key, [key] * 3) for key in range(4)]

    blocks = [pa.table({"tags": [[]], "share": [1]}), pa.table({"tags": [[2]], "share": [1.5]})]
    options = {"part_bytes": PART_BYTES, "concurrency": 1}
    with pytest.raises(lakelet.InvalidError, match=r'"share".*Give `schema`'):
        lakelet.ray.write(dataset_of(*blocks), cluster.lake, "u", **options)
    lakelet.ray.write(dataset_of(*blocks), cluster.lake, "u", schema=blocks[1].schema, **options)
    assert sorted(cluster.lake.sql("FROM u")) == [([], 1), ([2], 1.5)]

    nothing = ray.data.range(2, override_num_blocks=1).filter(lambda row: False).map_batches(embed)
    assert lakelet.ray.write(nothing, cluster.lake, "t", mode="overwrite").rows_deleted == 4
    assert lakelet.ray.read(cluster.lake, "t").count() == 0
