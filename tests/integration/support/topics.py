"""What the tests of pipelines from Kafka share."""

import pytest

from support.ingest import Ingester, ingest

every_format = pytest.mark.parametrize("format", ["delta", "iceberg", "hudi"])
FAST = ("--interval", "20ms", "--verbose")


def tuples(lakelet, query):
    return [tuple(row.values()) for row in lakelet.rows(query)]


def types_of(lakelet, table="t"):
    return {row["column_name"]: row["column_type"] for row in lakelet.rows(f"DESCRIBE {table}")}


def envelope(op, before=None, after=None, millis=1_700_000_000_000):
    return {"before": before, "after": after, "source": {"ts_ms": millis}, "op": op, "ts_ms": millis + 5}


class Topic:
    """A topic, and the pipeline from it into the table t."""

    def __init__(self, kafka, lakelet, partitions=1):
        self.kafka = kafka
        self.lakelet = lakelet
        self.name = kafka.fresh_topic(partitions)
        self.arguments = (kafka.uri(self.name), "--into", "t")

    def send(self, *values, keys=None, **options):
        self.kafka.produce(self.name, values, keys, **options)

    def once(self, *arguments, status=0):
        return ingest(self.lakelet, *self.arguments, "--once", *arguments, status=status)

    def running(self, *arguments):
        return Ingester(self.lakelet, *self.arguments, *FAST, *arguments)
