"""POST /api/tables/NAMESPACE.TABLE/rows"""

import gzip
import http.client
import itertools
import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

from support.command import Lakelet
from support.faulty_proxy import Fault, faulty_proxy
from support.server import wait_until
from support.table_kinds import DELTA, every_format, every_kind

PATH = "/api/tables/main.t/rows"


def post_at_once(server, bodies, headers=None):
    """The statuses. All the requests are sent before any response is read."""
    connections = [server.send("POST", PATH, body, headers) for body in bodies]
    return [connection.getresponse().status for connection in connections]


@every_kind
def test_appends_and_upserts(server, lakelet, kind):
    server.sql(f"CREATE TABLE t (id BIGINT PRIMARY KEY, v VARCHAR, n INT) {kind.clauses()}")
    reply = server.post_rows("main.t", [{"id": 1, "v": "a", "n": 1}, {"ID": 2, "v": "b"}], "append", key="first").json
    assert reply == {"rows": 2, "version": lakelet.rows("FROM lake_history('t')")[0]["version"], "repeated": False}
    assert server.post_rows("t", [{"id": 1, "v": "c"}, {"id": 3, "v": "d"}, {"id": 3, "v": "e"}]).status == 200
    assert server.post_rows("main.t", [{"id": 2, "n": 5}], "upsert").status == 200
    assert server.post_rows("main.t", [{"id": 4}, {"id": 2}], "append").status == 400
    server.sql("OPTIMIZE t; VACUUM t RETAIN 0 HOURS FORCE")
    server.restart()
    reply = server.post_rows("main.t", [{"id": 1, "v": "a", "n": 1}, {"ID": 2, "v": "b"}], "append", key="first").json
    assert reply == {"rows": 2, "version": None, "repeated": True}
    assert [list(row.values()) for row in lakelet.rows("FROM t ORDER BY id")] == [
        [1, "c", None],
        [2, None, 5],
        [3, "e", None],
    ]


def test_values_take_their_columns_types(server):
    server.sql("""CREATE TABLE t (id BIGINT NOT NULL, d DECIMAL(30, 10), f DOUBLE, b BOOLEAN, ts TIMESTAMPTZ,
        s VARCHAR DEFAULT 'none', l INT[], m MAP(INT, VARCHAR[]), o STRUCT(a INT, z STRUCT(y DATE)), v VARIANT,
        twice BIGINT GENERATED ALWAYS AS (id * 2))""")
    lines = (
        '\ufeff{"id": 4611686018427387903, "d": 12345678901234567890.0123456789, "f": NaN, "b": true, "s": {"k": [1]},'
        ' "ts": "2026-01-01T01:00:00+01:00", "l": [1, null], "m": {"7": ["é\\n"]},'
        ' "o": {"z": {"y": "2026-02-03"}}, "v": {"a": "1"}}\r\n'
        '\n{"id": "2", "s": null, "l": [], "o": null, "v": "text"}\n{"id": 3.0, "f": -Infinity}'
    )
    assert server.post_rows("main.t", lines).json["rows"] == 3
    assert server.sql("SELECT * REPLACE (d::VARCHAR AS d) FROM t ORDER BY id") == [
        [2, None, None, None, None, None, [], None, None, "text", 4],
        [3, None, "-Infinity", None, None, "none", None, None, None, None, 6],
        [2**62 - 1, "12345678901234567890.0123456789", "NaN", True, "2026-01-01 00:00:00+00", '{"k":[1]}', [1, None],
         {"7": ["é\n"]}, {"a": None, "z": {"y": "2026-02-03"}}, {"a": "1"}, 2**63 - 2],
    ]  # fmt: skip
    long = [{"id": number, "l": list(range(number % 5))} for number in range(10, 5010)]
    assert server.post_rows("main.t", long).status == 200
    assert server.sql("SELECT id, l FROM t WHERE id BETWEEN 10 AND 9999 ORDER BY id") == [
        list(row.values()) for row in long
    ]

    for line, complaint in [
        ('{"id": 1.5}', '"id" is BIGINT, and cannot hold 1.5'),
        ('{"id": " +1_0.5"}', "cannot hold"),
        ('{"id": 1, "f": 1e400}', '"f" is DOUBLE'),
        ('{"id": 99999999999999999999}', "cannot hold"),
        ('{"id": 1, "id": 2}', "twice"),
        ('{"id": 1, "other": 2}', '"other" is not in the table'),
        ('{"id": 1, "o": {"z": {"y": "soon"}}}', '"o.z.y" is DATE'),
        ('{"id": 1, "o": {"b": 1}}', '"o.b" is not in the table'),
        ('{"id": 1, "l": {}}', "cannot hold {}"),
        ('{"id": 1, "m": {"1": [], "01": []}}', "a key twice"),
        ('{"id": 1, "m": {"one": []}}', "cannot hold"),
        ("{}", "NOT NULL"),
        ("[1]", "JSON object"),
        ('{"id": 1', "JSON object"),
    ]:
        reply = server.post_rows("main.t", '{"id": 9}\n' * 3000 + line)
        assert (reply.status, reply.error.startswith("Line 3001: "), complaint in reply.error) == (400, True, True), (
            reply.error
        )
    assert "nested" in server.post_rows("main.t", '{"v": ' + "[" * 100_000).error
    assert server.post_rows("main.t", "").json["rows"] == 0
    assert server.value("SELECT count(*) FROM t") == 5003
    assert (
        server.post_rows("main.t", [{"id": 1}], "upsert").status
        == server.post_rows("main.t", [], "merge").status
        == 400
    )
    assert (
        server.post_rows("main.missing", [{"id": 1}]).status
        == server.post_rows("delta.%2Ftmp", [{"id": 1}]).status
        == 404
    )


def test_a_body_is_written_whole_or_refused(server):
    server.sql("CREATE TABLE t (id INT)")
    first, second = (gzip.compress(b'{"id": %d}\n' % number * 50_000) for number in (1, 2))

    def post(body, coding="gzip"):
        return server.request("POST", PATH, body, {"Content-Encoding": coding})

    for damaged in [first[:-8], first[:-1] + b"\xff", first + second[:20], first + b"more", b'{"id": 1}']:
        assert post(damaged).status == 400
    assert post(first, "br").status == 415
    row = b'a\r\n{"id": 1}\n\r\n'
    for framing, sent in [
        ({"Transfer-Encoding": "chunked"}, row),
        ({"Transfer-Encoding": "chunked"}, row[:-2] + b"more\r\n" + row + b"0\r\n\r\n"),
        ({"Transfer-Encoding": "gzip, chunked"}, row + b"0\r\n\r\n"),
        ({"Content-Length": "20"}, b'{"id": 1}\n'),
    ]:
        connection = server.send("POST", PATH, sent, framing)
        connection.sock.shutdown(socket.SHUT_WR)
        assert connection.getresponse().status == 400, sent
    assert (post(first + second).json["rows"], post(b'{"id": 3}', "identity").json["rows"]) == (100_000, 1)
    assert server.sql("SELECT id, count(*) FROM t GROUP BY id ORDER BY id") == [[1, 50_000], [2, 50_000], [3, 1]]


def test_names_may_hold_dots(server):
    server.sql('CREATE NAMESPACE "a.b"; CREATE TABLE "a.b".t (id INT); CREATE TABLE "c.d" (id INT)')
    assert [server.post_rows(name, [{"id": 1}]).status for name in ["a.b.t", "main.c.d", "a.b.u", "main."]] == [
        200,
        200,
        404,
        404,
    ]
    assert server.sql('FROM "a.b".t, "c.d"') == [[1, 1]]


def test_requests_share_commits_and_a_bad_one_fails_alone(serve, lakelet_binary, minio):
    with faulty_proxy(minio, DELTA.commit_path) as proxy:
        server = serve(on=Lakelet(lakelet_binary, minio.fresh_uri(), proxy.env))
        server.sql("CREATE TABLE t (id INT, CONSTRAINT small CHECK (id < 1000))")
        bodies = [json.dumps({"id": number}) for number in range(60)]
        bodies[7], bodies[20], bodies[41] = '{"id": 7}\n{"id": "x"}', '{"id": 20}\n{"id": 1000}', "{"
        connections = []

        def queue_up():
            connections.extend(server.send("POST", PATH, body) for body in bodies)
            wait_until(lambda: server.metric("lakelet_row_requests_waiting") == len(bodies))

        proxy.faults, proxy.before_losing = [Fault.LOSE_REQUEST], queue_up
        assert server.post_rows("main.t", [{"id": 60}]).status == 200
        statuses = [connection.getresponse().status for connection in connections]
        assert [(number, status) for number, status in enumerate(statuses) if status != 200] == [
            (7, 400),
            (20, 400),
            (41, 400),
        ]
        assert server.value("SELECT list(id ORDER BY id) FROM t") == sorted(set(range(61)) - {7, 20, 41})
        assert server.value("SELECT max(version) FROM lake_history('t')") <= 8


def test_a_request_that_exhausts_memory_fails_alone(serve, lakelet_binary, minio):
    with faulty_proxy(minio, DELTA.commit_path) as proxy:
        server = serve(
            "--memory-limit", "24MB", "--threads", "1", on=Lakelet(lakelet_binary, minio.fresh_uri(), proxy.env)
        )
        server.sql("CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR)")
        bodies = [{"id": 1}, {"id": 2, "s": "x" * 30_000_000}, {"id": 3}]
        connections = []

        def queue_up():
            connections.extend(server.send("POST", PATH, body) for body in bodies)
            wait_until(lambda: server.metric("lakelet_row_requests_waiting") == len(bodies))

        proxy.faults, proxy.before_losing = [Fault.LOSE_REQUEST], queue_up
        assert server.post_rows("main.t", [{"id": 0}]).status == 200
        assert [connection.getresponse().status for connection in connections] == [200, 503, 200]
        assert server.sql("SELECT id FROM t ORDER BY id") == [[0], [1], [3]]


def test_a_key_holds_if_the_server_dies_between_the_commit_and_the_reply(serve, lakelet_binary, minio):
    with faulty_proxy(minio, DELTA.commit_path) as proxy:
        server = serve(on=Lakelet(lakelet_binary, minio.fresh_uri(), proxy.env))
        server.sql("CREATE TABLE t (id INT)")
        proxy.before_losing = lambda: server.process.kill()
        for number, fault in enumerate([Fault.LOSE_REPLY, Fault.LOSE_REQUEST]):
            proxy.faults = [fault]
            connection = server.send("POST", PATH, {"id": number}, {"Idempotency-Key": str(fault)})
            assert connection.sock.recv(1) == b""
            server.restart(signal.SIGKILL)
            reply = server.post_rows("main.t", json.dumps({"id": number}), key=str(fault))
            assert reply.json["repeated"] == (fault is Fault.LOSE_REPLY)
        assert server.sql("FROM t ORDER BY id") == [[0], [1]]


def test_keys_belong_to_a_user_a_table_and_a_body(serve, lakelet):
    server, replica = serve(), serve()
    server.sql("CREATE TABLE t (id INT)")
    assert post_at_once(server, [{"id": 1}] * 20, {"Idempotency-Key": "k"}) == [200] * 20
    assert replica.post_rows("main.t", '{"id": 1}', key="k").json["repeated"]
    assert server.post_rows("main.t", '{"id": 2}', key="k").status == 422
    assert not server.new_user("ann", "INSERT ON t").post_rows("main.t", '{"id": 1}', key="k").json["repeated"]
    assert server.post_rows("main.t", '{"id": "x"}', key="mended").status == 400
    assert server.post_rows("main.t", '{"id": 3}', key="mended").status == 200
    assert server.sql("FROM t ORDER BY id") == [[1], [1], [3]]

    with ThreadPoolExecutor() as pool:
        for number in range(100, 170):
            replies = pool.map(
                lambda one, n=number: one.post_rows("main.t", [{"id": n}], key=str(n)).json, [server, replica]
            )
            assert sorted(reply["repeated"] for reply in replies) == [False, True]
    assert len(list((lakelet.lake / "main/t/_lakelet/requests").iterdir())) < 40
    server.restart()
    assert all(server.post_rows("main.t", [{"id": n}], key=str(n)).json["repeated"] for n in range(100, 170))
    assert server.value("SELECT count(*) FROM t") == 73
    for key in ["aA", "a%41", "a%001", "a%002"]:
        assert not server.post_rows("main.t", '{"id": 1}', key=key).json["repeated"]
    server.sql("DROP TABLE t; CREATE TABLE t (id INT)")
    assert not server.post_rows("main.t", '{"id": 1}', key="k").json["repeated"]


def test_rows_obey_grants_and_policies(server):
    server.sql(
        "CREATE TABLE t (id INT PRIMARY KEY, owner VARCHAR, n INT); INSERT INTO t VALUES (1, 'ann', 0), (2, 'bob', 0)"
    )
    reader, appender = server.new_user("reader", "SELECT ON t"), server.new_user("appender", "INSERT ON t")
    ann = server.new_user("ann", "SELECT, INSERT, UPDATE ON t")
    server.sql("CREATE POLICY own ON t FOR ann USING (owner = 'ann')")
    assert (
        reader.post_rows("main.t", [{"id": 3}]).status
        == appender.post_rows("main.t", [{"id": 1}], "upsert").status
        == 403
    )
    assert [appender.post_rows("main.t", [{"id": number}]).status for number in (1, 3)] == [400, 200]
    assert ann.post_rows("main.t", [{"id": 1, "owner": "ann", "n": 1}], key="k").status == 200
    assert ann.post_rows("main.t", [{"id": 2, "owner": "ann", "n": 1}]).status == 400
    assert server.sql("FROM t ORDER BY id") == [[1, "ann", 1], [2, "bob", 0], [3, None, None]]
    assert server.sql("SELECT user_name FROM lake_history('t') LIMIT 2") == [["ann"], ["appender"]]


def test_a_branchs_name_does_not_lead_round_a_policy(server):
    server.sql("CREATE TABLE t (id INT PRIMARY KEY, owner VARCHAR) USING iceberg; INSERT INTO t VALUES (1, 'bob')")
    ann = server.new_user("ann", "SELECT, INSERT, UPDATE ON NAMESPACE main")
    server.sql("CREATE POLICY own ON t FOR ann USING (owner = 'ann')")
    assert ann.post_rows("main.t%1Fbranch_main", [{"id": 1, "owner": "ann"}]).status == 404
    assert server.sql("FROM t") == [[1, "bob"]]


@every_format
def test_sigkill_under_load_loses_no_acknowledged_write_and_retries_add_none(server, lakelet, kind):
    server.sql(f"CREATE TABLE t (id BIGINT) {kind.clauses()}")
    numbers, acknowledged = itertools.count(), []

    def write_until_killed(client):
        while True:
            number = next(numbers)
            try:
                assert client.post_rows("main.t", [{"id": number}], key=str(number)).status == 200
            except (OSError, http.client.HTTPException):
                return number
            acknowledged.append(number)

    with ThreadPoolExecutor(24) as pool:
        for how in [signal.SIGKILL, signal.SIGKILL, signal.SIGTERM]:
            goal = len(acknowledged) + 150
            writers = [pool.submit(write_until_killed, server.client(server.token)) for _ in range(24)]
            wait_until(
                lambda goal=goal, writers=writers: len(acknowledged) > goal or all(one.done() for one in writers)
            )
            server.stop(how)
            in_doubt = [writer.result() for writer in writers]
            assert set(lakelet.value("SELECT list(id) FROM t")) >= set(acknowledged)
            server.start()
            assert set(pool.map(lambda n: server.post_rows("main.t", [{"id": n}], key=str(n)).status, in_doubt)) == {
                200
            }
            acknowledged.extend(in_doubt)
    assert lakelet.value("SELECT list(id ORDER BY id) FROM t") == sorted(acknowledged)
