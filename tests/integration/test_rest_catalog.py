"""The REST catalog, against Iceberg's own server. A proxy in front plays what that server lacks, and the faults."""

import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from urllib.parse import parse_qsl

import pyarrow as pa
import pytest
from pyiceberg.catalog.rest import RestCatalog

from support.command import Lakelet
from support.http_server import Request, Response, forward, http_server, is_signed
from support.rest_server import running_rest_server
from tools.process import free_port, run_quietly
from tools.toolchain import toolchain

CREATE = "CREATE TABLE t USING iceberg AS SELECT 1 AS id;"
IDS = "SELECT list(id ORDER BY id) FROM t"


def error(status, message="The test says so", **headers):
    return Response(status, {"error": {"message": message, "type": "TestException", "code": status}}, headers)


def is_commit(request):
    return request.method == "POST" and (b'"requirements"' in request.body)


@pytest.fixture(scope="module")
def server():
    with running_rest_server() as running:
        yield running


@pytest.fixture
def proxy(server, tmp_path):
    """In front of an empty catalog. A test replaces `answer`, and may call `relay`."""
    with http_server(None) as front:
        front.upstream = server.uri(tmp_path / "warehouse")
        front.answer = front.relay = lambda request: forward(request, front.upstream)
        yield front


@pytest.fixture
def connect(lakelet_binary, tmp_path):
    def connected(uri, env=None, **options):
        flags = [part for name, value in options.items() for part in ("--catalog-option", f"{name}={value}")]
        return Lakelet(lakelet_binary, tmp_path / "lake", env, options=["--catalog", uri, *flags])

    return connected


@pytest.fixture
def lakelet(connect, proxy):
    return connect(proxy.url)


@pytest.fixture
def pyiceberg(proxy):
    return RestCatalog("test", uri=proxy.upstream)


def ids_in(table, **scan):
    return sorted(table.scan(**scan).to_arrow()["id"].to_pylist())


def on_commits(proxy, *answers):
    """The next commits get these answers in turn, each a function of the request."""
    waiting = list(answers)
    proxy.answer = lambda request: (waiting.pop(0) if waiting and is_commit(request) else proxy.relay)(request)
    return waiting


@pytest.mark.parametrize("version", [2, 3])
def test_every_kind_of_change_reaches_the_server(lakelet, pyiceberg, tmp_path, version):
    lakelet.run(f"""
        CREATE TABLE t USING iceberg PARTITIONED BY (bucket(2, id))
          TBLPROPERTIES ('format-version' = '{version}', 'a' = '1') AS SELECT range AS id, 'x' AS v FROM range(4);
        ALTER TABLE t CREATE TAG first;
        ALTER TABLE t CREATE BRANCH audit;
        ALTER TABLE t CREATE BRANCH gone;
        ALTER TABLE t DROP BRANCH gone;
        ALTER TABLE t ADD COLUMN n INT;
        ALTER TABLE t ADD COLUMN dropped INT;
        ALTER TABLE t DROP COLUMN dropped;
        ALTER TABLE t ADD PARTITION FIELD v;
        ALTER TABLE t WRITE ORDERED BY n;
        INSERT INTO t VALUES (4, 'y', 1);
        ALTER TABLE t DROP PARTITION FIELD v;
        DELETE FROM t WHERE id = 0;
        INSERT INTO t.branch_audit (id) VALUES (9);
        ALTER TABLE t UNSET TBLPROPERTIES ('a');
        ALTER TABLE t SET TBLPROPERTIES ('b' = '2');
        VACUUM t RETAIN 0 HOURS FORCE;
    """)
    table = pyiceberg.load_table("main.t")
    assert Path(table.location()) == tmp_path / "warehouse/main/t"
    assert table.format_version == version
    assert ids_in(table) == lakelet.value(IDS) == [1, 2, 3, 4]
    assert ids_in(table, row_filter="v = 'y'") == [4]
    assert ids_in(table, snapshot_id=table.refs()["audit"].snapshot_id) == [0, 1, 2, 3, 9]
    assert set(table.refs()) == {"main", "first", "audit"}
    assert len(table.snapshots()) == 3
    assert table.schema().column_names == ["id", "v", "n"]
    assert [field.source_id for field in table.sort_order().fields] == [3]
    assert (table.properties.get("a"), table.properties["b"]) == (None, "2")


def test_takes_turns_with_pyiceberg(lakelet, pyiceberg):
    pyiceberg.create_namespace("main")
    rows = pa.table({"id": [1]})
    pyiceberg.create_table("main.t", rows.schema).append(rows)
    lakelet.run("INSERT INTO T VALUES (2)")
    pyiceberg.load_table("main.t").append(pa.table({"id": [3]}))
    lakelet.run("UPDATE t SET id = 4 WHERE id = 1")
    table = pyiceberg.load_table("main.t")
    assert ids_in(table) == [2, 3, 4]
    assert "catalog" in lakelet.fails(f"DELETE FROM iceberg.`{table.metadata_location}`")
    lakelet.run("ALTER TABLE t SET TBLPROPERTIES ('format-version' = '3'); INSERT INTO t VALUES (5); DROP TABLE t")
    assert Path(table.metadata_location).exists(), "Lakelet did not create the table, so it does not purge it"


def test_takes_turns_with_spark(connect, proxy, spark):
    spark.conf.set("spark.sql.catalog.rest", "org.apache.iceberg.spark.SparkCatalog")
    spark.conf.set("spark.sql.catalog.rest.type", "rest")
    spark.conf.set("spark.sql.catalog.rest.uri", proxy.upstream)
    spark.conf.set("spark.sql.catalog.rest.cache-enabled", "false")
    lakelet = connect(proxy.upstream)
    lakelet.run(
        "CREATE TABLE t USING iceberg TBLPROPERTIES ('format-version' = '3') AS SELECT range AS id FROM range(3)"
    )
    spark.sql("INSERT INTO rest.main.t VALUES (3)")
    lakelet.run("ALTER TABLE t SET TBLPROPERTIES ('write_mode' = 'merge_on_read'); DELETE FROM t WHERE id = 1")
    assert sorted(row.id for row in spark.sql("SELECT id FROM rest.main.t").collect()) == [0, 2, 3]


def test_is_attached_and_takes_over_a_directorys_table(lakelet_binary, proxy, pyiceberg, tmp_path):
    lakelet = Lakelet(lakelet_binary, tmp_path / "lake")
    attach = f"ATTACH '{proxy.url}' AS remote (token 'hush');"
    lakelet.run(f"{attach} {CREATE} CREATE TABLE remote.main.u USING iceberg LOCATION '{lakelet.location('t')}'")
    lakelet.run(f"{attach} INSERT INTO remote.main.u VALUES (2)")
    lakelet.fails("INSERT INTO t VALUES (3)")
    assert ids_in(pyiceberg.load_table("main.u")) == [1, 2]
    assert {request.headers["authorization"] for request in proxy.requests} == {"Bearer hush"}


def test_trimmed_snapshots_leave_the_server_and_stay_readable(lakelet, pyiceberg):
    lakelet.run("CREATE TABLE t USING iceberg TBLPROPERTIES ('lakelet.listed-snapshots' = '4') AS SELECT 0 AS id")
    first = pyiceberg.load_table("main.t").current_snapshot().snapshot_id
    lakelet.run("".join(f"INSERT INTO t VALUES ({n});" for n in range(1, 10)))
    assert len(pyiceberg.load_table("main.t").snapshots()) <= 5
    assert lakelet.value(f"{IDS} VERSION AS OF {first}") == [0]
    assert lakelet.value(f"ALTER TABLE t CREATE TAG old AS OF VERSION {first}; {IDS} VERSION AS OF 'old'") == [0]


def test_a_failed_create_leaves_no_table(lakelet, pyiceberg):
    lakelet.fails("CREATE TABLE t USING iceberg AS SELECT error('no')::INT AS id")
    assert "only Iceberg" in lakelet.fails("CREATE TABLE t (id INT) USING delta")
    assert pyiceberg.list_tables("main") == []


def test_a_new_table_keeps_out_of_a_renamed_ones_folder(lakelet):
    lakelet.run(f"{CREATE} ALTER TABLE t RENAME TO u; {CREATE} VACUUM t RETAIN 0 HOURS FORCE; DROP TABLE t")
    assert lakelet.value("SELECT id FROM u") == 1


def test_a_transaction_is_one_request_and_all_or_nothing(lakelet, proxy, connect):
    lakelet.run(f"{CREATE} CREATE TABLE u USING iceberg AS FROM t")
    transfer = "BEGIN; UPDATE t SET id = id - 1; UPDATE u SET id = id + 1; COMMIT;"
    proxy.requests.clear()
    lakelet.run(transfer * 2)
    assert [request.path for request in proxy.requests if is_commit(request)] == ["/v1/transactions/commit"] * 2

    def after_a_rival(request):
        connect(proxy.upstream).run("UPDATE u SET id = 10")
        return proxy.relay(request)

    on_commits(proxy, after_a_rival)
    lakelet.fails(transfer, status=3)
    assert lakelet.rows("SELECT t.id AS t, u.id AS u FROM t, u") == [{"t": -1, "u": 10}]


def test_racing_writers_lose_no_row(connect, proxy):
    lakelet = connect(proxy.upstream)
    lakelet.run(CREATE)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lakelet.run, ["INSERT INTO t VALUES (0); UPDATE t SET id = id + 1 WHERE id > 0;" * 2] * 3))
    assert lakelet.value(IDS) == [0] * 6 + [7]


def test_a_commit_lands_once_whatever_becomes_of_its_answer(lakelet, proxy):
    def landed(answer):
        return lambda request: proxy.relay(request) and answer

    faults = [
        [landed(None)],  # libcurl sends it again, and hears 409
        [landed(error(502))],
        [landed(error(503, **{"Retry-After": "0"}))],
        [landed(Response(200, b"<html>"))],
        [lambda _: None, lambda _: None],
        [lambda _: error(500)],
        [lambda _: error(429, **{"Retry-After": "Thu, 01 Jan 1970 00:00:00 GMT"}), lambda _: error(429)],
    ]
    on_commits(proxy, landed(error(504)))
    lakelet.run(CREATE)
    for number, answers in enumerate(faults, start=2):
        waiting = on_commits(proxy, *answers)
        lakelet.run(f"INSERT INTO t VALUES ({number})")
        assert not waiting
    assert lakelet.value(IDS) == list(range(1, len(faults) + 2))


def test_an_unknown_outcome_keeps_the_files(lakelet, proxy, connect):
    lakelet.run(CREATE)

    def land_then_deny(request):
        proxy.relay(request)
        proxy.answer = lambda _: error(403)
        return error(500)

    on_commits(proxy, land_then_deny)
    assert "may or may not" in lakelet.fails("INSERT INTO t VALUES (2)", status=4)
    assert connect(proxy.upstream).value(IDS) == [1, 2]


@pytest.mark.parametrize("status", [400, 401, 403])
def test_a_refused_commit_changes_nothing_and_shows_no_secret(connect, proxy, tmp_path, status):
    lakelet = connect(proxy.url, {"LAKELET_CATALOG_TOKEN": "hush-hush"})
    lakelet.run(CREATE)
    files = set(tmp_path.rglob("*.*"))
    on_commits(proxy, lambda request: error(status, request.headers["authorization"]))
    message = lakelet.fails("INSERT INTO t VALUES (2)")
    assert all(part in message for part in (proxy.url, "main.t", f"HTTP {status}", "Bearer ***"))
    assert set(tmp_path.rglob("*.*")) == files


def test_an_attached_catalog_gets_no_secret_from_the_environment(lakelet_binary, tmp_path, proxy):
    tokens = []
    proxy.answer = lambda request: tokens.append(request.headers.get("authorization")) or proxy.relay(request)
    lakelet = Lakelet(lakelet_binary, tmp_path / "lake", {"LAKELET_CATALOG_TOKEN": "hush-hush"})
    script = (
        f"ATTACH '{proxy.url}' AS other; CREATE TABLE other.plain AS SELECT 1; SELECT count(*) FROM other.plain.files"
    )
    assert lakelet.value(script) == 1
    assert set(tokens) == {None}


def test_a_catalog_that_cannot_be_used_is_named(connect, proxy):
    down = f"http://127.0.0.1:{free_port()}"
    message = connect(f"{down}?token=hush").fails("SHOW TABLES")
    assert f"{down} does not answer" in message
    assert "hush" not in message + connect(down.replace("//", "//me:hush@")).fails("SHOW TABLES")
    assert "forbids" in connect(proxy.url, {"LAKELET_CATALOG_TOKEN": "a\r\nb: c"}).fails("SHOW TABLES")
    for body in (b"<html>", b'{"a":' + b"[" * 100_000 + b"]" * 100_000 + b"}"):
        proxy.answer = lambda _, body=body: Response(200, body)
        assert "does not follow its protocol" in connect(proxy.url).fails("SHOW TABLES")
    with http_server(proxy.relay) as other:
        proxy.answer = lambda request: Response(307, headers={"Location": other.url + request.target})
        assert "redirects" in connect(proxy.url, token="hush").fails("SHOW TABLES")
        assert not other.requests


def test_reads_are_tried_again(lakelet, proxy):
    lakelet.run(CREATE)
    faults = [None, error(500), error(503)]
    proxy.answer = lambda request: faults.pop() if faults and "/tables/" in request.path else proxy.relay(request)
    assert lakelet.value(IDS) == [1]
    assert not faults


def test_oauth2_tokens_are_fetched_reused_and_renewed(connect, proxy):
    forms, life, valid = [], [3600], set()

    def answer(request):
        if request.path == "/login":
            forms.append(dict(parse_qsl(request.body.decode())))
            if forms[-1]["client_secret"] != "s&cr:t":
                return Response(401, {"error": "invalid_client", "error_description": forms[-1]["client_secret"]})
            valid.add(f"Bearer token-{len(forms)}")
            return Response(200, {"access_token": f"token-{len(forms)}", "token_type": "bearer", "expires_in": life[0]})
        if is_commit(request) and len(forms) == 1:
            valid.clear()
        return proxy.relay(request) if request.headers.get("authorization") in valid else error(419)

    proxy.answer = answer
    options = {"oauth2-server-uri": f"{proxy.url}/login", "scope": "a b"}
    lakelet = connect(proxy.url, {"LAKELET_CATALOG_CREDENTIAL": "me:s&cr:t"}, **options)
    lakelet.run(f"{CREATE} INSERT INTO t VALUES (2)")
    assert (
        forms
        == [{"grant_type": "client_credentials", "client_id": "me", "client_secret": "s&cr:t", "scope": "a b"}] * 2
    )
    assert proxy.connections == 1
    life[0] = 0
    assert lakelet.value(IDS) == [1, 2]
    assert len(forms) > 3
    message = connect(proxy.url, credential="me:wrong", **options).fails("SHOW TABLES")
    assert "invalid_client" in message
    assert "wrong" not in message


def test_config_prefix_paging_nesting_and_signatures(connect, proxy):
    prefix = "catalogs/arn%3Aaws%3A1"

    def answer(request):
        if not is_signed(request, "s3tables", "eu-west-1", "key", "secret"):
            return error(403)
        assert (request.headers["original-authorization"], request.headers["x-amz-security-token"]) == ("Bearer b", "t")
        if request.path == "/v1/config":
            assert request.query == {"warehouse": "my house/1"}
            defaults = {"rest-page-size": "1", "header.x-kept": "server", "view-endpoints-supported": "true"}
            return Response(200, {"defaults": defaults, "overrides": {"prefix": prefix, "header.x-lost": "server"}})
        assert (request.headers["x-kept"], request.headers["x-lost"]) == ("two  spaces", "server")
        assert request.path.startswith(f"/v1/{prefix}/")
        # Iceberg's server parts namespaces with an encoded dot, and this one with the default.
        target = request.target.replace(f"/{prefix}", "").replace("%1F", "%2E")
        return proxy.relay(replace(request, target=target))

    proxy.answer = answer
    env = {"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_SESSION_TOKEN": "t"}
    options = {"rest.signing-name": "s3tables", "rest.signing-region": "eu-west-1", "token": "b"}
    options |= {"header.x-kept": "two  spaces", "header.x-lost": "client"}
    lakelet = connect(f"{proxy.url}/?rest.sigv4-enabled=true&warehouse=my%20house/1", env, **options)
    names = ["a b", "c%d+e", "é?#"]
    lakelet.run('CREATE SCHEMA "Top"; CREATE SCHEMA "top.Sub é"; CREATE SCHEMA other;')
    lakelet.run("".join(f'CREATE TABLE "top.sub é"."{name}" USING iceberg AS SELECT 1 AS id;' for name in names))
    assert [row["name"] for row in lakelet.rows('SHOW TABLES IN "Top.Sub é"')] == names
    assert [row["name"] for row in lakelet.rows("SHOW NAMESPACES")] == ["Top", "Top.Sub é", "main", "other"]
    assert lakelet.value('SELECT id FROM "TOP.SUB é"."C%D+E"') == 1
    assert any(request.query.get("pageToken") == "2" for request in proxy.requests)


def test_what_a_server_does_not_offer_is_refused(lakelet, proxy):
    lakelet.run(f"{CREATE} CREATE TABLE u USING iceberg AS FROM t")
    config = proxy.relay(Request("GET", "/v1/config", {}, b"")).json
    config["endpoints"] = [each for each in config["endpoints"] if "/views" not in each and "/transactions" not in each]
    proxy.answer = lambda request: Response(200, config) if request.path == "/v1/config" else proxy.relay(request)
    assert "does not offer" in lakelet.fails("CREATE VIEW v AS SELECT 1")
    lakelet.fails("BEGIN; DELETE FROM t; DELETE FROM u; COMMIT")
    assert lakelet.value(IDS) == [1]


def test_a_view_of_another_dialect_is_listed_and_refused(lakelet, proxy):
    lakelet.run("CREATE VIEW mine (n) AS SELECT 1")
    body = next(request for request in proxy.requests if request.method == "POST" and request.path.endswith("/views"))
    text = body.body.replace(b'"name":"mine"', b'"name":"them"').replace(b'"dialect":"lakelet"', b'"dialect":"flink12"')
    assert proxy.relay(replace(body, body=text)).status == 200
    assert [row["name"] for row in lakelet.rows("SHOW VIEWS")] == ["mine", "them"]
    assert lakelet.rows("FROM mine") == [{"n": 1}]
    assert "flink12" in lakelet.fails("FROM them")
    lakelet.run("DROP VIEW them")


@pytest.mark.parametrize("field", ["config", "storage-credentials"])
def test_vended_credentials_reach_the_bucket(connect, proxy, server, minio, field):
    proxy.upstream = server.uri(minio.fresh_uri())
    good = {
        "s3.access-key-id": minio.env["AWS_ACCESS_KEY_ID"],
        "s3.secret-access-key": minio.env["AWS_SECRET_ACCESS_KEY"],
    }
    bad = {**good, "s3.secret-access-key": "wrong"}
    where = {"s3.endpoint": minio.endpoint, "s3.path-style-access": "true", "client.region": "us-east-1"}

    def answer(request):
        response = proxy.relay(request)
        if response.status != 200 or is_commit(request) or b'"table-uuid"' not in response.body:
            return response
        assert request.headers["x-iceberg-access-delegation"] == "vended-credentials"
        table = response.json
        if field == "config":
            return Response(200, {**table, "config": where | good})
        vended = [{"prefix": "s3", "config": bad}, {"prefix": table["metadata"]["location"], "config": good}]
        return Response(200, {**table, "config": where | bad, field: vended})

    proxy.answer = answer
    lakelet = connect(proxy.url, {**minio.env, "AWS_SECRET_ACCESS_KEY": "wrong"})
    lakelet.run(f"{CREATE} INSERT INTO t VALUES (2)")
    assert lakelet.value(IDS) == [1, 2]
    assert "denied" in lakelet.fails(f"{IDS}; COPY (SELECT 1) TO '{minio.fresh_uri()}/other.csv'")


def test_vended_credentials_are_renewed_within_a_transaction(connect, proxy, server, minio):
    """Only a renewal brings the right secret. The transaction loads its table once, and waits for the view."""
    proxy.upstream = server.uri(minio.fresh_uri())
    connect(proxy.upstream, minio.env).run(f"{CREATE} CREATE VIEW slow AS SELECT 1")

    def answer(request):
        response = proxy.relay(request)
        deadline = time.monotonic() + 30
        while request.path.endswith("/views/slow") and time.monotonic() < deadline:
            if sum("snapshots" in each.query for each in proxy.requests) >= 2:
                break
            time.sleep(0.05)
        if not request.path.endswith("/tables/t"):
            return response
        config = {
            "s3.access-key-id": minio.env["AWS_ACCESS_KEY_ID"],
            "s3.secret-access-key": minio.env["AWS_SECRET_ACCESS_KEY"] if "snapshots" in request.query else "expired",
            "s3.session-token-expires-at-ms": str(int(time.time() * 1000)),
        }
        return Response(200, {**response.json, "config": config})

    proxy.answer = answer
    assert connect(proxy.url, minio.env).rows("BEGIN; DESCRIBE t; FROM slow; FROM t; COMMIT")[-1] == {"id": 1}


def test_tls_is_verified(connect, proxy, tmp_path):
    openssl = [toolchain().prefix / "bin/openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test"]
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    run_quietly([*openssl, "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate])
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with http_server(proxy.relay, context) as secure:
        assert "not trusted" in connect(secure.url, token="hush").fails("SHOW TABLES")
        assert not secure.requests
        assert connect(secure.url, **{"ssl.cabundle": certificate}).value(CREATE + IDS) == [1]


def test_table_is_registered_only_once(lakelet, tmp_path):
    lakelet.run(f"{CREATE} INSERT INTO t VALUES (2); INSERT INTO t VALUES (3); CREATE SCHEMA other")
    first, *_, newest = sorted(tmp_path.rglob("*.metadata.json"))
    attach = f"ATTACH 'sqlite:{tmp_path}/second.db' AS second;"
    for name in ("other.u", "second.main.u"):
        assert "is main.t already" in lakelet.fails(f"{attach} CALL register_table('{name}', '{newest}')")
    alone = Lakelet(lakelet.binary, lakelet.lake)
    assert "has committed" in alone.fails(f"{attach} CALL register_table('second.main.u', '{first}')")


def test_face_goes_with_a_purged_table(lakelet):
    location = lakelet.value(f"{CREATE} CALL publish('t', 'delta')")
    lakelet.run("INSERT INTO t VALUES (2); CALL publish('t', 'delta')")
    assert lakelet.value(f"SELECT list(id ORDER BY id) FROM delta.`{location}`") == [1, 2]
    lakelet.run("DROP TABLE t")
    assert "There is no table" in lakelet.fails(f"FROM lake_scan('{location}')")
