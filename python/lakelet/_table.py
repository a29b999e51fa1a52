"""One table's history, files and upkeep."""

from __future__ import annotations

import datetime
from typing import TYPE_CHECKING, Any

from lakelet import _options
from lakelet._effect import Column, Effect
from lakelet._errors import InvalidError
from lakelet._options import Names
from lakelet._result import Result

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

    from lakelet._lake import Lake

Version = int | str
Moment = datetime.datetime | datetime.date | str


class Table:
    """A table of a lake, as Lake.table() gives it. Each call sees the table as it is then."""

    def __init__(self, lake: Lake, name: str) -> None:
        self.lake = lake
        self.name = name
        self._sql_name = _options.table_name(name)
        self._no_rows()

    @property
    def schema(self) -> pyarrow.Schema:
        """The Arrow schema of its rows."""
        return self._no_rows().schema

    @property
    def columns(self) -> list[Column]:
        """The names and SQL types of its columns. It needs no pyarrow."""
        return self._no_rows().columns

    @property
    def version(self) -> int | None:
        """The newest version, or None for an Iceberg or Hudi table that has had no commit."""
        row = self.lake.sql("SELECT version FROM lake_history(?) LIMIT 1", [self._sql_name]).fetchone()
        return int(row[0]) if row else None

    def scan(self, *, version: Version | None = None, timestamp: Moment | None = None) -> Result:
        """Its rows: now, at a version or a tag, or at a time."""
        return self.lake.sql(f"SELECT * FROM {self._sql_name}{self._as_of(version, timestamp)}")

    def to_arrow(self) -> pyarrow.Table:
        """All its rows."""
        return self.scan().to_arrow()

    def to_pandas(self, **options: Any) -> pandas.DataFrame:
        """All its rows, as Result.to_pandas() gives them."""
        return self.scan().to_pandas(**options)

    def to_polars(self) -> polars.DataFrame:
        """All its rows."""
        return self.scan().to_polars()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.scan().__arrow_c_stream__()

    def history(self, limit: int | None = None) -> Result:
        """Its versions, newest first, with the time, operation and counts of each."""
        most = "" if limit is None else f" LIMIT {limit:d}"
        return self.lake.sql(f"SELECT * FROM lake_history(?){most}", [self._sql_name])

    def files(self) -> Result:
        """Its data files: path, size_bytes, row_count, deleted_rows and partition."""
        return self.lake.sql("SELECT * FROM lake_files(?)", [self._sql_name])

    def changes(self, from_version: int | None = None, to_version: int | None = None) -> Result:
        """The rows that these versions and those between them changed, by default all that the history has.

        Beside the table's columns, each has _change_type, _commit_version and _commit_timestamp.
        """
        if from_version is None:
            versions = self.lake.sql("SELECT version FROM lake_history(?)", [self._sql_name]).fetchall()
            from_version = versions[-1][0] if versions else 0
        bounds = [from_version] if to_version is None else [from_version, to_version]
        return self.lake.sql(f"SELECT * FROM table_changes(?{', ?' * len(bounds)})", [self._sql_name, *bounds])

    def optimize(self, *, where: str | None = None, zorder_by: Names | None = None, full: bool = False) -> Effect:
        """Packs small files and drops deleted rows.

        Args:
            where: A condition in SQL, which limits the files.
            zorder_by: Columns to order the rows by.
            full: Rewrites the files that are in order already too.
        """
        return self._effect_of(_options.optimize_statement(self._sql_name, where, zorder_by, full))

    def vacuum(self, *, retain_hours: float | None = None, dry_run: bool = False, force: bool = False) -> Result:
        """Deletes the files that no version within the retention needs, which ends time travel to older ones.

        Args:
            retain_hours: By default the table's, or 7 days. Less than that needs `force`.
            dry_run: Deletes nothing, and gives the files as rows.
        """
        retention = "" if retain_hours is None else f" RETAIN {retain_hours:f}".rstrip("0").rstrip(".") + " HOURS"
        return self.lake.sql(f"VACUUM {self._sql_name}{retention}{' DRY RUN' * dry_run}{' FORCE' * force}")

    def restore(self, version: Version | None = None, *, timestamp: Moment | None = None) -> Effect:
        """Commits a new version that has the rows of an earlier version, a tag or a time."""
        if version is None and timestamp is None:
            raise InvalidError("Give the version or the timestamp to restore")
        return self._effect_of(f"RESTORE TABLE {self._sql_name} TO{self._as_of(version, timestamp)}")

    def __repr__(self) -> str:
        return f"Table({self.name!r})"

    def _repr_html_(self) -> str | None:
        return self.lake.sql(f"SELECT * FROM {self._sql_name} LIMIT 21")._repr_html_()

    def _no_rows(self) -> Result:
        return self.lake.sql(f"SELECT * FROM {self._sql_name} LIMIT 0")

    def _effect_of(self, statement: str) -> Effect:
        # Unlike sql(), it takes one statement only.
        effect = self.lake._run(statement, {}).effect
        assert effect is not None
        return effect

    def _as_of(self, version: Version | None, timestamp: Moment | None) -> str:
        if version is not None and timestamp is not None:
            raise InvalidError("Give a version or a timestamp, not both")
        if timestamp is not None:
            return f" TIMESTAMP AS OF {_options.literal(str(timestamp), self.lake._dialect)}"
        if isinstance(version, str):
            return f" VERSION AS OF {_options.literal(version, self.lake._dialect)}"
        return "" if version is None else f" VERSION AS OF {version:d}"
