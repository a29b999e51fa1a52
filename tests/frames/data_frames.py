"""The Python package with pandas, Polars and NumPy. integration/test_python_process.py runs this file."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pytest

import lakelet

every_format = pytest.mark.parametrize("format", ["delta", "iceberg", "hudi"])


@pytest.fixture
def lake(tmp_path):
    with lakelet.connect(tmp_path) as connection:
        yield connection


@every_format
def test_a_pandas_frame_round_trips(lake, format):
    times = pd.to_datetime(["2026-01-15 01:02:03.000004", None]).as_unit("ns")
    frame = pd.DataFrame(
        {
            "id": [1, 2],
            "large": pd.array([2**62 + 1, None], "Int64"),
            "flag": pd.array([True, None], "boolean"),
            "ratio": [0.5, np.nan],
            "name": ["a", None],
            "category": pd.Categorical(["x", None]),
            "time": times,
            "zoned": times.tz_localize("Asia/Tokyo"),
            "day": [dt.date(2026, 1, 15), None],
            "total": [Decimal("1.25"), None],
            "embedding": list(np.arange(6, dtype="float32").reshape(2, 3)),
        }
    )
    lake.write("t", frame, format=format, partition_by="category")
    back = lake.sql("FROM t ORDER BY id").to_pandas()
    expected = frame.assign(
        category=frame["category"].astype(back["category"].dtype),
        time=frame["time"].dt.as_unit("us"),
        zoned=frame["zoned"].dt.as_unit("us").dt.tz_convert("UTC"),
    )
    pd.testing.assert_frame_equal(back[frame.columns], expected)
    lake.write("t", back.assign(name="b"), mode="upsert", key="id")
    lake.register("frame", frame)
    lake.sql(f"CREATE TABLE u USING {format} AS SELECT frame.* FROM frame JOIN t USING (id) WHERE t.name = 'b'")
    assert lake.sql("SELECT sum(id) AS n FROM u").to_pandas().dtypes["n"] == "int64"


def test_a_frame_can_take_the_place_of_its_arrow_table(lake):
    frame = lake.sql("FROM (VALUES (9007199254740993), (NULL)) t(n)").to_pandas(self_destruct=True, split_blocks=True)
    assert frame["n"].tolist() == [2**53 + 1, pd.NA]


def test_nested_integers_beside_nulls_are_not_rounded(lake):
    frame = lake.sql("SELECT list(n ORDER BY n) AS numbers FROM (VALUES (9007199254740993), (NULL)) t(n)").to_pandas()
    assert list(frame["numbers"][0]) == [2**53 + 1, None]


def test_an_index_is_written_if_it_holds_data(lake):
    frame = pd.DataFrame({"id": [5, 6, 8], "kind": ["a", "b", "a"]})
    for given, expected in [
        (frame[frame.id > 5], ["id", "kind"]),
        (frame.set_index("kind"), ["kind", "id"]),
        (frame.set_index("id", drop=False), ["id", "kind"]),
        (frame.set_index(pd.date_range("2026-01-01", periods=3)), ["index", "id", "kind"]),
        (frame.set_index(pd.date_range("2026-01-01", periods=3))[:0], ["index", "id", "kind"]),
        (frame.groupby("kind").agg({"id": ["min", "max"]}), ["kind", "id_min", "id_max"]),
        (frame.groupby("kind")["id"].sum(), ["kind", "id"]),
        (pd.DataFrame(np.eye(2)), ["0", "1"]),
    ]:
        lake.register("given", given)
        assert lake.sql("FROM given").schema.names == expected


def test_bad_frames_are_refused_by_column(lake):
    with pytest.raises(lakelet.InvalidError, match="mixed"):
        lake.write("t", pd.DataFrame({"mixed": [1, "a"]}))
    with pytest.raises(lakelet.InvalidError, match="nanoseconds"):
        lake.write("t", pd.DataFrame({"time": pd.to_datetime([1], unit="ns")}))
    for frame in [
        pd.DataFrame({"odd": pd.period_range("2026-01", periods=1, freq="M")}),
        pd.DataFrame({"odd": [dt.date(2026, 1, 1), dt.datetime(2026, 1, 1, 12)]}),
        pl.DataFrame({"odd": [object()]}),
        pl.LazyFrame({"odd": [object()]}),
    ]:
        with pytest.raises(lakelet.InvalidError, match="odd"):
            lake.write("t", frame)
    assert lake.tables() == []


def test_chunks_of_a_csv_file_make_one_commit(lake, tmp_path):
    (tmp_path / "rows.csv").write_text("id,n\n1,1\n2,\n3,3\n")
    lake.write("t", pd.read_csv(tmp_path / "rows.csv", chunksize=1))
    assert (sorted(lake.sql("FROM t")), len(lake.table("t").history())) == ([(1, 1), (2, None), (3, 3)], 1)


def test_numpy_and_pandas_values_are_parameters(lake):
    time = dt.datetime(2026, 1, 15, 1, 2, 3)
    given = [np.int32(1), np.float64(0.5), np.bool_(True), np.arange(2), pd.Series(["a"]), pd.Timestamp(time)]
    given += [np.datetime64(time, "ns"), pd.NaT, pd.NA, pd.Timedelta(days=1)]
    expected = (1, 0.5, True, [0, 1], ["a"], time, time, None, None, dt.timedelta(1))
    assert lake.sql(f"SELECT {', '.join('?' * len(given))}", given).fetchone() == expected


@every_format
def test_a_polars_frame_round_trips(lake, format):
    frame = pl.DataFrame(
        {
            "id": [1, 2],
            "name": ["a long enough text to leave the view", None],
            "category": pl.Series(["x", None], dtype=pl.Categorical),
            "state": pl.Series([None, "b"], dtype=pl.Enum(["a", "b"])),
            "time": pl.Series([dt.datetime(2026, 1, 15), None], dtype=pl.Datetime("ns")),
            "embedding": pl.Series([[1.0, 2.0], None], dtype=pl.Array(pl.Float32, 2)),
            "record": [{"a": [1], "b": "x"}, None],
            "nothing": [None, None],
        }
    )
    lake.write("t", frame[:1], format=format)
    lake.write("t", frame.lazy().filter(pl.col("id") == 2))
    back = lake.sql("FROM t ORDER BY id").to_polars()
    assert back.to_dicts() == frame.to_dicts()
    polars.testing.assert_frame_equal(pl.DataFrame(lake.sql("FROM t ORDER BY id")), back)
    assert lake.sql("FROM t LIMIT 0").to_polars().schema == back.schema


def test_polars_reads_a_query_over_a_generator(lake):
    """Whoever holds the GIL while it reads the stream must not starve the generator."""
    lake.register("parts", (pl.DataFrame({"id": range(70_000)}) for _ in range(20)))
    assert pl.DataFrame(lake.sql("FROM parts")).height == 1_400_000
