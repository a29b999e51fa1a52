"""A lake in Azurite, end to end."""

import subprocess

import pyarrow as pa
import pytest
from deltalake import DeltaTable, QueryBuilder

from support.azurite import ACCOUNT, CONTAINER, ROOTS
from support.command import TIMEOUT_SECONDS, Lakelet
from support.table_kinds import FORMATS, TableKind


@pytest.fixture
def on_azure(lakelet_binary, azurite):
    return Lakelet(lakelet_binary, azurite.fresh_uri(), azurite.env)


@pytest.mark.parametrize("kind", [TableKind(format, "merge_on_read") for format in FORMATS], ids=str)
def test_the_life_of_a_table(on_azure, azurite, kind):
    on_azure.run(f"""
        CREATE TABLE t (id BIGINT PRIMARY KEY, region VARCHAR, n INTEGER)
          {kind.clauses("region", checkpoint_interval=3)};
        INSERT INTO t SELECT range, ['a b+c', 'é/%41?#'][1 + range % 2], 1 FROM range(100)""")
    loaded = on_azure.rows("DESCRIBE HISTORY t LIMIT 1")[0]["version"]
    totals = [{"region": "a b+c", "n": 48}, {"region": "é/%41?#", "n": 50}, {"region": None, "n": 10}]
    query = "SELECT region, sum(n) AS n FROM t GROUP BY region ORDER BY region"
    changes = """
        UPDATE t SET n = 2 WHERE id < 10;
        DELETE FROM t WHERE id >= 90;
        INSERT OR REPLACE INTO t VALUES (0, NULL, 7), (200, NULL, 3);"""
    assert on_azure.rows(changes + query) == totals
    assert on_azure.value(f"SELECT sum(n) FROM t VERSION AS OF {loaded}") == 100
    assert on_azure.rows(f"OPTIMIZE t; VACUUM t RETAIN 0 HOURS FORCE; {query}") == totals
    by_other_scheme = on_azure.location("t").replace(ROOTS["abfss"], ROOTS["az"])
    assert on_azure.value(f"SELECT sum(n) FROM lake_scan('{by_other_scheme}')") == 108
    on_azure.run("DROP TABLE t PURGE")
    assert azurite.names(on_azure.lake) == []


def test_delta_rs_reads_a_table(lakelet_binary, azurite):
    lake = Lakelet(lakelet_binary, azurite.fresh_uri("az"), azurite.env)
    options = {"account_name": ACCOUNT, "account_key": azurite.key, "endpoint": azurite.endpoint, "allow_http": "true"}
    lake.run("""
        CREATE TABLE t PARTITIONED BY (p) AS SELECT range AS id, 'a b' || range % 2 AS p FROM range(10);
        DELETE FROM t WHERE id > 5""")
    table = DeltaTable(lake.location("t"), storage_options=options)
    rows = pa.table(QueryBuilder().register("t", table).execute("SELECT * FROM t").read_all())
    assert sorted(rows.to_pylist(), key=lambda row: row["id"]) == [{"id": i, "p": f"a b{i % 2}"} for i in range(6)]


def test_plain_files_loads_and_pipelines(on_azure, azurite):
    folder, other = azurite.fresh_uri(), azurite.fresh_uri("az")
    on_azure.run(f"""
        COPY (FROM range(10)) TO '{folder}/a.parquet';
        COPY (FROM range(10, 12)) TO '{folder}/b.parquet';
        ATTACH '{other}' AS other;
        CREATE TABLE other.main.t AS FROM '{folder}/*.parquet'""")
    for words in (["load", "loaded", folder], ["ingest", folder, "--into", "ingested", "--once"]):
        command = [on_azure.binary, *words, "--lake", on_azure.lake]
        subprocess.run(command, env=azurite.env, check=True, timeout=TIMEOUT_SECONDS)
    tables = ("loaded", "ingested", f"lake_scan('{other}/main/t')")
    assert on_azure.rows("".join(f"SELECT sum(range) AS n FROM {table};" for table in tables)) == [{"n": 66}] * 3


def test_a_clone_names_and_indexes_files_of_another_folder(on_azure):
    on_azure.run("""
        CREATE TABLE t AS SELECT range AS id FROM range(100);
        CREATE TABLE clone SHALLOW CLONE t;
        CREATE INDEX by_id ON clone (id);
        VACUUM clone RETAIN 0 HOURS FORCE""")
    assert on_azure.value("SELECT id FROM clone WHERE id = 7") == 7
    assert on_azure.value("SELECT value::INT FROM lake_health('clone') WHERE metric = 'unindexed_files'") == 0


def test_the_folders_of_adls_are_not_files(on_azure, azurite):
    on_azure.run("CREATE TABLE t PARTITIONED BY (p) AS SELECT 1 AS id, 2 AS p")
    for folder in ("", "/_delta_log", "/p=2"):
        azurite.put(on_azure.location("t") + folder, headers={"x-ms-meta-hdi_isfolder": "true"})
    assert on_azure.rows("VACUUM t RETAIN 0 HOURS DRY RUN FORCE") == []
    assert on_azure.value("INSERT INTO t VALUES (5, 2); SELECT sum(id) FROM t") == 6
    on_azure.run("DROP TABLE t PURGE")
    assert azurite.names(on_azure.lake) == []


def test_a_partition_that_azure_cannot_name_is_refused(on_azure):
    on_azure.run("CREATE TABLE t PARTITIONED BY (p) AS SELECT 1 AS id, 'a' AS p")
    assert "end with a dot" in on_azure.fails("INSERT INTO t VALUES (2, 'b'), (3, 'Acme Inc.')")
    assert on_azure.value("SELECT sum(id) FROM t") == 1


def test_a_shared_access_signature(on_azure, azurite):
    on_azure.run("CREATE TABLE t AS SELECT 1 AS id")
    token = azurite.sas_token("rl")
    options = [
        f"--storage-option=AZURE_STORAGE_{text}" for text in (f"SAS_TOKEN=?{token}", f"ENDPOINT={azurite.endpoint}")
    ]
    reader = Lakelet(on_azure.binary, on_azure.lake, azurite.env, options)
    assert reader.value("FROM t") == 1
    message = reader.fails("INSERT INTO t VALUES (2)")
    assert "access is denied" in message and "sig=" not in message


def test_the_server_keeps_users_to_their_locations(serve, on_azure, azurite):
    server = serve(on=on_azure)
    server.sql("CREATE TABLE secret AS SELECT 1 AS id")
    ann = server.new_user("ann", "CREATE ON SCHEMA main", f"CREATE ON LOCATION 'az://{CONTAINER}'")
    location = on_azure.location("secret")
    for spelling in (location, location.replace(ROOTS["abfss"], ROOTS["az"])):
        ann.fails(f"CREATE TABLE mine LOCATION '{spelling}'", 403)
        ann.fails(f"FROM lake_scan('{spelling}')", 403)
        ann.fails(f"FROM '{spelling}/*.parquet'", 403)
    ann.sql(f"CREATE TABLE mine LOCATION '{azurite.fresh_uri('az')}' AS SELECT 2 AS id")
    assert ann.value("FROM mine") == 2
    statements = str(server.sql("SELECT statement FROM lake_audit()"))
    assert f"lake_scan('{location}')" in statements


def test_python(package, azurite):
    with package.connect(azurite.fresh_uri(), storage_options=azurite.env) as lake:
        lake.write("t", [{"id": 1}, {"id": 2}], format="iceberg")
        assert lake.sql("SELECT sum(id) FROM t").fetchall() == [(3,)]
