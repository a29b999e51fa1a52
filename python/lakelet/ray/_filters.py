"""Ray's filter expressions as SQL that keeps at least their rows.

The two differ on NaN, on NULL in a list, and on values of mixed types, so the exact filter is applied afterwards.
"""

import datetime
import decimal
import math
import re
import struct
from collections.abc import Mapping
from typing import Any

from ray.data._internal.planner.plan_expression.expression_visitors import get_column_references
from ray.data.expressions import BinaryExpr, ColumnExpr, LiteralExpr, UnaryExpr

from lakelet import _native, _options

_SIGNS = {"eq": "=", "ne": "<>", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_NEGATED = {"eq": "ne", "lt": "ge", "le": "gt", "and": "or", "is_null": "is_not_null", "in": "not_in"}
_NEGATED |= {negated: operation for operation, negated in _NEGATED.items()}
_FLOATS = ("FLOAT", "DOUBLE")


def columns_in(expression: Any) -> list[str]:
    return list(get_column_references(expression))


def to_sql(expression: Any, types: Mapping[str, str], dialect: _native.SqlDialect, negates: bool = False) -> str | None:
    """None where nothing can be said. `types` are the columns', in SQL."""
    if isinstance(expression, ColumnExpr) and types[expression.name] == "BOOLEAN":
        return f"{_options.quoted_name(expression.name)} = {not negates}"
    if not isinstance(expression, BinaryExpr | UnaryExpr):
        return None
    written = expression.op.value
    operation = _NEGATED.get(written, written) if negates else written
    if isinstance(expression, UnaryExpr):
        if operation == "not":
            return to_sql(expression.operand, types, dialect, not negates)
        if operation in ("is_null", "is_not_null") and isinstance(expression.operand, ColumnExpr):
            return f"{_options.quoted_name(expression.operand.name)} {operation.upper().replace('_', ' ')}"
        return None

    left, right = expression.left, expression.right
    if operation in ("and", "or"):
        known = [f"({sql})" for side in (left, right) if (sql := to_sql(side, types, dialect, negates))]
        return f" {operation.upper()} ".join(known) if len(known) == 2 or (known and operation == "and") else None
    if isinstance(left, LiteralExpr) and operation in _SIGNS:
        left, right, operation = right, left, _MIRRORED.get(operation, operation)
    if not isinstance(left, ColumnExpr) or not isinstance(right, LiteralExpr):
        return None
    column, kind = _options.quoted_name(left.name), types[left.name]
    if operation in _SIGNS:
        value = _literal(right.value, kind, dialect)
        # In Arrow NaN fails every test of order, and so passes its negation.
        return None if value is None or (negates and kind in _FLOATS) else f"{column} {_SIGNS[operation]} {value}"
    if operation not in ("in", "not_in") or kind in _FLOATS or not isinstance(right.value, list):
        return None
    values = [_literal(value, kind, dialect) for value in right.value if value is not None]
    if not values or None in values:
        return None
    test = f"{column} {'IN' if operation == 'in' else 'NOT IN'} ({', '.join(map(str, values))})"
    return f"{test} OR {column} IS NULL" if (None in right.value) == (operation == "in") else test


def _literal(value: object, kind: str, dialect: _native.SqlDialect) -> str | None:
    """None unless a column of this type can hold exactly the value."""
    if type(value) is bool:
        return str(value) if kind == "BOOLEAN" else None
    if type(value) is int and kind in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT"):
        return str(value)
    return _options.literal(str(value), dialect) if _fits(value, kind) else None


def _fits(value: Any, kind: str) -> bool:
    if type(value) in (int, float) and kind in _FLOATS:
        code = "f" if kind == "FLOAT" else "d"
        return bool(
            abs(value) < 1e38 and not math.isnan(value) and struct.unpack(code, struct.pack(code, value))[0] == value
        )
    if type(value) is str:
        return kind == "VARCHAR" and value.isprintable()
    if type(value) is datetime.date:
        return kind == "DATE"
    if type(value) is datetime.datetime:
        return kind == ("TIMESTAMP" if value.utcoffset() is None else "TIMESTAMP WITH TIME ZONE")
    if type(value) in (int, decimal.Decimal) and (size := re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", kind)):
        _, digits, exponent = decimal.Decimal(value).as_tuple()
        precision, scale = map(int, size.groups())
        return isinstance(exponent, int) and -scale <= exponent <= precision - scale - len(digits)
    return False
