"""The server's Iceberg REST catalog, with PyIceberg, Lakelet's own client and plain requests."""

import base64
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import exceptions
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.transforms import IdentityTransform
from pyiceberg.types import LongType, StringType

from support.command import Lakelet
from support.faulty_proxy import Fault, faulty_proxy
from support.table_kinds import ICEBERG2

TABLES = "/v1/namespaces/main/tables"
IDS = pa.schema({"id": pa.int64()})
SCHEMA = {"type": "struct", "fields": [{"id": 7, "name": "id", "type": "long", "required": False}]}


@pytest.fixture(params=["directory", "sqlite"])
def catalog_kind(request):
    return request.param


@pytest.fixture
def lakelet(lakelet_binary, tmp_path, catalog_kind):
    options = ["--catalog", f"sqlite:{tmp_path}/catalog.db"] if catalog_kind == "sqlite" else []
    return Lakelet(lakelet_binary, tmp_path / "lake", options=options)


def pyiceberg(client):
    return RestCatalog("test", uri=client.url, token=client.token)


def own_client(client, lakelet, user="admin"):
    options = ["--catalog", client.url, "--catalog-option", f"credential={user}:{client.token}"]
    return Lakelet(lakelet.binary, lakelet.lake.with_name("unused"), options=options)


def rows(*ids):
    return pa.table({"id": ids}, IDS)


def ids_in(table, **scan):
    return sorted(table.scan(**scan).to_arrow()["id"].to_pylist())


def ids_of(lakelet, table="t"):
    return lakelet.value(f"SELECT list(id ORDER BY id) FROM {table}")


def outcome(reply):
    return reply.status if reply.status < 400 else (reply.status, reply.json["error"]["type"])


def commit(server, *updates, requirements=(), table="t"):
    return server.request("POST", f"{TABLES}/{table}", {"requirements": list(requirements), "updates": updates})


def update(action, **members):
    return {"action": action, **{key.replace("_", "-"): value for key, value in members.items()}}


def test_pyiceberg_creates_writes_evolves_and_drops(server, lakelet):
    catalog = RestCatalog(
        "test",
        uri=server.url,
        credential=f"admin:{server.token}",
        **{"oauth2-server-uri": f"{server.url}/v1/oauth/tokens"},
    )
    catalog.create_namespace("sales", {"owner": "ann"})
    table = catalog.create_table("sales.t", IDS, properties={"a": "1"})
    table.append(rows(1, 2))
    lakelet.run("INSERT INTO sales.t VALUES (3)")
    table.refresh().manage_snapshots().create_tag(table.current_snapshot().snapshot_id, "three").commit()
    table.update_schema().add_column("v", StringType()).commit()
    table.update_spec().add_field("v", IdentityTransform()).commit()
    table.append(pa.table({"id": [4], "v": ["x"]}))
    table.delete("id = 1")
    assert ids_in(table) == ids_of(lakelet, "sales.t") == [2, 3, 4]
    assert ids_of(lakelet, "sales.t VERSION AS OF 'three'") == [1, 2, 3]
    table.maintenance.expire_snapshots().by_id(table.snapshots()[0].snapshot_id).commit()
    with pytest.raises(exceptions.TableAlreadyExistsError):
        catalog.create_table("sales.T", IDS)

    catalog.rename_table("sales.t", "main.renamed")
    catalog.load_table("main.renamed").append(pa.table({"id": [5], "v": ["y"]}))
    for name in ["sales.t", "sales.staged"]:
        with catalog.create_table_transaction(name, IDS) as creation:
            creation.append(rows(9))
            creation.update_schema().add_column("n", LongType()).commit()
            assert not catalog.table_exists(name)
        assert lakelet.rows(f"FROM {name}") == [{"id": 9, "n": None}]
    assert ids_of(lakelet, "renamed") == [2, 3, 4, 5]
    with pytest.raises(exceptions.NamespaceNotEmptyError):
        catalog.drop_namespace("sales")

    staged = catalog.load_table("sales.staged")
    catalog.drop_table("sales.staged")
    assert ids_in(catalog.register_table("main.again", staged.metadata_location)) == ids_of(lakelet, "again") == [9]
    location = Path(catalog.load_table("sales.t").location())
    catalog.purge_table("sales.t")
    assert not location.exists()
    assert (catalog.list_tables("sales"), catalog.list_tables("main")) == ([], [("main", "again"), ("main", "renamed")])
    with pytest.raises(exceptions.NoSuchTableError):
        catalog.load_table("sales.t")


def test_lakelets_own_client(server, lakelet, catalog_kind):
    client = own_client(server, lakelet)
    client.run("""
        CREATE NAMESPACE other;
        CREATE TABLE t PARTITIONED BY (bucket(2, id))
          TBLPROPERTIES ('format-version' = '3', 'lakelet.listed-snapshots' = '2') AS SELECT range AS id FROM range(4);
        ALTER TABLE t CREATE BRANCH audit;
        ALTER TABLE t ADD COLUMN v VARCHAR;
        ALTER TABLE t ADD PARTITION FIELD v;
        ALTER TABLE t WRITE ORDERED BY id;
        INSERT INTO t VALUES (4, 'x');
        UPDATE t SET id = 5 WHERE id = 0;
        DELETE FROM t WHERE id = 1;
        INSERT INTO t.branch_audit (id) VALUES (9);
        OPTIMIZE t;
        VACUUM t RETAIN 0 HOURS FORCE;
        CREATE TABLE "a b+c" AS SELECT 1 AS id;
        CREATE OR REPLACE TABLE "a b+c" AS SELECT 'x' AS other;
        ALTER TABLE "a b+c" RENAME TO other.u;
        CREATE VIEW v (n) AS SELECT 0;
        CREATE OR REPLACE VIEW v (n) AS SELECT max(id) FROM t;
        ALTER VIEW v RENAME TO w;
    """)
    lakelet.run("CREATE VIEW local (m) AS SELECT n + 1 FROM w")
    for one in (client, lakelet):
        assert (ids_of(one), ids_of(one, "t.branch_audit")) == ([2, 3, 4, 5], [0, 1, 2, 3, 9])
        assert one.rows("FROM other.u; FROM local") == [{"other": "x"}, {"m": 6}]
    both = "BEGIN; DELETE FROM t WHERE id > 2; DELETE FROM other.u; COMMIT"
    if catalog_kind == "sqlite":
        client.run(both)
        assert (ids_of(lakelet), lakelet.rows("FROM other.u")) == ([2], [])
    else:
        client.fails(both)
    client.run("DROP VIEW w; DROP TABLE t; DROP NAMESPACE other CASCADE")
    assert lakelet.rows("SHOW TABLES") == [{"name": "local"}]


def test_racing_writers_lose_nothing(server, lakelet):
    catalog = pyiceberg(server)
    catalog.create_table("main.t", IDS)

    def append(number):
        while True:
            try:
                return catalog.load_table("main.t").append(rows(number))
            except exceptions.CommitFailedException:
                pass

    def inserts(first):
        return "".join(f"INSERT INTO t VALUES ({number});" for number in range(first, first + 10))

    start = threading.Barrier(5)
    writers = [
        lambda: [append(number) for number in range(10)],
        lambda: lakelet.run(inserts(10) + "OPTIMIZE t"),
        lambda: own_client(server, lakelet).run(inserts(20)),
        lambda: server.sql(inserts(30)),
        lambda: [server.post_rows("main.t", [{"id": number}]) for number in range(40, 50)],
    ]
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(lambda writer: (start.wait(), writer()), writers))
    assert ids_in(catalog.load_table("main.t")) == ids_of(lakelet) == list(range(50))


def test_a_write_whose_files_a_vacuum_took_does_not_commit(server, lakelet):
    table = pyiceberg(server).create_table("main.t", IDS)
    table.append(rows(1))
    slow = table.transaction()
    slow.append(rows(2))
    lakelet.run("VACUUM t RETAIN 0 HOURS FORCE")
    with pytest.raises(exceptions.CommitFailedException):
        table.catalog.commit_table(table, slow._requirements, slow._updates)
    assert ids_of(lakelet) == [1]


def test_every_requirement_and_update(server, lakelet, catalog_kind, tmp_path):
    created = server.request("POST", TABLES, {"name": "t", "schema": SCHEMA, "properties": {"format-version": "1"}})
    first = created.json["metadata"]
    assert (first["format-version"], first["schemas"][0]["fields"][0]["id"], first["properties"]) == (1, 1, {})
    assert server.request("GET", f"{TABLES}/t", headers={"If-None-Match": created.headers["ETag"]}).status == 304
    lakelet.run("INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)")
    old, new = server.request("GET", f"{TABLES}/t").json["metadata"]["snapshots"]
    old, head = old["snapshot-id"], new["snapshot-id"]
    assert len(server.request("GET", f"{TABLES}/t?snapshots=refs").json["metadata"]["snapshots"]) == 1

    mark = update("set-properties", updates={"a": "1", "b": "2"})
    for kind, key, right, wrong in [
        ("table-uuid", "uuid", first["table-uuid"], "0" * 36),
        ("ref-snapshot-id", "snapshot-id", head, old),
        ("ref-snapshot-id", "snapshot-id", head, None),
        *(
            (key, key, right, 5)
            for key, right in [
                ("last-assigned-field-id", 1),
                ("current-schema-id", 0),
                ("last-assigned-partition-id", 999),
                ("default-spec-id", 0),
                ("default-sort-order-id", 0),
            ]
        ),
    ]:
        for value, expected in [(wrong, (409, "CommitFailedException")), (right, 200)]:
            assert (
                outcome(commit(server, mark, requirements=[{"type": f"assert-{kind}", "ref": "main", key: value}]))
                == expected
            )
    assert commit(server, mark, requirements=[{"type": "assert-create"}]).status == 409
    assert commit(server, mark, requirements=[{"type": "assert-nothing"}]).status == 400
    assert outcome(commit(server, mark, table="missing")) == (404, "NoSuchTableException")

    wider = {
        "type": "struct",
        "fields": [*first["schemas"][0]["fields"], {"id": 2, "name": "v", "type": "string", "required": False}],
    }
    source = {"source-id": 2, "transform": "identity"}
    file = {"snapshot-id": head, "statistics-path": first["location"] + "/metadata/s", "file-size-in-bytes": 9}
    key = {"key-id": "k", "encrypted-key-metadata": "AA=="}
    table = commit(
        server,
        update("assign-uuid", uuid=first["table-uuid"]),
        update("upgrade-format-version", format_version=3),
        update("add-schema", schema=wider),
        update("set-current-schema", schema_id=-1),
        update("add-spec", spec={"fields": [{"name": "v", **source}]}),
        update("set-default-spec", spec_id=-1),
        update("add-sort-order", sort_order={"fields": [{"direction": "asc", "null-order": "nulls-first", **source}]}),
        update("set-default-sort-order", sort_order_id=-1),
        update("set-snapshot-ref", ref_name="old", type="tag", snapshot_id=old, max_ref_age_ms=10**12),
        update("set-snapshot-ref", ref_name="work", type="branch", snapshot_id=head),
        update("set-statistics", statistics={**file, "file-footer-size-in-bytes": 1, "blob-metadata": []}),
        update("set-partition-statistics", partition_statistics=file),
        update("add-encryption-key", encryption_key=key),
        update("set-location", location=first["location"] + "/"),
        update("remove-properties", removals=["a"]),
    ).json["metadata"]
    numbers = [
        "current-schema-id",
        "last-column-id",
        "default-spec-id",
        "last-partition-id",
        "default-sort-order-id",
        "next-row-id",
    ]
    assert [table[name] for name in numbers] == [1, 2, 1, 1000, 1, 0]
    assert (table["properties"], table["encryption-keys"], table["partition-statistics"]) == ({"b": "2"}, [key], [file])
    assert (table["refs"]["old"], len(table["statistics"])) == (
        {"type": "tag", "snapshot-id": old, "max-ref-age-ms": 10**12},
        1,
    )

    snapshot = {
        **new,
        "snapshot-id": 5,
        "parent-snapshot-id": head,
        "sequence-number": 1,
        "first-row-id": 0,
        "added-rows": 2,
    }
    assert commit(server, update("add-snapshot", snapshot=snapshot | {"sequence-number": 0})).status == 409
    for refused in [
        update("rewrite-everything"),
        update("add-schema"),
        update("assign-uuid", uuid="12345678-1234-1234-1234-123456789012"),
        update("upgrade-format-version", format_version=2),
        update("upgrade-format-version", format_version=9),
        update("set-current-schema", schema_id=-1),
        update("set-current-schema", schema_id=0),
        update("remove-schemas", schema_ids=[1]),
        update("remove-partition-specs", spec_ids=[1]),
        update("set-default-sort-order", sort_order_id=4),
        update("set-snapshot-ref", ref_name="main", type="tag", snapshot_id=head),
        update("set-snapshot-ref", ref_name="main", type="branch", snapshot_id=5),
        update("add-snapshot", snapshot=new),
        update("add-snapshot", snapshot=snapshot | {"manifest-list": f"{first['location']}/../list.avro"}),
        update("set-partition-statistics", partition_statistics=file | {"statistics-path": str(tmp_path / "s")}),
        update("set-properties", updates={"write.metadata.path": str(tmp_path)}),
        update("set-properties", updates={"write.data.path": str(tmp_path)}),
    ]:
        assert commit(server, update("set-properties", updates={"c": "3"}), refused).status == 400, refused
    assert server.request("GET", f"{TABLES}/t").json["metadata"] == table

    table = commit(
        server,
        update("add-spec", spec={"fields": []}),
        update("set-default-spec", spec_id=-1),
        update("remove-partition-specs", spec_ids=[1]),
        update("remove-schemas", schema_ids=[0]),
        update("remove-snapshots", snapshot_ids=[old]),
        update("remove-snapshot-ref", ref_name="work"),
        update("remove-statistics", snapshot_id=head),
        update("remove-partition-statistics", snapshot_id=head),
        update("remove-encryption-key", key_id="k"),
    ).json["metadata"]
    lists = [
        "partition-specs",
        "schemas",
        "snapshots",
        "snapshot-log",
        "refs",
        "statistics",
        "partition-statistics",
        "encryption-keys",
    ]
    assert [len(table.get(name, [])) for name in lists] == [1, 1, 1, 1, 1, 0, 0, 0]
    lakelet.run("INSERT INTO t VALUES (3, 'x')")
    assert ids_of(lakelet) == [1, 2, 3]
    moved = commit(server, update("set-location", location=str(tmp_path / "moved")))
    assert (
        moved.json["metadata-location"].startswith(f"{tmp_path}/moved/")
        if catalog_kind == "sqlite"
        else moved.status == 400
    )


def test_a_transaction_commits_all_its_tables_or_none(server, catalog_kind):
    server.sql("CREATE TABLE t (id INT) USING iceberg; CREATE TABLE u (id INT) USING iceberg")

    def transact(**schema_ids):
        changes = [
            {
                "identifier": {"namespace": ["main"], "name": name},
                "requirements": [{"type": "assert-current-schema-id", "current-schema-id": schema_id}],
                "updates": [update("set-properties", updates={"a": "1"})],
            }
            for name, schema_id in schema_ids.items()
        ]
        status = server.request("POST", "/v1/transactions/commit", {"table-changes": changes}).status
        return status, [
            name for name in "tu" if "a" in server.request("GET", f"{TABLES}/{name}").json["metadata"]["properties"]
        ]

    assert transact(t=0, missing=0) == (404, [])
    if catalog_kind == "sqlite":
        assert [transact(t=0, u=1), transact(t=0, u=0)] == [(409, []), (204, ["t", "u"])]
    else:
        assert [transact(t=0, u=0), transact(t=0)] == [(400, []), (204, ["t"])]


def test_namespaces_and_pages(server):
    catalog = pyiceberg(server)
    for levels in [("a",), ("a", "b"), ("c", "d", "e"), ("é %",)]:
        catalog.create_namespace(levels, {"x": "1", "y": "2"})
    assert (catalog.list_namespaces("a"), catalog.list_namespaces(("c", "d"))) == ([("a", "b")], [("c", "d", "e")])
    summary = catalog.update_namespace_properties(("a", "b"), {"x", "none"}, {"z": "3"})
    assert (summary.updated, summary.removed, summary.missing) == (["z"], ["x"], ["none"])
    assert catalog.load_namespace_properties(("a", "b")) == {"y": "2", "z": "3"}
    pages, token = [], ""
    while token is not None:
        page = server.request("GET", f"/v1/namespaces?pageSize=2&pageToken={token.replace('%', '%25')}").json
        pages.append(page["namespaces"])
        token = page["next-page-token"]
    assert pages == [[["a"], ["c"]], [["main"], ["é %"]]]
    for method, path, body, expected in [
        ("POST", "", {"namespace": ["A"]}, (409, "AlreadyExistsException")),
        ("POST", "", {"namespace": ["x.y"]}, (400, "BadRequestException")),
        ("POST", "", {"namespace": ["x/y"]}, (400, "BadRequestException")),
        ("GET", "?parent=none", None, (404, "NoSuchNamespaceException")),
        ("GET", "?pageSize=0", None, (400, "BadRequestException")),
        ("GET", "/none/tables", None, (404, "NoSuchNamespaceException")),
        ("POST", "/none/tables", {"name": "t", "schema": SCHEMA}, (404, "NoSuchNamespaceException")),
        ("POST", "/a/tables", {"name": "..", "schema": SCHEMA}, (400, "BadRequestException")),
        ("POST", "/a/tables", {"name": "t"}, (400, "BadRequestException")),
        ("POST", "/a/tables", {"name": "t", "schema": SCHEMA, "stage-create": "true"}, (400, "BadRequestException")),
        ("POST", "/a/tables", {"name": "abandoned", "schema": SCHEMA, "stage-create": True}, 200),
        ("POST", "/a/properties", {"removals": ["x"], "updates": {"x": "2"}}, (422, "UnprocessableEntityException")),
        ("GET", "/a/views/v", None, (404, "NoSuchViewException")),
        ("DELETE", "/a", None, (409, "NamespaceNotEmptyException")),
        ("DELETE", "/a%1Fb", None, 204),
        ("HEAD", "/a", None, 204),
        ("DELETE", "/a", None, 204),
        ("GET", "/a", None, (404, "NoSuchNamespaceException")),
    ]:
        assert outcome(server.request(method, "/v1/namespaces" + path, body)) == expected, (method, path)


@pytest.mark.parametrize("table_format", ["delta", "hudi"])
def test_a_published_table_is_read_only(server, lakelet, table_format):
    catalog = pyiceberg(server)
    lakelet.run(f"CREATE TABLE t USING {table_format} AS SELECT 1::BIGINT AS id")
    assert (catalog.list_tables("main"), "publish" in server.request("GET", f"{TABLES}/t").error) == ([], True)
    lakelet.run("CALL publish('t', 'iceberg')")
    assert catalog.list_tables("main") == [("main", "t")]
    assert ids_in(catalog.load_table("main.t")) == ids_of(own_client(server, lakelet)) == [1]
    assert (
        commit(server, update("set-properties", updates={"a": "1"})).status
        == server.request("DELETE", f"{TABLES}/t").status
        == 403
    )


def test_calls_obey_grants_policies_and_locations(server, lakelet, tmp_path):
    lakelet.run("CREATE TABLE t USING iceberg AS SELECT 1::BIGINT AS id; CREATE TABLE secret USING iceberg AS FROM t")
    lakelet.run("CREATE NAMESPACE team")
    ann = server.new_user(
        "ann", "SELECT, INSERT ON t", "CREATE ON NAMESPACE team", f"CREATE ON LOCATION '{tmp_path}/granted'"
    )
    catalog = pyiceberg(ann)
    assert catalog.list_tables("main") == [("main", "t")]
    assert ann.request("GET", f"{TABLES}/secret").error == ann.request("GET", f"{TABLES}/absent").error.replace(
        "absent", "secret"
    )
    table = catalog.load_table("main.t")
    table.append(rows(2))
    own_client(ann, lakelet, "ann").run(
        "INSERT INTO t VALUES (3); CREATE TABLE team.own AS SELECT 1 AS id; DROP TABLE team.own"
    )
    secret = pyiceberg(server).load_table("main.secret")
    for forbidden in [
        lambda: table.refresh().delete("id = 1"),
        lambda: table.update_schema().add_column("v", StringType()).commit(),
        lambda: catalog.drop_table("main.t"),
        lambda: catalog.rename_table("main.t", "team.t"),
        lambda: catalog.create_namespace("mine"),
        lambda: catalog.create_table("main.u", IDS),
        lambda: catalog.create_table("team.u", IDS, properties={"lakelet.view.query": "FROM secret"}),
        lambda: catalog.create_table("team.u", IDS, location=str(tmp_path / "other")),
        lambda: catalog.create_table_transaction("team.u", IDS, location=secret.location() + "/inner"),
        lambda: catalog.register_table("team.u", secret.metadata_location),
    ]:
        with pytest.raises(exceptions.ForbiddenError):
            forbidden()
    over = {"name": "secret", "metadata-location": secret.metadata_location, "overwrite": True}
    assert ann.request("POST", "/v1/namespaces/main/register", over).status == 403
    with catalog.create_table_transaction("team.u", IDS, location=f"file://{tmp_path}/granted/u") as creation:
        creation.append(rows(7))
    assert ann.sql("FROM team.u") == [[7]]
    for nested in ["granted", "granted/u/inner", "granted/u"]:
        with pytest.raises(exceptions.ForbiddenError):
            catalog.create_table("team.v", IDS, location=f"{tmp_path}/{nested}")

    server.sql("CREATE POLICY few ON t FOR ann USING (id > 1)")
    assert ann.request("GET", f"{TABLES}/t").status == commit(ann, update("set-properties", updates={})).status == 403
    refusals = "SELECT count(*) FROM lake_audit() WHERE action = 'rest.load_table' AND outcome = 'refused'"
    assert server.value(refusals) == 1


def test_locations_that_are_chosen_at_once_do_not_nest(server, tmp_path, catalog_kind):
    creations = [
        {"name": f"t{depth}", "schema": SCHEMA, "location": str(tmp_path / "own") + "/in" * depth} for depth in range(8)
    ]
    connections = [server.send("POST", TABLES, creation) for creation in creations]
    assert sorted(connection.getresponse().status for connection in connections) == [200] + [403] * 7

    server.sql("CREATE TABLE a (id INT) USING iceberg; CREATE TABLE b (id INT) USING iceberg")

    def move(**locations):
        changes = [
            {
                "identifier": {"namespace": ["main"], "name": name},
                "requirements": [],
                "updates": [update("set-location", location=str(tmp_path / location))],
            }
            for name, location in locations.items()
        ]
        return server.request("POST", "/v1/transactions/commit", {"table-changes": changes})

    assert "main.a would lie in table main.b" in move(a="moved/a", b="moved").error
    assert move(a="moved/a", b="moved/b").status == (204 if catalog_kind == "sqlite" else 400)


@pytest.mark.parametrize("catalog_kind", ["directory"])
def test_on_s3_a_commit_whose_reply_is_lost_is_never_called_failed(serve, lakelet, minio):
    with faulty_proxy(minio, ICEBERG2.commit_path) as proxy:
        direct = Lakelet(lakelet.binary, minio.fresh_uri(), minio.env)
        server = serve(on=Lakelet(lakelet.binary, direct.lake, proxy.env))
        client = own_client(server, lakelet)
        client.env = minio.env
        proxy.faults = [Fault.LOSE_REPLY, Fault.LOSE_REQUEST, Fault.LOSE_REPLY]
        client.run("CREATE TABLE u AS SELECT 1 AS id; INSERT INTO u VALUES (2); ALTER TABLE u RENAME TO t")
        assert (proxy.faults, ids_of(client), ids_of(direct)) == ([], [1, 2], [1, 2])
        proxy.faults = [Fault.LOSE_REPLY_THEN_DENY]
        assert outcome(commit(server, update("set-properties", updates={"a": "1"}))) == (
            500,
            "CommitStateUnknownException",
        )
        proxy.denies = False
        assert server.request("GET", f"{TABLES}/t").json["metadata"]["properties"]["a"] == "1"


def test_files_outside_a_table_are_neither_read_nor_deleted(server, lakelet, tmp_path):
    outside = tmp_path / "outside.parquet"
    pq.write_table(rows(1), outside)
    table = pyiceberg(server).create_table("main.t", IDS)
    table.add_files([str(outside)])
    assert "outside" in server.fails("FROM t")
    server.attempt("OPTIMIZE t")
    table.refresh().delete()
    server.sql("CALL system.expire_snapshots('t', older_than => TIMESTAMP '2100-01-01'); VACUUM t RETAIN 0 HOURS FORCE")
    server.sql("CALL system.maintain('t')")
    pyiceberg(server).purge_table("main.t")
    assert outside.exists()


def test_oauth(serve):
    server = serve()

    def ask(form, **headers):
        return server.client(None).request("POST", "/v1/oauth/tokens", form, headers)

    basic = "Basic " + base64.b64encode(f"admin:{server.token}".encode()).decode()
    issued = ask("grant_type=client_credentials", Authorization=basic).json["access_token"]
    assert server.client(issued).value("SELECT 1") == 1
    assert ask(f"grant_type=client_credentials&client_secret={server.token}").status == 200
    assert ask("grant_type=client_credentials&client_id=admin&client_secret=no").json["error"] == "invalid_client"
    assert ask("grant_type=password").json["error"] == "unsupported_grant_type"
