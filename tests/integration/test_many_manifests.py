"""Iceberg scans of more entries than are kept in memory at once."""

import json
import shutil
from pathlib import Path

import fastavro

PARTITIONS = 300
COPIES = 350


def list_manifest_many_times(metadata):
    [manifest_list] = metadata.glob("snap-*.avro")
    with manifest_list.open("rb") as file:
        reader = fastavro.reader(file)
        [manifest] = reader
    copies = [shutil.copy(manifest["manifest_path"], metadata / f"copy-{number}.avro") for number in range(COPIES)]
    with manifest_list.open("wb") as file:
        schema = json.loads(reader.metadata["avro.schema"])
        fastavro.writer(file, schema, [manifest | {"manifest_path": str(copy)} for copy in copies])
    [document] = metadata.glob("*.metadata.json")
    content = json.loads(document.read_text())
    content["snapshots"][0]["summary"] = {"operation": "append"}
    document.write_text(json.dumps(content))


def test_each_filter_finds_its_own_files(lakelet):
    lakelet.run(
        f"CREATE TABLE t USING iceberg PARTITIONED BY (p) AS SELECT i AS p, -i AS n FROM range({PARTITIONS}) r(i)"
    )
    list_manifest_many_times(Path(lakelet.location("t")) / "metadata")
    answers = {
        "sum(n) AS n FROM t WHERE p = 7": -7,
        "count(*) AS n FROM t WHERE p = 7": 1,
        "sum(p) AS n FROM t WHERE n = -9": 9,
        "count(*) AS n FROM t WHERE p > 99": PARTITIONS - 100,
        "count(*) AS n FROM t WHERE n = 1": 0,
        "count(*) AS n FROM t": PARTITIONS,
    }
    rows = lakelet.rows(";".join(f"SELECT {query}" for query in answers))
    assert rows == [{"n": n * COPIES} for n in answers.values()]
