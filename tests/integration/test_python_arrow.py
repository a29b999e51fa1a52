"""Arrow's types and layouts on their way through the Python package."""

import datetime as dt
import itertools
import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute
import pytest

from support.table_kinds import every_format

AWKWARD = 'it\'s a \\ "quote", [x] {y} = NULL \n é😀 '
ARROW_COLUMNS = {
    "unsigned": pa.array([2**64 - 1, None, 0], pa.uint64()),
    "half": pa.array([1.5, None, -(2.0**-24)], pa.float32()).cast(pa.float16()),
    "nothing": pa.nulls(3),
    "large": pa.array(["a", None, AWKWARD], pa.large_string()),
    "view": pa.array(["a", None, AWKWARD], pa.string_view()),
    "bytes_view": pa.array([b"a", None, b"\xff" * 40], pa.binary_view()),
    "fixed_bytes": pa.array([b"ab", None, b"\0\0"], pa.binary(2)),
    "category": pa.array(["a", None, "a"]).dictionary_encode(),
    "categories": pa.array([["a", None], None, ["b"]], pa.list_(pa.dictionary(pa.int8(), pa.string()))),
    "money": pa.array([Decimal("1.25"), None, Decimal("-3")], pa.decimal128(10, 2)),
    "small_money": pa.array([Decimal("1.25"), None, Decimal("-3")], pa.decimal32(5, 2)),
    "wide_money": pa.array([Decimal("1.25"), None, Decimal("-3")], pa.decimal256(30, 2)),
    "day": pa.array([dt.date(1960, 1, 1), None, dt.date(2026, 1, 1)], pa.date64()),
    "seconds": pa.array([-1, None, 1], pa.timestamp("s")),
    "nanoseconds": pa.array([-1000, None, 1000], pa.timestamp("ns")),
    "zoned": pa.array([-1000, None, 1000], pa.timestamp("ns", "Asia/Tokyo")),
    "events": pa.array([[{"at": 1000}, None], None, [{"at": None}]], pa.list_(pa.struct({"at": pa.timestamp("ns")}))),
    "embedding": pa.array([[0.5, None], None, [2, 3]], pa.list_(pa.float32(), 2)),
    "matrix": pa.array([[[1, 2], None], None, [[3, 4], [5, 6]]], pa.list_(pa.list_(pa.float64(), 2), 2)),
    "vectors": pa.array([[[1, 2]], None, [None, [3, 4]]], pa.list_(pa.list_(pa.float32(), 2))),
    "list_view": pa.array([[1, None], None, [3]], pa.list_view(pa.int32())),
    "large_list": pa.array([[], None, ["a" * 20]], pa.large_list(pa.string_view())),
    "empty_lists": pa.array([[], None, [None]]),
    "record": pa.array([{"a": {"b": [1]}, "c": None}, None, {"a": None, "c": "x"}]),
    "in_record": pa.array([{"v": [1, 2]}, None, {"v": [3, 4]}], pa.struct({"v": pa.list_(pa.float32(), 2)})),
    "map": pa.array([[("k", [1])], None, [("l", None)]], pa.map_(pa.string(), pa.list_(pa.int8()))),
    "runs": pa.RunEndEncodedArray.from_arrays([1, 2, 3], ["a", None, "b"]),
}


@every_format
def test_arrow_types_round_trip_in_slices(lake, kind):
    """Slices that start at odd offsets and span several of DuckDB's vectors."""
    count = 4500
    columns = {name: pa.concat_arrays([column] * (count // 3)) for name, column in ARROW_COLUMNS.items()}
    whole = pa.table({"id": range(count), **columns})
    given = pa.concat_tables([whole.slice(1, 4), whole.slice(5)])
    lake.write("t", given, format=kind.format.name)
    lake.write("t", whole.slice(0, 1).to_reader())
    back = lake.sql("FROM t ORDER BY id").to_arrow()
    back.validate(full=True)
    assert [name for name in ARROW_COLUMNS if back[name].to_pylist() != whole[name].to_pylist()] == []
    product = "SELECT array_inner_product(embedding::FLOAT[2], [1, 1]::FLOAT[2]) FROM t WHERE id = 2"
    assert lake.sql(product).fetchall() == [(5,)]


def _nulls(count):
    return pa.array([row % 7 == 3 for row in range(count)])


NESTINGS = {
    "list": lambda items: pa.ListArray.from_arrays(range(1, len(items), 2), items, mask=_nulls(len(items) // 2 - 1)),
    "fixed": lambda items: pa.FixedSizeListArray.from_arrays(
        items[: len(items) // 2 * 2], 2, mask=_nulls(len(items) // 2)
    ),
    "struct": lambda items: pa.StructArray.from_arrays([items], ["f"], mask=_nulls(len(items))),
    "view": lambda items: pa.ListViewArray.from_arrays(
        [row * 17 % (len(items) - 1) for row in range(len(items))], [2] * len(items), items, mask=_nulls(len(items))
    ),
    "dictionary": lambda items: pa.DictionaryArray.from_arrays(
        pa.array([row * 17 % len(items) for row in range(len(items))], mask=_nulls(len(items))), items
    ),
}


@pytest.mark.parametrize("outer", NESTINGS)
def test_offsets_count_at_every_depth(lake, outer):
    """DuckDB's own conversion gives other rows' values for many of these."""
    numbers = pa.array([None if row % 5 == 0 else row for row in range(4400)])
    leaves = [numbers, numbers.cast(pa.string()).dictionary_encode(), pyarrow.compute.run_end_encode(numbers)]
    for inner, leaf in itertools.product(NESTINGS, leaves):
        if inner != "dictionary" or not pa.types.is_dictionary(leaf.type):
            column = NESTINGS[outer](NESTINGS[inner](leaf[2:])[1:])[5:]
            lake.register("given", pa.table({"c": column}))
            is_same = [cell for (cell,) in lake.sql("FROM given")] == column.to_pylist()
            assert is_same, column.type


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_nanoseconds_are_not_dropped_silently(lake, package, zone):
    rows = pa.table({"at": pa.array([1001], pa.timestamp("ns", zone))})
    lake.write("old", rows.slice(0, 0))
    for table in ("new", "old"):
        with pytest.raises(package.InvalidError, match=r'"at".*nanoseconds'):
            lake.write(table, rows)
    assert lake.tables() == ["old"]


def test_values_that_would_be_stored_wrongly_are_refused(lake, package):
    halves = pa.array([b"fine", "é".encode()[:1], "é".encode()[1:]])
    texts = [halves.view(pa.string()), halves.cast(pa.large_binary()).view(pa.large_string())]
    texts += [halves.cast(pa.binary_view()).view(pa.string_view()), pa.ListArray.from_arrays([0, 3], texts[0])]
    noon = dt.datetime(2026, 1, 1, 12)
    for message, rows in [
        *(("not UTF-8", {"c": text}) for text in [*texts, pa.DictionaryArray.from_arrays([0, 1], texts[0])]),
        ("too long", lake.sql("SELECT ? AS c", [-(10**38)])),
        ("too long", {"c": pa.array([Decimal(1000)], pa.decimal128(9, 0)).view(pa.decimal128(3, 0))}),
        ("too long", {"c": pa.array([Decimal(2**64)], pa.decimal128(38, 0)).view(pa.decimal128(18, 0))}),
        ("negative scale", {"c": pa.array([Decimal(1200)], pa.decimal128(4, -2))}),
        ("mixes dates", [{"c": noon.date()}, {"c": noon}]),
        ("mixes dates", {"c": [noon, noon.replace(tzinfo=dt.UTC)]}),
    ]:
        with pytest.raises((package.InvalidError, package.UnsupportedError), match=message):
            lake.write("t", rows)
    assert lake.tables() == []
    lake.write("t", {"c": texts[0][:1], "longest": [Decimal("9" * 38)]})
    lake.write("u", [{"id": uuid.UUID(int=1)}])
    assert lake.sql("SELECT c, longest, id::VARCHAR FROM t, u").fetchall() == [
        ("fine", 10**38 - 1, str(uuid.UUID(int=1)))
    ]


def test_the_largest_unsigned_numbers_keep_their_sign(lake):
    result = lake.sql(f"SELECT '{2**128 - 1}'::UHUGEINT AS n")
    assert (result.to_arrow()["n"].to_pylist(), result.fetchall()) == ([str(2**128 - 1)], [(2**128 - 1,)])


def test_a_column_of_nanoseconds_keeps_them(lake):
    lake.sql("""CREATE TABLE t ("at" TIMESTAMP_NS) USING iceberg TBLPROPERTIES ('format-version' = '3')""")
    rows = pa.table({"at": pa.array([1001], pa.timestamp("ns"))})
    lake.write("t", rows)
    assert lake.table("t").to_arrow() == rows


def test_a_bad_byte_is_found_anywhere_in_a_string_view(lake, package):
    for size in (1, 7, 8, 9, 16, 17):
        for place in range(size):
            texts = pa.array([b"a" * place + b"\xff" + b"a" * (size - place - 1)], pa.binary_view())
            with pytest.raises(package.Error, match="not UTF-8"):
                lake.write("t", pa.table({"s": texts.view(pa.string_view())}))
