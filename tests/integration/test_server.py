"""lakelet serve: its start and end, /api/sql, and its limits."""

import gzip
import http.client
import json
import re
import signal
import socket
import ssl
import subprocess
import time
from urllib.parse import urlsplit

import pyarrow as pa
import pytest

from support.command import Lakelet
from support.faulty_proxy import Fault, faulty_proxy
from support.server import wait_until
from support.table_kinds import DELTA
from tools.process import run_quietly
from tools.toolchain import toolchain

ARROW = "application/vnd.apache.arrow.stream"
ENDLESS = "SELECT count(*) FROM range(1000000000000000) WHERE range % 7 = 9"
ENDLESS_ROWS = "SELECT range, repeat('x', 1000) FROM range(1000000000000000)"


def raw_connection(server):
    return socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=300)


def start_query(server, sql):
    """Gives the connection once the server runs the query."""
    running = server.metric("lakelet_queries")
    connection = server.send("POST", "/api/sql", {"sql": sql})
    wait_until(lambda: server.metric("lakelet_queries") > running)
    return connection


def test_the_first_start_prints_a_token_and_nothing_is_anonymous(serve):
    server = serve(token=None)
    assert server.url.startswith("http://127.0.0.1:")
    assert server.request("GET", "/healthz").json == {"status": "ok"}
    for method, path in [
        ("POST", "/api/sql"),
        ("POST", "/api/tables/main.t/rows"),
        ("GET", "/v1/config"),
        ("GET", "/metrics"),
    ]:
        assert server.request(method, path).status == server.client("wrong").request(method, path).status == 401
    [server.token] = re.findall(r"Admin token.*: (\S+)", server.output)
    server.restart()
    assert "token" not in server.output
    assert server.value("SELECT 42") == 42
    assert server.token not in server.log_file.read_text()


def test_a_start_that_cannot_work_says_why_and_loses_no_token(serve, lakelet, tmp_path):
    server, other = serve(), serve(free=["--port"])
    assert len({urlsplit(url).port for one in (server, other) for url in (one.url, one.flight_url)} - {8182}) == 4

    def refusal(*options, port=0):
        command = [lakelet.binary, "serve", "--lake", tmp_path / "new", "--port", str(port), *map(str, options)]
        process = subprocess.run(command, capture_output=True, text=True, check=False)
        assert process.stdout == ""
        return process.returncode, process.stderr

    status, message = refusal(port=urlsplit(server.url).port)
    assert (status, "in use" in message, "--port" in message) == (1, True, True)
    status, message = refusal("--flight-port", urlsplit(server.flight_url).port)
    assert (status, "in use" in message, "--flight-port" in message) == (1, True, True)
    assert refusal("--tls-cert", "cert.pem")[0] == refusal(port=70000)[0] == refusal("--max-body", "much")[0] == 2
    assert "missing.pem" in refusal("--tls-cert", "missing.pem", "--tls-key", "missing.pem")[1]
    assert "Admin token" in serve(on=Lakelet(lakelet.binary, tmp_path / "new"), token=None).output


def test_answers_in_json_and_arrow(server, lakelet):
    lakelet.run("CREATE TABLE t AS SELECT 1 AS id, 1.50::DECIMAL(9, 2) AS price, ['a\"'] AS tags")
    effect = server.attempt(
        "INSERT INTO t VALUES (?, ?, ?)", [2, {"type": "DECIMAL(9,2)", "value": "0.10"}, ['b\\"\n,', None]]
    ).json
    assert (effect["columns"], effect["rows"], effect["effect"]["rows_inserted"], effect["effect"]["version"]) == (
        [],
        [],
        1,
        1,
    )
    reply = server.attempt("FROM t ORDER BY id")
    assert reply.json == {
        "columns": ["id", "price", "tags"],
        "types": ["INTEGER", "DECIMAL(9,2)", "VARCHAR[]"],
        "rows": [[1, 1.5, ['a"']], [2, 0.1, ['b\\"\n,', None]]],
    }
    assert server.sql("SELECT ?, ?, ?, ?, ?", [None, True, 2**63, 0.5, "'; --"]) == [[None, True, 2**63, 0.5, "'; --"]]
    assert server.sql("BEGIN; DELETE FROM t WHERE id IN $ids; COMMIT; SELECT id FROM t", {"ids": [1, 7]}) == [[2]]
    assert lakelet.value("SELECT id FROM t") == 2

    def arrow(sql):
        reply = server.request("POST", "/api/sql", {"sql": sql}, {"Accept": ARROW})
        assert reply.headers["Content-Type"] == ARROW
        return pa.ipc.open_stream(reply.body).read_all()

    assert arrow("FROM t") == lakelet.arrow("FROM t").cast(arrow("FROM t WHERE false").schema)
    assert json.loads(arrow("DELETE FROM t").schema.metadata[b"effect"])["rows_deleted"] == 1
    many = "SELECT range AS n, repeat('x', 40) AS s FROM range(200000)"
    assert arrow(many)["n"].to_pylist() == [row[0] for row in server.sql(many)] == list(range(200000))


def test_a_failed_statement_is_a_4xx_and_never_looks_like_a_result(server):
    server.sql("CREATE TABLE t (id INT NOT NULL)")
    assert "syntax" in server.fails("SELEC 1")
    assert "missing" in server.fails("FROM missing", 404)
    assert "NULL" in server.fails("INSERT INTO t VALUES (1), (NULL)")
    assert "COMMIT" in server.fails("BEGIN; INSERT INTO t VALUES (1)")
    assert "soon" in server.fails("SELECT error('soon') FROM range(9); INSERT INTO t VALUES (1)")
    assert server.sql("FROM t") == []
    assert server.fails("INSERT INTO t VALUES (1); FROM missing", 404).startswith("Earlier statements have committed")
    assert "Earlier" not in server.fails("BEGIN; INSERT INTO t VALUES (2); FROM missing", 404)
    assert server.sql("FROM t") == [[1]]
    for body in [
        "",
        "[]",
        "{",
        {"sql": 1},
        {"sql": " "},
        {"sql": "SELECT ?", "params": 1},
        {"sql": "SELECT ?"},
        b'{"sql": "\xff"}',
    ]:
        assert server.request("POST", "/api/sql", body).status == 400
    assert (server.request("GET", "/api/sql").status, server.request("GET", "/api/nothing/here").status) == (405, 404)

    late = "SELECT CASE WHEN range < 300000 THEN repeat('x', 60) ELSE error('late') END FROM range(400000)"
    for headers in [{"Accept": ARROW}, {}]:
        with pytest.raises(http.client.IncompleteRead) as cut:
            server.request("POST", "/api/sql", {"sql": late}, headers)
    assert b"late" in cut.value.partial[-200:]
    wait_until(lambda: [line["event"] for line in server.log()].count("answer_cut") == 2)


def test_limits_of_size_nesting_and_memory(serve):
    server = serve("--max-body", "1MB", "--memory-limit", "64MB")
    large = json.dumps({"sql": "SELECT 1" + " " * 5_000_000}).encode()
    zipped = {"Content-Encoding": "gzip"}
    for body, headers in [(large, {}), (iter([large]), {}), (gzip.compress(large), zipped)]:
        reply = server.request("POST", "/api/sql", body, headers)
        assert (reply.status, "1000000 bytes" in reply.error) == (413, True)
    assert server.request("POST", "/api/sql", gzip.compress(b'{"sql": "SELECT 1"}'), zipped).status == 200
    assert server.client(None).request("POST", "/v1/oauth/tokens", "x" * 100_000).status == 413
    assert "nested" in server.request("POST", "/api/sql", '{"sql": "SELECT ?", "params": ' + "[" * 100_000).error
    for start, end in [("(", ")"), ("[", "]"), ("(SELECT ", ")"), ("1 + ", ""), ("NOT ", "")]:
        server.fails("SELECT " + start * 50_000 + "1" + end * 50_000)
    assert "memory" in server.fails("SELECT len(list(range)) FROM range(100000000)", 424).lower()
    assert server.value("SELECT 1") == 1


def test_a_query_ends_at_its_time_limit(serve):
    server = serve("--query-timeout", "200ms")
    assert "time limit of 0.2 s" in server.fails(ENDLESS, 408)


def test_a_commit_that_outlasts_the_time_limit_is_not_called_a_failure(serve, lakelet_binary, minio):
    with faulty_proxy(minio, DELTA.commit_path) as proxy:
        lakelet = Lakelet(lakelet_binary, minio.fresh_uri(), proxy.env)
        lakelet.run("CREATE TABLE t (id INT)")
        server = serve("--query-timeout", "1s", on=lakelet)
        proxy.faults, proxy.before_losing = [Fault.LOSE_REPLY], lambda: time.sleep(1.2)
        status = server.attempt("INSERT INTO t VALUES (1)").status
        assert (status, lakelet.value("SELECT count(*) FROM t")) in [(200, 1), (408, 0)]


def test_large_bodies_crowd_out_only_large_ones(serve):
    server = serve("--max-body", "100kB", "--client-timeout", "1h")
    large = json.dumps({"sql": ENDLESS_ROWS}).ljust(100_000)
    connections = [server.send("POST", "/api/sql", large) for _ in range(16)]
    unread = [connection.getresponse() for connection in connections]
    assert {response.status for response in unread} == {200}
    assert server.request("POST", "/api/sql", large).status == 429
    assert server.value("SELECT 1") == 1


def test_busy_connections_are_not_closed_for_new_ones(serve):
    server = serve("--max-connections", "2", "--client-timeout", "1h")
    connections = [server.send("POST", "/api/sql", {"sql": ENDLESS_ROWS}) for _ in range(2)]
    unread = [connection.getresponse() for connection in connections]
    with raw_connection(server) as client:
        assert client.makefile("rb").read().startswith(b"HTTP/1.1 503 ")
    assert all(len(response.read(20_000_000)) == 20_000_000 for response in unread)


def test_a_query_takes_a_turn_until_its_client_goes_or_stops_reading(serve):
    server = serve("--max-queries", "1", "--threads", "1", "--client-timeout", "1h")
    connection = start_query(server, ENDLESS)
    assert "1 concurrent queries" in server.fails("SELECT 1", 429)
    connection.close()
    wait_until(lambda: server.metric("lakelet_queries") == 0)

    connection = start_query(server, ENDLESS_ROWS)
    wait_until(lambda: server.attempt("SELECT 1").status == 200)
    connection.close()
    wait_until(lambda: server.metric("lakelet_queries") == 0)


def test_stalled_clients_are_dropped_and_give_way(serve):
    server = serve("--client-timeout", "1s")
    head = f"POST /api/sql HTTP/1.1\r\nAuthorization: Bearer {server.token}\r\nContent-Length: 9\r\n\r\n"
    for sent, status in [(head[:40], b" 408 "), (head + "{", b" 408 "), ("nonsense\r\n\r\n", b" 400 ")]:
        with raw_connection(server) as client:
            client.sendall(sent.encode())
            assert status in client.makefile("rb").read()[:13]
    connection = server.send("POST", "/api/sql", {"sql": ENDLESS_ROWS})
    assert connection.getresponse().status == 200
    wait_until(lambda: server.metric("lakelet_queries") == 0)

    server = serve("--max-connections", "4", "--client-timeout", "1h")
    stalled = [raw_connection(server) for _ in range(20)]
    for client in stalled[-3:]:
        client.sendall(b"GET /healthz HT")
    assert server.value("SELECT 1") == 1
    assert stalled[0].recv(1) == b""


def test_one_connection_carries_many_requests(server):
    connection = server.connect()
    for sql, status in [("SELECT 1", 200), ("SELEC", 400), ("FROM range(900000)", 200), ("SELECT 2", 200)]:
        response = server.send("POST", "/api/sql", {"sql": sql}, connection=connection).getresponse()
        assert (response.status, response.will_close, response.read()[-1:]) == (status, False, b"}")
    for head in [b"GET /healthz HTTP/1.0\r\nConnection: Keep-Alive", b"GET /healthz HTTP/1.1\r\nconnection: Close"]:
        with raw_connection(server) as client:
            client.sendall(head + b"\r\n\r\n")
            assert client.makefile("rb").read().endswith(b'"ok"}')


def test_tls(serve, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    openssl = [toolchain().prefix / "bin/openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
    run_quietly([*openssl, "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate])
    server = serve("--tls-cert", certificate, "--tls-key", key, tls=ssl.create_default_context(cafile=certificate))
    assert server.url.startswith("https://")
    assert len(server.sql("SELECT repeat('x', 60) FROM range(100000) -- " + "y" * 100_000)) == 100000
    with raw_connection(server) as plain:
        plain.sendall(b"GET /healthz HTTP/1.1\r\n\r\n")
        with pytest.raises(ConnectionError):
            http.client.HTTPResponse(plain).begin()


def test_a_signal_cancels_what_does_not_finish_and_the_log_tells(serve):
    server = serve("--shutdown-timeout", "100ms")
    server.fails("SELECT 'private' +")
    assert server.metric('lakelet_http_requests_total{route="/api/sql",status="400"}') == 1
    idle, running = raw_connection(server), start_query(server, ENDLESS)
    assert server.stop(signal.SIGINT) == 0
    assert idle.recv(1) == b""
    running.close()
    log = server.log()
    assert [line["event"] for line in log if line["event"] != "request"] == ["started", "stopping", "stopped"]
    assert [(line["user"], line["status"]) for line in log if line["event"] == "request"] == [
        ("admin", 400),
        ("admin", 429),
    ]
    assert "private" not in str(log)


def test_maintains_tables_in_the_background(serve, lakelet):
    lakelet.run("CREATE TABLE t (id INT);" + "INSERT INTO t VALUES (1);" * 6)
    server = serve("--maintenance-interval", "50ms")
    wait_until(lambda: any(line["event"] == "maintenance" for line in server.log()))
    assert server.sql("SELECT row_count FROM lake_files('t')") == [[6]]


def test_refreshes_views_in_the_background(serve):
    server = serve("--refresh-interval", "50ms")
    server.sql("CREATE TABLE t (id INT); CREATE MATERIALIZED VIEW v AS SELECT count(*) AS n FROM t")
    assert server.post_rows("main.t", [{"id": 1}, {"id": 2}]).status == 200
    wait_until(lambda: any(line["event"] == "view_refresh" for line in server.log()))
    wait_until(lambda: server.sql("FROM v") == [[2]])
    assert server.stop() == 0


def test_a_read_only_server_writes_nothing(serve, lakelet):
    lakelet.run("CREATE TABLE t USING iceberg AS SELECT 1 AS id")
    server = serve("--read-only")
    assert server.attempt("DELETE FROM t").status == server.post_rows("main.t", [{"id": 2}], key="k").status == 400
    assert server.request("DELETE", "/v1/namespaces/main/tables/t").status == 403
    assert server.sql("FROM t") == [[1]]
