"""--dialect spark beyond the value of an expression: parameters, errors, views, stored expressions, pruning."""

from pathlib import Path

import pytest

from support.command import Lakelet


@pytest.fixture
def job(lakelet):
    return Lakelet(lakelet.binary, lakelet.lake, options=("--dialect", "spark"))


def test_a_variable_is_a_value_and_never_text(lakelet):
    values = ("--param", "ds=2026-08-09", "--param", "n=2", "--param", "name=x'; DROP TABLE t; --")
    job = Lakelet(lakelet.binary, lakelet.lake, options=("--dialect", "spark", *values))
    assert job.rows(
        """SELECT '${name}' AS a, "<${hivevar:name}>" AS b, date_add(:ds, ${n}) AS c,
        DATE '${ds}' - INTERVAL ${n} DAYS AS d, '$n and \\;' AS e"""
    ) == [
        {
            "a": "x'; DROP TABLE t; --",
            "b": "<x'; DROP TABLE t; -->",
            "c": "2026-08-11",
            "d": "2026-08-07",
            "e": "$n and ;",
        }
    ]
    assert job.rows(
        """CREATE TEMP VIEW source AS SELECT '${ds}' AS ds;
        CREATE TABLE days PARTITIONED BY (ds) AS SELECT :n AS n, ds FROM source;
        OPTIMIZE days WHERE ds > date_sub(:ds, 1); SELECT * FROM days"""
    )[-1] == {"n": "2", "ds": "2026-08-09"}
    assert "cannot have parameters" in job.fails("CREATE VIEW v AS SELECT '${ds}'")
    for spliced in ("SELECT * FROM db_${n}.t", "SELECT * FROM ${name}", "CREATE TABLE t (a INT) LOCATION '${name}/t'"):
        assert "a parameter is always a value" in job.fails(spliced)
    assert lakelet.run("SELECT :n::INT + 1 AS a WHERE 'x' BETWEEN :ds AND 'y'", *values, "--format", "csv") == "a\n3\n"


@pytest.mark.parametrize(
    ("marked", "advice"),
    [
        ('SELECT "a\\tb", 1L, @to_number("1", "9")', "Use CAST"),
        ("SELECT `a` RLIKE 'x', @list_sum(array(1)) FROM VALUES ('a') v(a)", "duckdb.list_sum"),
        ("SELECT 1.5BD, @sha2('a', 512)", "512) is not supported"),
        ('SELECT "a", @missing FROM range(1)', "missing"),
        ("SELECT j@:a FROM VALUES ('{}') v(j)", "get_json_object"),
        ("INSERT INTO @parquet.`/data` VALUES (1)", "write with COPY"),
        ("@TRUNCATE TABLE t PARTITION (ds = 'a')", "use DELETE"),
        ("@FROM t INSERT INTO u SELECT a", "its own FROM"),
        ("@GRANT SELECT ON t TO reader", "lakelet serve"),
        ("@CREATE OR REPLACE POLICY own ON t USING (true)", "lakelet serve"),
        ("SELECT @grouping_id() FROM t GROUP BY ROLLUP (a)", "name the columns"),
        ("INSERT OVERWRITE t PARTITION (ds = @2026-08-09) SELECT 1", "put it in quotes"),
    ],
)
def test_an_error_points_into_the_users_text(job, marked, advice):
    statement = marked.replace("@", "")
    error = job.fails(statement)
    assert advice in error
    assert f"\n{statement}\n{' ' * marked.index('@')}^" in error


@pytest.mark.parametrize(
    "query",
    [
        "SELECT '01' UNION SELECT 1",
        "SELECT 16777217 EXCEPT SELECT 16777216F",
        "SELECT DATE '2026-08-09' UNION ALL SELECT NULL UNION ALL SELECT '2026-8-9'",
        "SELECT named_struct('a', 1) UNION ALL SELECT named_struct('b', 2)",
        "CREATE TABLE t AS SELECT 1 AS a UNION ALL SELECT '01'",
        "SELECT * FROM VALUES (1), ('1.5')",
        "SELECT * FROM (SELECT 1 AS a, 2 AS b) NATURAL JOIN (SELECT 2 AS b)",
    ],
)
def test_a_combination_with_another_answer_in_duckdb_is_refused(job, query):
    assert "is not supported in Spark's dialect" in job.fails(query)


def test_a_view_of_duckdbs_keeps_its_common_types(lakelet, job):
    lakelet.run("CREATE VIEW v AS SELECT '01' AS a UNION ALL SELECT 1")
    assert job.rows("SELECT a FROM v UNION ALL SELECT 'x' ORDER BY a") == [{"a": "01"}, {"a": "1"}, {"a": "x"}]


def test_text_that_is_no_integer_matches_no_key(job):
    job.run("CREATE TABLE t (id INT PRIMARY KEY, code CHAR(3)); INSERT INTO t VALUES (1, 'abc'), ('2', 'def')")
    merge = "MERGE INTO t USING (SELECT '{}' AS id) s ON t.id = s.id WHEN MATCHED THEN DELETE"
    assert "1.4" in job.fails(merge.format("1.4"))
    assert "1.4" in job.fails("SELECT code FROM t JOIN (SELECT '1.4' AS id) s USING (id)")
    job.run(merge.format("02"))
    assert job.rows("SELECT * FROM t") == [{"id": 1, "code": "abc"}]


def test_a_cached_query_takes_options(job):
    assert job.rows("CACHE TABLE c OPTIONS ('storageLevel' 'DISK_ONLY') SELECT 1 AS a; SELECT * FROM c") == [{"a": 1}]


def test_plain_files_are_read_wherever_a_table_is(lakelet, job, tmp_path):
    files = tmp_path / "run=1" / "it's"
    lakelet.run(f"COPY (SELECT 1 AS id) TO '{tmp_path}/one.parquet'")
    for name in ("year=2026/month=08/000000_0", "_temporary/0/part.parquet", "year=2026/month=08/.part.crc"):
        (files / name).parent.mkdir(parents=True, exist_ok=True)
        (files / name).write_bytes((tmp_path / "one.parquet").read_bytes())
    (files / "_SUCCESS").touch()
    for reader in (lakelet, job):
        assert reader.run(f"SELECT f.* FROM parquet.`{files}` f", "--format", "csv") == "id,year,month\n1,2026,8\n"
    job.run(
        f"""CREATE TABLE t AS SELECT * FROM parquet.`{tmp_path}/one.parquet`;
        MERGE INTO t USING parquet.`{files}/year=*` s ON t.id = s.id WHEN MATCHED THEN UPDATE SET id = month"""
    )
    assert job.rows("SELECT * FROM t") == [{"id": 8}]
    assert "month" in job.run(f"DESCRIBE parquet.`{files}`")
    assert "Use lake_scan" in job.fails(f"SELECT * FROM parquet.`{job.location('t')}`")
    assert "no files" in job.fails(f"SELECT * FROM csv.`{tmp_path}/missing`")


def test_duckdbs_functions_and_macros_are_within_reach(job):
    assert job.rows(
        "CREATE TEMP MACRO half(x) AS x div 2; SELECT duckdb.concat('a', NULL) AS a, half(7), count(*)"
    ) == [{"a": "a", "half(7)": 3, "count(1)": 1}]


def test_a_view_keeps_the_dialect_that_made_it(lakelet, job):
    query = "SELECT CAST(1.7 AS INT) AS n, concat('a', NULL) AS s, \"x\" AS x FROM (SELECT 'column' AS x)"
    lakelet.run(f"CREATE VIEW duckdbs AS {query}")
    job.run(f"CREATE VIEW sparks AS {query}")
    for reader in (lakelet, job):
        assert reader.rows("SELECT * FROM duckdbs; SELECT * FROM sparks") == [
            {"n": 2, "s": "a", "x": "column"},
            {"n": 1, "s": None, "x": "x"},
        ]


@pytest.mark.parametrize("table_format", ["delta", "iceberg TBLPROPERTIES ('format-version' = '3')"])
def test_defaults_have_sparks_meaning(lakelet, job, table_format):
    job.run(
        f"""CREATE TABLE t (id INT, n INT DEFAULT 1.7, s STRING DEFAULT "it's", at TIMESTAMP DEFAULT '2026-08-09')
        USING {table_format}"""
    )
    assert lakelet.rows('INSERT INTO t (id) VALUES (1); SELECT n, s, epoch("at") AS e FROM t') == [
        {"n": 1, "s": "it's", "e": 1786233600}
    ]


def test_constraints_and_generated_columns_have_sparks_meaning(lakelet, job):
    job.run(
        """CREATE TABLE t (x DOUBLE, s STRING CHECK (nvl(s, "") NOT RLIKE '\\\\d'),
        n BIGINT GENERATED ALWAYS AS (CAST(x AS INT)), c STRING GENERATED ALWAYS AS (concat(s, "!")))"""
    )
    assert lakelet.rows("INSERT INTO t (x) VALUES (1.7); SELECT n, c FROM t") == [{"n": 1, "c": None}]
    assert "CHECK" in lakelet.fails("INSERT INTO t (s) VALUES ('a1')")


def test_filters_still_prune_files(job):
    job.run(
        """CREATE TABLE t (id INT, price DECIMAL(5, 2), s STRING, day DATE, ts TIMESTAMP, ds STRING)
        PARTITIONED BY (ds);
        INSERT INTO t VALUES (1, 1, 'a', '2026-01-01', '2026-01-01', '2026-01-01');
        INSERT INTO t VALUES (2, 2, 'b', '2026-02-01', '2026-02-01', '2026-02-01')"""
    )
    [unwanted] = Path(job.location("t")).rglob("*2026-01-01*/*.parquet")
    unwanted.unlink()
    conditions = [
        "id = '2'",
        "id IN (2, 3L)",
        "price BETWEEN 2 AND 3.5 - 0.5",
        "s LIKE 'b%'",
        "day > date_sub('2026-02-01', 7)",
        "day >= DATE '2026-01-01' + INTERVAL 1 MONTH",
        "ts >= '2026-02-01'",
        "to_date(ts) = '2026-02-01'",
        "ds > DATE '2026-01-15'",
    ]
    assert job.rows(";".join(f"SELECT s FROM t WHERE {c}" for c in conditions)) == [{"s": "b"}] * len(conditions)
    job.fails("SELECT s FROM t")
