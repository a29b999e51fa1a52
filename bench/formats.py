"""Who competes on each table format."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench import many_files, spark_peer
from bench.engine import Engine
from bench.native_peers import DeltaRs, DuckDbDelta, DuckDbIceberg, HudiRs, PyIceberg
from tools.spark import hudi_session, lake_session


@dataclass(frozen=True)
class TableFormat:
    name: str
    peers: Sequence[Engine]
    # Reads back what the others wrote. It must speak DuckDB's SQL.
    checker: Engine
    # Starts Spark, which stops when the stack closes.
    spark: Callable[[ExitStack], Engine]
    write_many_files: Callable[[Path, int, int], None] | None = None
    # Where the format can skip whole lists of files: a table in which it cannot.
    write_mixed_files: Callable[[Path, int, int], None] | None = None
    # Whether its files hold columns of the format's own, which cost a load time and bytes.
    has_meta_columns: bool = False


FORMATS = {
    "delta": TableFormat(
        name="delta",
        peers=[DeltaRs(), DuckDbDelta()],
        checker=DuckDbDelta(),
        spark=lambda stack: spark_peer.SparkDelta(stack.enter_context(lake_session(spark_peer.SETTINGS))),
        write_many_files=many_files.write_delta,
    ),
    "iceberg": TableFormat(
        name="iceberg",
        peers=[PyIceberg(), DuckDbIceberg()],
        checker=DuckDbIceberg(),
        spark=lambda stack: spark_peer.SparkIceberg(stack.enter_context(lake_session(spark_peer.SETTINGS))),
        write_many_files=many_files.write_iceberg,
        write_mixed_files=partial(many_files.write_iceberg, mixed=True),
    ),
    "hudi": TableFormat(
        name="hudi",
        peers=[HudiRs()],
        checker=HudiRs(),
        spark=lambda stack: spark_peer.SparkHudi(stack.enter_context(hudi_session(spark_peer.SETTINGS))),
        has_meta_columns=True,
    ),
}
