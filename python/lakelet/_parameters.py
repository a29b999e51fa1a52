"""Python's values as the parameters of a statement: the plain ones as they are, and the rest as a type and a text."""

import datetime
import decimal
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from lakelet._errors import InvalidError
from lakelet._optional import is_instance

Parameters = Sequence[Any] | Mapping[str, Any]
_MOST_DIGITS = 38


class _Decimal(NamedTuple):
    whole_digits: int
    scale: int


class _Nested(NamedTuple):
    kind: str  # LIST, MAP or STRUCT
    parts: dict[str, "_Type"]


# None is the type of NULL.
_Type = str | _Decimal | _Nested | None
_INTEGER_DIGITS = {"BIGINT": 19, "HUGEINT": _MOST_DIGITS}


def to_native(parameters: Parameters | None) -> dict[str, Any]:
    """By name, or by position from "1"."""
    if parameters is None:
        return {}
    if isinstance(parameters, Mapping):
        return {str(name): _parameter(value) for name, value in parameters.items()}
    if isinstance(parameters, str | bytes | set) or not isinstance(parameters, Iterable):
        raise TypeError(f"The parameters must be a list, a tuple or a dict, not {type(parameters).__name__}")
    return {str(position): _parameter(value) for position, value in enumerate(parameters, start=1)}


def _parameter(value: Any) -> Any:
    value = _plain(value)
    if isinstance(value, str):
        value.encode()  # refuses a lone surrogate
    if value is None or isinstance(value, str | float) or (isinstance(value, int) and -(2**63) <= value < 2**63):
        return value
    kind, text = _typed(value, is_nested=False)
    return _spelling(kind), text


def _plain(value: Any) -> Any:
    """The values of NumPy, pandas and pyarrow as Python's own."""
    if value is None or type(value) in (int, float, str, bool):
        return value
    if is_instance(value, "pandas.api.typing", "NaTType", "NAType"):
        return None
    if is_instance(value, "numpy", "datetime64"):
        if value.dtype.name.endswith("[ns]") and value == value:
            return _Nanoseconds(str(value))
        return value.item()
    if is_instance(value, "numpy", "timedelta64"):
        return value.astype("timedelta64[us]").item()
    if is_instance(value, "numpy", "ndarray") and value.dtype.kind in "mM" and value.ndim > 0:
        return list(value)
    for method in ("as_py", "to_pylist", "to_list", "tolist"):
        if hasattr(value, method) and not isinstance(value, memoryview):
            return getattr(value, method)()
    for base in (int, float):
        if isinstance(value, base):
            return base(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value


class _Nanoseconds(NamedTuple):
    text: str


def _scalar(value: Any) -> tuple[_Type, str]:
    if isinstance(value, bool):
        return "BOOLEAN", str(value)
    if isinstance(value, int):
        return "BIGINT" if -(2**63) <= value < 2**63 else "HUGEINT" if abs(value) < 2**127 else "BIGNUM", str(value)
    if isinstance(value, float):
        return "DOUBLE", repr(value)
    if isinstance(value, str):
        return "VARCHAR", value
    if isinstance(value, bytes | bytearray | memoryview):
        return "BLOB", ("x" + value.hex("x")).replace("x", "\\x") if len(value) else ""
    if isinstance(value, decimal.Decimal):
        if not value.is_finite():
            return "DOUBLE", repr(float(value))
        text = format(value, "f")
        whole, _, fraction = text.lstrip("-0").partition(".")
        return _Decimal(len(whole), len(fraction)), text
    if isinstance(value, _Nanoseconds):
        return "TIMESTAMP" if value.text.endswith("000") else "TIMESTAMP_NS", value.text
    if isinstance(value, datetime.datetime):
        if value.utcoffset() is not None:
            return "TIMESTAMPTZ", value.astimezone(datetime.UTC).isoformat()
        return "TIMESTAMP_NS" if getattr(value, "nanosecond", 0) else "TIMESTAMP", value.isoformat()
    if isinstance(value, datetime.date):
        return "DATE", value.isoformat()
    if isinstance(value, datetime.time):
        return "TIME" if value.utcoffset() is None else "TIMETZ", value.isoformat()
    if isinstance(value, datetime.timedelta):
        return "INTERVAL", f"{value.days} days {value.seconds} seconds {value.microseconds} microseconds"
    if is_instance(value, "uuid", "UUID"):
        return "UUID", str(value)
    raise TypeError(f"A {type(value).__name__} cannot be a parameter. Convert it to a str, a number or a list")


def _typed(value: Any, is_nested: bool = True) -> tuple[_Type, str]:
    value = _plain(value) if is_nested else value
    if value is None:
        return None, "NULL"
    if isinstance(value, Mapping) and value and all(isinstance(key, str) for key in value):
        fields = {name: _typed(field) for name, field in value.items()}
        text = ", ".join(f"{_quoted(name)}: {text}" for name, (_, text) in fields.items())
        return _Nested("STRUCT", {name: kind for name, (kind, _) in fields.items()}), f"{{{text}}}"
    if isinstance(value, Mapping):
        (key_type, keys), (value_type, values) = _elements(value), _elements(value.values())
        text = ", ".join(f"{key}={text}" for key, text in zip(keys, values, strict=True))
        return _Nested("MAP", {"key": key_type, "value": value_type}), f"{{{text}}}"
    if isinstance(value, list | tuple | set | frozenset | range) and not isinstance(value, _Nanoseconds):
        element_type, elements = _elements(value)
        return _Nested("LIST", {"element": element_type}), f"[{', '.join(elements)}]"
    kind, text = _scalar(value)
    return kind, _quoted(text) if is_nested else text


def _quoted(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _elements(values: Iterable[Any]) -> tuple[_Type, list[str]]:
    common: _Type = None
    texts = []
    for value in values:
        kind, text = _typed(value)
        common = _common(common, kind)
        texts.append(text)
    return common, texts


def _common(left: _Type, right: _Type) -> _Type:
    if left is None or right is None or left == right:
        return left if right is None else right
    if isinstance(left, _Nested) and isinstance(right, _Nested) and left.kind == right.kind:
        names = {**left.parts, **right.parts}
        return _Nested(left.kind, {name: _common(left.parts.get(name), right.parts.get(name)) for name in names})
    for one, other in ((left, right), (right, left)):
        if (one, other) in (("HUGEINT", "BIGINT"), ("TIMESTAMP", "DATE"), ("TIMESTAMP_NS", "TIMESTAMP")):
            return one
        if one == "DOUBLE" and (isinstance(other, _Decimal) or other in ("BIGINT", "HUGEINT")):
            return one
        if isinstance(one, _Decimal) and isinstance(other, _Decimal):
            return _Decimal(max(one.whole_digits, other.whole_digits), max(one.scale, other.scale))
        if isinstance(one, _Decimal) and isinstance(other, str) and other in _INTEGER_DIGITS:
            return _Decimal(max(one.whole_digits, min(_INTEGER_DIGITS[other], _MOST_DIGITS - one.scale)), one.scale)
    raise InvalidError(f"A parameter's list mixes {_spelling(left)} and {_spelling(right)}. Give values of one type")


def _spelling(kind: _Type) -> str:
    if isinstance(kind, _Decimal):
        if kind.whole_digits + kind.scale > _MOST_DIGITS:
            raise InvalidError(f"A Decimal parameter needs more than {_MOST_DIGITS} digits. Round it with quantize()")
        return f"DECIMAL({max(kind.whole_digits + kind.scale, 1)}, {kind.scale})"
    if not isinstance(kind, _Nested):
        return kind or '"NULL"'
    parts = {name: _spelling(part) for name, part in kind.parts.items()}
    if kind.kind == "LIST":
        return f"{parts['element']}[]"
    if kind.kind == "MAP":
        return f"MAP({parts['key']}, {parts['value']})"
    fields = ('"' + name.replace('"', '""') + '" ' + part for name, part in parts.items())
    return f"STRUCT({', '.join(fields)})"
