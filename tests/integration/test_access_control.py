"""Users, tokens, grants and the audit trail of the server."""

import base64
import json
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from support.governed import SEEN, Watched, analyst, make_table, restrict
from support.server import ADMIN_TOKEN, wait_until
from support.table_kinds import every_format
from tools.toolchain import toolchain


def test_the_first_start_prints_the_admin_token_once(serve, lakelet):
    server = serve(token=None)
    [token] = [word for word in server.output.split() if word.startswith("lkt_")]
    server.token = token
    ann = server.new_user("ann")
    server.restart(signal.SIGKILL)
    assert "lkt_" not in server.output
    assert server.client(ann.token).value("SELECT current_user") == "ann"
    assert server.sql("SHOW NAMESPACES") == [["main"]]
    for file in (lakelet.lake / "_lakelet").glob("access.db*"):
        assert token.encode() not in file.read_bytes()
        assert file.stat().st_mode & 0o077 == 0

    server.stop()
    with closing(sqlite3.connect(lakelet.lake / "_lakelet/access.db")) as store, store:
        store.execute("UPDATE lakelet_access SET records = json_set(records, '$.version', 2)")
    with pytest.raises(AssertionError, match="format version 2"):
        server.start()


def test_tokens_are_revoked_at_once(server):
    for token in [None, "wrong", "lkt_000000000000_00"]:
        server.client(token).fails("SELECT 1", 401)
    ann = server.new_user("ann")
    second = server.client(server.value("CREATE TOKEN FOR ann EXPIRES IN 2 DAYS"))
    assert sorted(expires is None for *_, expires in ann.sql("SHOW TOKENS")) == [False, True]
    ann.fails("REVOKE TOKEN 'environment'", 404)
    ann.sql(f"REVOKE TOKEN '{second.token}'")
    second.fails("SELECT 1", 401)
    assert ann.value("SELECT 1") == 1
    server.sql("REVOKE TOKENS FROM ann")
    ann.fails("SELECT 1", 401)
    third = server.client(server.value("CREATE TOKEN FOR ann"))
    server.sql("DROP USER ann; CREATE USER ann")
    third.fails("SELECT 1", 401)
    assert "built in" in server.fails("DROP USER admin")


def test_each_statement_needs_its_privilege(server):
    server.sql("CREATE NAMESPACE s; CREATE TABLE s.t (id INT PRIMARY KEY, n INT); CREATE VIEW s.v AS FROM s.t")
    ann = server.new_user("ann")
    server.sql("CREATE ROLE low; CREATE ROLE high; GRANT low TO high; GRANT high TO ann")
    assert "holds itself" in server.fails("GRANT high TO low")
    for sql, needed in {
        "FROM s.t": ["SELECT ON s.t"],
        "FROM s.v": ["SELECT ON s.t", "SELECT ON VIEW s.v"],
        "FROM lake_files('s.t')": ["SELECT ON NAMESPACE s"],
        "INSERT INTO s.t VALUES (1, 1)": ["INSERT ON TABLE s.t"],
        "INSERT OR REPLACE INTO s.t VALUES (1, 2)": ["INSERT ON s.t", "UPDATE ON s.t"],
        "INSERT INTO s.t VALUES (1, 2) ON CONFLICT DO UPDATE SET n = n": ["INSERT, UPDATE ON s.t", "SELECT ON s.t"],
        "UPDATE s.t SET n = 3": ["SELECT ON s.t", "UPDATE ON s.t"],
        "DELETE FROM s.t": ["SELECT ON s.t", "DELETE ON s.t"],
        "INSERT OVERWRITE s.t VALUES (1, 1)": ["INSERT ON s.t", "DELETE ON s.t"],
        "ALTER TABLE s.t ADD COLUMN m INT": ["SELECT ON s.t", "ALTER ON s.t"],
        "CREATE INDEX i ON s.t (n)": ["SELECT ON s.t", "ALTER ON s.t"],
        "OPTIMIZE s.t": ["SELECT ON s.t", "ALTER ON s.t"],
        "CREATE TABLE s.new (a INT)": ["CREATE ON SCHEMA s"],
        "CREATE NAMESPACE own": ["CREATE ON LAKE"],
        "DROP VIEW s.v": ["DROP ON s.*"],
    }.items():
        for grant in needed:
            server.sql(f"GRANT {grant} TO low")
        for grant in needed:
            server.sql(f"REVOKE {grant} FROM low")
            assert "Permission denied" in ann.fails(sql, 403)
            server.sql(f"GRANT {grant} TO low")
        ann.sql(sql)
        for grant in needed:
            server.sql(f"REVOKE {grant} FROM low")
    # What a user has made is theirs.
    ann.sql("INSERT INTO s.new VALUES (1); DROP TABLE s.new; CREATE TABLE own.t AS SELECT 1 AS a; FROM own.t")
    assert ann.sql("EXPLAIN ANALYZE CREATE TABLE own.u AS SELECT 1 AS a; SHOW GRANTS ON own.u")
    Watched(ann).is_refused(
        "CREATE USER eve",
        "GRANT admin TO ann",
        "GRANT SELECT ON s.t TO ann",
        "CREATE TOKEN FOR admin",
        "CREATE POLICY p ON own.t FOR ann USING (true)",
        "FROM lake_audit()",
        "UNDROP TABLE s.new",
        "CALL system.maintain()",
        "ALTER TABLE own.t SET TBLPROPERTIES ('lakelet.view.query' = 'FROM s.t')",
    )
    server.sql("GRANT admin TO ann")
    ann.sql("CREATE USER eve")


@every_format
def test_an_owner_can_use_all_that_the_format_has(server, kind):
    ann = server.new_user("ann", "CREATE ON NAMESPACE main")
    ann.sql(f"CREATE TABLE t (id INT PRIMARY KEY, n INT DEFAULT 1 CHECK (n > 0), s VARCHAR) {kind.clauses()}")
    own = {
        "delta": ["ALTER TABLE t CLUSTER BY (n)", "CALL remove_orphan_files('t')"],
        "iceberg": [
            "ALTER TABLE t CREATE BRANCH b; INSERT INTO t.branch_b (id) VALUES (9)",
            "DELETE FROM t.branch_b WHERE id = 9",
            "CALL fast_forward('t', 'main', 'b'); CALL rewrite_manifests('t'); CALL expire_snapshots('t')",
            "FROM t.snapshots, t.files",
        ],
        "hudi": ["CALL create_savepoint('t'); CALL show_commits('t'); CALL run_clean('t'); CALL run_clustering('t')"],
    }
    for sql in [
        "INSERT INTO t (id) FROM range(3); INSERT OR IGNORE INTO t (id) VALUES (1)",
        "INSERT WITH SCHEMA EVOLUTION INTO t SELECT 3 AS id, 'x' AS extra",
        "INSERT INTO t REPLACE WHERE id = 3 SELECT 3, 2, 's', 'y'",
        "BEGIN; UPDATE t SET n = 5 WHERE id = 0; DELETE FROM t WHERE id = 1; COMMIT",
        "CREATE INDEX i ON t (s); SHOW INDEXES FROM t; DROP INDEX i",
        "ALTER TABLE t CREATE TAG g; COMMENT ON COLUMN t.s IS 'c'; ALTER TABLE t RENAME COLUMN extra TO more",
        "OPTIMIZE t ZORDER BY (id, n); REORG TABLE t APPLY (PURGE); VACUUM t; CALL rewrite_data_files('t')",
        "CALL system.set_position('t', 'app', 1); FROM lake_positions('t'), lake_tags('t'), lake_health('t')",
        "SHOW CREATE TABLE t; DESCRIBE DETAIL t; SHOW TBLPROPERTIES t; SUMMARIZE t; EXPLAIN ANALYZE FROM t",
        *own[kind.format.name],
        "CREATE TABLE empty LIKE t; CREATE TABLE copy DEEP CLONE t; TRUNCATE t; DROP TABLE t PURGE",
    ]:
        ann.sql(sql)
    assert ann.sql("SELECT id, n FROM copy ORDER BY id") == [[0, 5], [2, 1], [3, 2]]
    server.sql("CREATE MATERIALIZED VIEW m AS SELECT avg(n::DECIMAL) AS mean FROM copy; DELETE FROM copy WHERE id = 0")
    server.sql("CALL system.refresh_views(); CALL system.maintain()")
    assert server.sql("FROM m") == [[1.5]]


def test_one_query_lists_the_catalog_on_several_threads(server):
    views = [f"v{i}" for i in range(10)]
    server.sql("CREATE TABLE t (a INT); CREATE TABLE hidden (a INT)")
    server.sql(";".join(f"CREATE VIEW {view} AS FROM hidden" for view in views))
    ann = analyst(server, "SELECT ON t", *(f"SELECT ON {view}" for view in views))
    for _ in range(100):
        assert "t" in [row[2] for row in ann.sql("SHOW ALL TABLES")]
        assert len(server.sql("SHOW ALL TABLES")) == 12


def test_listings_show_only_what_the_user_may_see(server):
    server.sql("CREATE NAMESPACE payroll; CREATE TABLE payroll.salaries (a INT); CREATE TABLE tx (b INT)")
    make_table(server, "")
    server.sql("CREATE VIEW v AS FROM payroll.salaries")
    ann = analyst(server, "SELECT ON t", "SELECT ON v")
    restrict(server)
    assert ann.sql("SHOW NAMESPACES") == [["main"]]
    assert ann.sql("SHOW TABLES") == [["t"], ["v"]]
    assert ann.sql("SHOW TABLES IN payroll") == []
    assert ann.sql("SELECT table_name FROM information_schema.tables ORDER BY ALL") == [["t"], ["v"]]
    assert ann.sql("SELECT count(*) FROM information_schema.columns WHERE column_name IN ('a', 'b', 'id')") == [[1]]
    for sql in ["FROM information_schema.schemata", "FROM pg_catalog.pg_class", "SHOW ALL TABLES"]:
        assert "payroll" not in ann.text(sql)
    assert "salaries" not in ann.fails("FROM salarie")
    assert len(server.sql("FROM information_schema.tables")) == 4

    server.new_user("bob", "INSERT ON tx")
    assert ann.sql("SHOW GRANTS ON t") == [["analyst", "SELECT", "table", "main.t", None]]
    assert server.sql("SHOW GRANTS FOR bob") == [["bob", "INSERT", "table", "main.tx", None]]
    assert ann.sql("SHOW GRANTS FOR bob") == []
    assert [row[:2] for row in ann.sql("SHOW USERS")] == [["ann", "analyst"]]
    assert ["analyst", "ann"] in server.sql("SHOW ROLES")
    assert server.sql("SHOW POLICIES") == [["main.t", "eu_only", "analyst", "region = 'eu'"]]
    assert ann.sql("SHOW MASKS") == [["main.t", "ssn", "analyst", None]]


def test_policies_add_up_and_can_ask_other_tables(server):
    server.sql("CREATE TABLE t AS SELECT range AS n, 'u' || range AS owner FROM range(6)")
    server.sql("CREATE TABLE allowed AS SELECT 'u1' AS who, 4 AS n")
    user = server.new_user("u1", "SELECT ON t")
    other = server.new_user("u2", "SELECT ON t")
    server.sql("CREATE ROLE r; GRANT r TO u1; CREATE POLICY own ON t FOR r USING (owner = current_user)")
    server.sql("CREATE POLICY listed ON t FOR r USING (n IN (SELECT n FROM allowed WHERE who = current_user))")
    server.sql("ALTER TABLE t ALTER COLUMN owner SET MASK list_transform([1], x -> owner[x] || n)[1] FOR r")
    assert user.sql("FROM t ORDER BY n") == [[1, "u1"], [4, "u4"]]
    assert other.value("SELECT count(*) FROM t") == 6
    assert "Drop that first" in server.fails("DROP ROLE r")
    for sql, message in {
        "CREATE POLICY own ON t FOR r USING (true)": "already has",
        "CREATE POLICY p ON t FOR r USING (absent = 1)": "absent",
        "CREATE POLICY p ON t FOR r USING (owner)": "BOOLEAN",
        "CREATE POLICY p ON t FOR r USING (sum(n) > 1)": "ggregate",
        "CREATE POLICY p ON t FOR r USING (EXISTS (FROM allowed WHERE who = owner))": "runs alone",
        "CREATE POLICY p ON t FOR nobody USING (true)": "no user or role",
        "ALTER TABLE t ALTER COLUMN n SET MASK 'x' FOR r": "BIGINT",
        "GRANT SELECT ON absent TO r": "does not exist",
        "GRANT READ ON t TO r": "SELECT, INSERT",
        "BEGIN; GRANT r TO u2": "inside a transaction",
    }.items():
        assert message in Watched(server).fails(sql), sql
    server.sql("DROP POLICY own ON t; DROP POLICY listed ON t; ALTER TABLE t ALTER COLUMN owner DROP MASK; DROP ROLE r")
    assert user.value("SELECT count(*) FROM t") == 6


def test_the_audit_trail_has_statements_and_refusals_and_no_secret(server):
    server.sql("CREATE TABLE t (a INT)")
    ann = server.new_user("ann", "INSERT ON t")
    ann.sql("INSERT INTO t VALUES (1)")
    ann.fails("FROM t", 403)
    ann.fails("SELECT 1 +", 400)
    ann.fails("BEGIN; INSERT INTO t VALUES (2)", 400)
    assert ann.post_rows("main.t", [{"a": 3}], mode="upsert").status == 403
    assert ann.request("POST", "/v1/namespaces", {"namespace": ["n"]}).status == 403
    server.client("not-a-token").fails("SELECT 1", 401)
    for sql in [
        "ATTACH 'postgresql://u:hunter2@127.0.0.1:1/d' AS d",
        "CREATE SECRET (TYPE s3, KEY_ID 'hunter2')",
        "CREATE USER bob PASSWORD 'hunter2'",
        f"SELECT '{ann.token}'::INT",
        f"SELECT '{ADMIN_TOKEN}'",
        "SELECT '\0'",
    ]:
        server.attempt(sql)
    server.restart()
    events = server.sql("""SELECT coalesce(statement, action), object, outcome FROM lake_audit()
        WHERE user_name = 'ann' AND action <> 'authorize' ORDER BY id""")
    assert events == [
        ["INSERT INTO t VALUES (1)", "main.t", "done"],
        ["FROM t", "main.t", "refused"],
        ["SELECT 1 +", None, "failed"],
        ["BEGIN", None, "done"],
        ["INSERT INTO t VALUES (2)", "main.t", "done"],
        ["ROLLBACK", None, "done"],
        ["rows.write", "main.t", "refused"],
        ["rest.create_namespace", "n", "refused"],
    ]
    assert server.value("SELECT outcome FROM lake_audit() WHERE action = 'authenticate'") == "refused"
    trail = json.dumps(server.sql("SHOW AUDIT"))
    assert not [secret for secret in ["hunter2", ann.token[-20:], ADMIN_TOKEN, "not-a-token"] if secret in trail]


def test_replicas_share_postgresql_and_a_lake_in_a_bucket(serve, postgresql, lakelet_s3):
    store = postgresql.fresh_uri()
    one, two = (serve("--access-store", store, on=lakelet_s3) for _ in range(2))
    make_table(one, "USING hudi")
    ann = analyst(one)
    restrict(two)
    one.sql("GRANT SELECT ON t TO analyst")
    there = Watched(two.client(ann.client.token))
    wait_until(lambda: there.attempt("FROM t").status == 200)
    assert there.sql("FROM t ORDER BY id") == ann.sql("FROM t ORDER BY id") == SEEN
    one.sql("REVOKE TOKENS FROM ann")
    wait_until(lambda: there.attempt("SELECT 1").status == 401)
    wait_until(lambda: one.value("SELECT count(*) FROM lake_audit() WHERE action = 'authenticate'"))

    alone = serve(on=lakelet_s3)
    bob = alone.new_user("bob", "SELECT ON t")
    alone.restart()
    assert alone.client(bob.token).value("SELECT count(*) FROM t") == 4
    alone.sql("DROP TABLE t; CREATE TABLE t (a INT) USING hudi")
    alone.client(bob.token).fails("FROM t", 403)


def openssl(*arguments, given=b""):
    command = [toolchain().prefix / "bin/openssl", *arguments]
    return subprocess.run(command, input=given, capture_output=True, check=True).stdout


def base64url(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def numbers_in(der):
    """The integers of a DER structure, as OpenSSL lists them."""
    lines = openssl("asn1parse", "-inform", "DER", given=der).decode().splitlines()
    return [int(line.split(":")[-1], 16) for line in lines if "INTEGER" in line]


class Issuer:
    def __init__(self, file, algorithm):
        self.file = file
        self.algorithm = algorithm
        kind = ["EC", "-pkeyopt", "ec_paramgen_curve:P-256"] if algorithm == "ES256" else ["RSA"]
        openssl("genpkey", "-out", file, "-algorithm", *kind)

    def jwk(self):
        if self.algorithm == "RS256":
            n, e = numbers_in(openssl("rsa", "-in", self.file, "-RSAPublicKey_out", "-outform", "DER"))
            return {"kty": "RSA", "n": base64url(n.to_bytes(256, "big")), "e": base64url(e.to_bytes(3, "big"))}
        point = openssl("pkey", "-in", self.file, "-pubout", "-outform", "DER")[-64:]
        return {"kty": "EC", "crv": "P-256", "x": base64url(point[:32]), "y": base64url(point[32:])}

    def token(self, alg=None, **changes):
        claims = {"iss": "the-issuer", "aud": ["lake"], "sub": "Ann", "exp": time.time() + 3600} | changes
        text = ".".join(base64url(json.dumps(part).encode()) for part in [{"alg": alg or self.algorithm}, claims])
        signature = openssl("dgst", "-sha256", "-sign", self.file, given=text.encode())
        if self.algorithm == "ES256":
            signature = b"".join(number.to_bytes(32, "big") for number in numbers_in(signature))
        return f"{text}.{base64url(signature)}"


@pytest.mark.parametrize(("algorithm", "form"), [("RS256", "jwks"), ("ES256", "jwks"), ("RS256", "pem")])
def test_jwts_of_the_issuer(serve, tmp_path, algorithm, form):
    issuer, stranger = Issuer(tmp_path / "own.pem", algorithm), Issuer(tmp_path / "other.pem", algorithm)
    keys = tmp_path / "keys"
    pem = openssl("pkey", "-in", issuer.file, "-pubout").decode()
    keys.write_text(json.dumps({"keys": [issuer.jwk()]}) if form == "jwks" else pem)
    flags = ["--jwt-issuer", "the-issuer", "--jwt-audience", "lake", "--jwt-roles-claim", "realm.roles"]
    server = serve(*flags, "--jwt-keys", keys)
    server.sql("CREATE TABLE t AS SELECT 1 AS a; CREATE ROLE reader; GRANT SELECT ON t TO reader")
    server.new_user("bob", "SELECT ON t")
    assert server.client(issuer.token(realm={"roles": ["reader"]})).sql("SELECT current_user, a FROM t") == [["ann", 1]]
    assert server.client(issuer.token(sub="bob")).value("FROM t") == 1
    server.client(issuer.token(realm={"roles": ["bob"]})).fails("FROM t", 403)
    server.sql("GRANT CREATE ON LAKE TO reader")
    server.client(issuer.token(realm={"roles": ["reader"]})).sql("CREATE TABLE own (a INT)")
    server.sql("REVOKE ALL ON own FROM ann")
    server.client(issuer.token()).fails("FROM own", 403)
    header, _, signature = issuer.token().split(".")
    for token in [
        stranger.token(),
        f"{header}.{issuer.token(sub='bob').split('.')[1]}.{signature}",
        issuer.token(alg="none").rsplit(".", 1)[0] + ".",
        issuer.token(alg="HS256"),
        issuer.token(iss="another"),
        issuer.token(aud="another"),
        issuer.token(exp=1),
        issuer.token(exp=None),
        issuer.token(nbf=time.time() + 3000),
        issuer.token(sub="admin"),
        issuer.token(sub="reader"),
        "a.b.c",
    ]:
        server.client(token).fails("SELECT 1", 401)
