"""Arguments as the engine's options, and names as SQL."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

from lakelet import _native
from lakelet._errors import InvalidError

Mode = Literal["append", "overwrite", "upsert"]
Names = str | Sequence[str]

_NAME_PART = r'\s*("(?:[^"]|"")+"|`(?:[^`]|``)+`|[^\s."`\']+)\s*'


def names_of(names: Names | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def text_of(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def texts_of(settings: Mapping[str, object] | None) -> dict[str, str]:
    return {name: text_of(value) for name, value in (settings or {}).items() if value is not None}


def application_of(application_id: str | None, version: int | None) -> tuple[str, int] | None:
    if application_id is None and version is None:
        return None
    if not application_id or version is None:
        raise InvalidError("Give both application_id and application_version, or neither")
    return application_id, version.__index__()


class WriteArguments(TypedDict, total=False):
    """Those of Lake.write()."""

    mode: Mode
    format: str | None
    key: Names | None
    partition_by: Names | None
    properties: Mapping[str, object] | None
    merge_schema: bool
    application_id: str | None
    application_version: int | None


def write_options(
    mode: Mode = "append",
    format: str | None = None,
    key: Names | None = None,
    partition_by: Names | None = None,
    properties: Mapping[str, object] | None = None,
    merge_schema: bool = False,
    application_id: str | None = None,
    application_version: int | None = None,
) -> _native.WriteOptions:
    if mode not in _native.SaveMode.__members__:
        raise InvalidError(f'The mode must be "append", "overwrite" or "upsert", not {mode!r}')
    options = _native.WriteOptions()
    options.mode = _native.SaveMode[mode]
    options.format = format or ""
    options.key = names_of(key)
    options.partition_by = names_of(partition_by)
    options.properties = texts_of(properties)
    options.merge_schema = bool(merge_schema)
    if application := application_of(application_id, application_version):
        options.set_application(*application)
    return options


def optimize_statement(table: str, where: str | None, zorder_by: Names | None, full: bool) -> str:
    """`table` is in SQL already."""
    statement = f"OPTIMIZE {table}{' FULL' if full else ''}"
    if where is not None:
        statement += f" WHERE {where}\n"
    if columns := names_of(zorder_by):
        statement += f" ZORDER BY ({', '.join(map(quoted_name, columns))})"
    return statement


def quoted_name(name: str) -> str:
    """Backticks quote a name in both dialects."""
    return "`" + name.replace("`", "``") + "`"


def table_name(text: str) -> str:
    """Quotes each part of a name, so that it stays a name in any statement."""
    if not re.fullmatch(rf"{_NAME_PART}(\.{_NAME_PART})*", text):
        raise InvalidError(f'{text!r} is not the name of a table. Quote a part that has spaces, as in sales."my table"')
    parts = re.findall(_NAME_PART, text)
    return ".".join(
        quoted_name(part[1:-1].replace(part[0] * 2, part[0]) if part[0] in '"`' else part) for part in parts
    )


def is_location(text: str) -> bool:
    return re.match(r"""[^`"']*/""", text) is not None


def literal(text: str, dialect: _native.SqlDialect) -> str:
    """For the few statements that take no parameter."""
    if dialect == _native.SqlDialect.spark:
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("$", "\\u0024") + "'"
    return "'" + text.replace("'", "''") + "'"
