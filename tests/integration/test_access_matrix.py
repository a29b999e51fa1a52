"""Every path to a table's rows, as a user with a policy and a mask."""

import json
import shutil
from pathlib import Path

import pytest

from support.governed import SEEN, analyst, assert_shows_nothing, make_table, restrict
from support.table_kinds import every_format, every_mode

EVERYTHING = "FROM t ORDER BY id"


def restricted(server, kind, *grants, partitioned_by=None, key="PRIMARY KEY"):
    make_table(server, kind.clauses(partitioned_by), key=key)
    ann = analyst(server, *grants)
    restrict(server)
    return ann


def versions(client, table="t"):
    return [version for [version] in client.sql(f"SELECT version FROM lake_history('{table}')")][::-1]


@every_mode
def test_queries_see_only_the_allowed_rows_and_masked_values(server, kind):
    ann = restricted(server, kind, "SELECT ON t")
    server.sql("CREATE INDEX by_ssn ON t (ssn); UPDATE t SET note = 'HIDDEN-again' WHERE id = 4")
    server.sql("CREATE VIEW v AS SELECT * FROM t; CREATE VIEW w AS FROM v; GRANT SELECT ON v TO analyst")
    server.sql("GRANT SELECT ON w TO analyst")
    for sql, rows in {
        EVERYTHING: SEEN,
        "FROM lake.main.T ORDER BY id": SEEN,
        "FROM w ORDER BY id": SEEN,
        "SELECT count(*) FROM t": [[2]],
        "SELECT min(id), max(id), max(amount), max(ssn) FROM t": [[1, 2, 20, "***"]],
        "SELECT count(*) FROM t WHERE id = 3": [[0]],
        "SELECT count(*) FROM t WHERE region <> 'eu' OR true": [[2]],
        "SELECT count(*) FROM t WHERE ssn = upper('masked-1')": [[0]],
        "SELECT count(*) FROM t WHERE ssn > 'A'": [[0]],
        "SELECT count(*) FROM t WHERE ssn = '***'": [[2]],
        "SELECT id FROM t JOIN range(10) r ON id = r.range ORDER BY id": [[1], [2]],
        "SELECT count(*) FROM t JOIN (SELECT upper('masked-1') AS s) ON ssn = s": [[0]],
        "SELECT id FROM t ORDER BY amount DESC LIMIT 1": [[2]],
        "WITH c AS NOT MATERIALIZED (FROM t) SELECT count(*) FROM c a, c b": [[4]],
        "SELECT (SELECT max(amount) FROM t b WHERE b.id > a.id) FROM t a ORDER BY id": [[20], [None]],
        "SELECT count(*) FROM t USING SAMPLE 100 PERCENT": [[2]],
        "PIVOT (SELECT region, amount FROM t) ON region USING max(amount)": [[20]],
        # These would fail on a hidden row, and quote it.
        "SELECT count(*) FROM t WHERE CASE WHEN id > 2 THEN error(note) ELSE true END": [[2]],
        "SELECT count(*) FROM t WHERE replace(region, 'eu', '1')::INT = 1": [[2]],
        "SELECT count(*) FROM t WHERE amount::TINYINT > 0": [[2]],
    }.items():
        assert ann.sql(sql) == rows, sql
    assert ann.sql("SELECT count(*) FROM t WHERE id = ?", [3]) == [[0]]
    assert "***" in ann.fails("SELECT ssn::INT FROM t")
    for sql in ["SUMMARIZE t", "SELECT t FROM t", "SELECT to_json(t) FROM t", "SELECT histogram(amount) FROM t"]:
        assert ann.sql(sql)

    # A plan is the same whether or not a hidden row matches.
    plans = {ann.text(f"EXPLAIN FROM t WHERE id = {id}").replace(f"= {id}", "") for id in (3, 7)}
    assert len(plans) == 1
    assert "Files" not in ann.text("EXPLAIN ANALYZE FROM t")
    for column in ["_hoodie_record_key", "_hoodie_partition_path", "_row_id"]:
        assert "not found" in ann.fails(f"SELECT {column} FROM t")
    assert len(server.sql(EVERYTHING)) == 4


@every_format
def test_history_and_metadata_show_nothing(server, kind):
    ann = restricted(server, kind, "SELECT ON t", partitioned_by="region", key="")
    first = versions(server)[-1]
    server.sql("DELETE FROM t WHERE note = 'HIDDEN-4'; UPDATE t SET ssn = 'MASKED-new' WHERE id = 1")
    assert versions(ann) == versions(server)
    assert ann.sql("SELECT DISTINCT rows_inserted, rows_deleted FROM lake_history('t')") == [[None, None]]
    ann.sql("DESCRIBE HISTORY t")
    assert ann.sql(f"FROM t VERSION AS OF {first} ORDER BY id") == SEEN
    assert ann.sql("FROM t TIMESTAMP AS OF (now()) ORDER BY id") == SEEN
    ann.is_refused(
        *(f"FROM {function}('t')" for function in ["lake_files", "lake_health", "lake_tags", "lake_positions"]),
        *(f"FROM t.{name}" for name in ["files", "snapshots", "manifests", "partitions", "history", "refs"]),
        "SHOW PARTITIONS t",
        "SHOW TBLPROPERTIES t",
        "SHOW CREATE TABLE t",
        "DESCRIBE DETAIL t",
        "SHOW INDEXES FROM t",
        "CALL system.show_commits('t')",
    )
    assert "HIDDEN" in json.dumps(server.sql("FROM lake_files('t')"))

    # A folder's name holds a partition's value.
    for [path] in server.sql("SELECT path FROM lake_files('t')"):
        Path(path).write_bytes(b"damaged")
    server.sql("CREATE OR REPLACE POLICY eu_only ON t FOR analyst USING (length(note) = 3)")
    assert "An admin's query shows which" in ann.fails("FROM t WHERE region <> 'eu'")


def test_branches_and_tags_are_restricted_too(server):
    make_table(server, "USING iceberg")
    ann = analyst(server, "SELECT, DELETE ON t")
    restrict(server)
    server.sql("ALTER TABLE t CREATE BRANCH b; ALTER TABLE t CREATE TAG g")
    for name in ["t.branch_b", "t.tag_g", "t VERSION AS OF 'g'", "main.t.branch_b"]:
        assert ann.sql(f"FROM {name} ORDER BY id") == SEEN
    ann.sql("DELETE FROM t.branch_b")
    assert server.sql("SELECT id FROM t.branch_b ORDER BY id") == [[3], [4]]


@every_mode
def test_writes_touch_only_visible_rows_and_keep_masked_values(server, kind):
    ann = restricted(server, kind, "ALL ON t", "CREATE ON NAMESPACE main")
    hidden = server.sql("FROM t WHERE id > 2 ORDER BY id")
    ann.sql("CREATE TABLE copy AS FROM t; CREATE TABLE merged AS FROM t LIMIT 0")
    ann.sql("MERGE INTO merged m USING t ON m.id = t.id WHEN NOT MATCHED THEN INSERT *")
    assert server.sql("FROM copy ORDER BY id") == server.sql("FROM merged ORDER BY id") == SEEN

    ann.sql("UPDATE t SET note = ssn, amount = amount + 1")
    assert server.sql("SELECT ssn, amount, note FROM t WHERE id = 1") == [["MASKED-1", 11, "***"]]
    ann.sql("UPDATE t SET note = 'guessed' WHERE ssn = upper('masked-1')")
    ann.sql("INSERT INTO t (id, amount) VALUES (2, 5) ON CONFLICT DO UPDATE SET note = t.ssn || '!'")
    assert server.sql("SELECT ssn, note FROM t WHERE id <= 2 ORDER BY id") == [
        ["MASKED-1", "***"],
        ["MASKED-2", "***!"],
    ]
    ann.sql("MERGE INTO t USING range(9) s ON id = s.range WHEN MATCHED THEN UPDATE SET amount = 0")
    for sql in [
        "INSERT OR REPLACE INTO t VALUES (3, 'eu', 's', 1, 'taken')",
        "INSERT INTO t (id) VALUES (3) ON CONFLICT DO UPDATE SET region = 'eu'",
        "MERGE INTO t USING (SELECT 3 AS i) ON id = i WHEN NOT MATCHED THEN INSERT (id) VALUES (i)",
        "MERGE INTO t USING (SELECT 3::BIGINT AS id) s USING (id) WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id)",
    ]:
        assert "Duplicate key" in ann.fails(sql)
    reply = ann.client.post_rows("main.t", [{"id": 4, "region": "eu"}], mode="upsert")
    assert reply.status == 400
    assert_shows_nothing(reply, "an upsert of rows")
    assert ann.client.post_rows("main.t", [{"id": 5, "region": "eu"}]).status == 200

    ann.is_refused(
        'UPDATE t SET amount = "\x1faddress"',
        "TRUNCATE t",
        "INSERT OVERWRITE t FROM copy",
        "INSERT INTO t REPLACE WHERE error(ssn) FROM copy",
        "CREATE OR REPLACE TABLE t AS SELECT 1 AS id",
        "CREATE TABLE other LIKE t",
        "CREATE TABLE other SHALLOW CLONE t",
        "ALTER TABLE t ADD CONSTRAINT c CHECK (amount < 100)",
        "ALTER TABLE t RENAME COLUMN ssn TO open",
        "ALTER TABLE t RENAME TO other",
        "CREATE INDEX i ON t (ssn)",
        "OPTIMIZE t WHERE error(ssn)",
        "VACUUM t DRY RUN",
        f"RESTORE t TO VERSION AS OF {versions(server)[-2]}",
        "CALL system.rewrite_data_files('t')",
        "CALL publish('t', 'iceberg')",
        "DROP TABLE t",
    )
    ann.sql("MERGE INTO t USING (SELECT 1 AS i) ON id = i WHEN NOT MATCHED BY SOURCE THEN DELETE")
    ann.sql("DELETE FROM t")
    assert server.sql(EVERYTHING) == hidden


@every_format
def test_rows_without_a_key_can_be_changed_too(server, kind):
    ann = restricted(server, kind, "ALL ON t", key="")
    assert "not found" in ann.fails("UPDATE t SET note = _hoodie_record_key")
    ann.sql("UPDATE t SET amount = 0; DELETE FROM t WHERE id <> 1")
    assert server.sql("SELECT ssn, amount FROM t ORDER BY id") == [
        ["MASKED-1", 0],
        ["MASKED-3", 76543210],
        ["MASKED-4", 76543211],
    ]


def test_a_broken_constraint_cannot_quote_a_masked_value(server):
    make_table(server, "USING delta")
    server.sql("ALTER TABLE t ADD CONSTRAINT positive CHECK (amount > 0)")
    ann = analyst(server, "ALL ON t")
    restrict(server)
    ann.is_refused("UPDATE t SET amount = -1")
    server.sql("ALTER TABLE t ALTER COLUMN ssn SET MASK ssn::INT::VARCHAR FOR analyst")
    assert "cannot be applied" in ann.fails("SELECT ssn FROM t")


def test_whoever_may_only_write_learns_no_stored_value(server):
    make_table(server, "USING delta")
    server.sql("ALTER TABLE t ADD CONSTRAINT positive CHECK (amount > 0)")
    ann = analyst(server, "INSERT, UPDATE ON t")
    ann.is_refused("INSERT OR REPLACE INTO t (id, amount) VALUES (3, -1)")
    assert "violates" in ann.fails("INSERT OR REPLACE INTO t VALUES (3, 'r', 's', -1, 'n')")
    ann.sql("INSERT OR REPLACE INTO t VALUES (3, 'r', 's', 1, 'n')")
    assert server.sql("FROM t WHERE id = 3") == [[3, "r", "s", 1, "n"]]


@every_format
def test_lists_keep_no_hidden_elements(server, kind):
    server.sql(f"""CREATE TABLE t (region VARCHAR, tags VARCHAR[], s STRUCT(tags VARCHAR[])) {kind.clauses()};
        INSERT INTO t VALUES ('eu', ['1', 'MASKED'], {{tags: ['2']}}), ('us', ['3', 'MASKED'], {{tags: ['HIDDEN']}})""")
    ann = analyst(server, "SELECT ON t")
    server.sql("ALTER TABLE t ALTER COLUMN tags SET MASK tags[1:1] FOR analyst")
    assert ann.sql("SELECT tags::INT[] FROM t ORDER BY ALL") == [[[1]], [[3]]]
    server.sql("CREATE POLICY eu_only ON t FOR analyst USING (region = 'eu')")
    assert ann.sql("SELECT tags::INT[], s::STRUCT(tags INT[]) FROM t") == [[[1], {"tags": [2]}]]


def test_a_warning_after_a_commit_names_no_file(server, lakelet):
    make_table(server, "USING delta PARTITIONED BY (region)", key="")
    ann = analyst(server, "SELECT, INSERT ON t")
    restrict(server)
    Path(server.value("SELECT path FROM lake_files('t') WHERE path LIKE '%HIDDEN%'")).write_bytes(b"damaged")
    assert "HIDDEN" in lakelet.attempt("ALTER TABLE t SET TBLPROPERTIES ('lakelet.publish' = 'iceberg')").stderr
    insert = "INSERT INTO t (id, region) VALUES (5, 'eu')"
    for sql in [insert, f"BEGIN; {insert}; COMMIT"]:
        assert ann.attempt(sql).json["effect"]["warnings"]


@every_format
def test_grants_on_columns(server, kind):
    make_table(server, kind.clauses())
    server.sql("DELETE FROM t WHERE id > 2")
    ann = analyst(server, "SELECT (id, note), UPDATE (note), INSERT (id) ON t")
    assert ann.sql(EVERYTHING) == [[1, "one"], [2, "two"]]
    for sql in [
        "SELECT ssn FROM t",
        "SELECT id FROM t WHERE ssn > ''",
        "UPDATE t SET note = ssn",
        "UPDATE t SET note = '' WHERE error(ssn)",
    ]:
        ann.fails(sql)
    ann.is_refused("UPDATE t SET amount = 1", "INSERT INTO t (id, note) VALUES (9, '')", "FROM lake_files('t')")
    ann.sql("UPDATE t SET note = 'new'; INSERT INTO t (id) VALUES (9)")
    assert server.sql("SELECT ssn, note FROM t WHERE id = 1") == [["MASKED-1", "new"]]
    assert ann.sql("SELECT column_name FROM information_schema.columns") == [["id"], ["note"]]
    assert [row[0] for row in ann.sql("DESCRIBE t")] == ["id", "note"]
    server.sql("GRANT SELECT ON t TO analyst; REVOKE SELECT (ssn) ON t FROM analyst")
    assert ann.sql("FROM t WHERE id = 1") == [[1, "eu", 10, "new"]]


@every_format
@pytest.mark.parametrize("by", ["server", "command line"])
def test_restrictions_follow_renames_and_fail_closed(server, lakelet, kind, by):
    change = server.sql if by == "server" else lakelet.run
    ann = restricted(server, kind, "SELECT ON NAMESPACE main", key="")
    bob = server.new_user("bob", "SELECT ON t")
    first = versions(server)[-1]

    change("ALTER TABLE t RENAME COLUMN ssn TO tax; ALTER TABLE t ADD COLUMN ssn VARCHAR; ALTER TABLE t RENAME TO u")
    # Hudi's columns have no ids, so there the server cannot know which column became which.
    is_known = by == "server" or kind.format.name != "hudi"
    assert ann.sql("SELECT id, tax FROM u ORDER BY id") == [[id, "***" if is_known else None] for id in (1, 2)]
    if kind.format.name == "hudi":
        ann.is_refused(f"FROM u VERSION AS OF {first}")
    else:
        assert ann.sql(f"FROM u VERSION AS OF {first} ORDER BY id") == SEEN
    assert bob.attempt("FROM u").status == (200 if by == "server" else 403)

    change(f"ALTER TABLE u RENAME TO t; RESTORE t TO VERSION AS OF {first}")
    assert [row[0] for row in ann.sql(EVERYTHING)] == [1, 2]
    change("ALTER TABLE t DROP COLUMN region")
    ann.is_refused("FROM t")

    change(f"DROP TABLE t; CREATE TABLE t {kind.clauses()} AS SELECT 'eu' AS region, 'MASKED' AS ssn")
    change("INSERT INTO t VALUES ('HIDDEN', 'MASKED')")
    assert ann.sql("FROM t") == [["eu", "***" if by == "command line" else None]]  # the server's mask is on tax
    assert bob.fails("FROM t", 403)
    assert bob.sql("SHOW TABLES") == []
    restrict(server)
    change("DROP TABLE t PURGE; UNDROP TABLE t")
    ann.is_refused("FROM t")


@every_format
def test_restrictions_stay_through_a_replacement_and_a_swap_of_names(server, kind):
    ann = restricted(server, kind, "SELECT (id, ssn, amount) ON t", key="")
    seen = [[1, "***", 10], [2, "***", 20]]
    server.sql(f"CREATE OR REPLACE TABLE t {kind.clauses()} AS SELECT id, note, region, ssn, amount FROM t")
    assert ann.sql(EVERYTHING) == seen
    server.sql("GRANT SELECT ON t TO analyst")
    old = f"FROM t VERSION AS OF {versions(server)[-1]} ORDER BY id"
    before = ann.sql(old)
    server.sql("ALTER TABLE t RENAME COLUMN ssn TO tax")
    assert [row[0] for row in ann.sql(old)] == [1, 2]
    server.sql("ALTER TABLE t RENAME COLUMN note TO ssn; ALTER TABLE t RENAME COLUMN tax TO note")
    assert ann.sql("SELECT ssn, note FROM t ORDER BY id") == [["one", "***"], ["two", "***"]]
    if kind.format.name == "hudi":
        ann.is_refused(old)
    else:
        assert [row[3] for row in ann.sql(old)] == [row[3] for row in before] == ["***", "***"]


@pytest.mark.parametrize("format", ["delta", "iceberg"])
def test_clones_faces_and_second_names_give_nothing_away(server, lakelet, format):
    make_table(server, f"USING {format}", key="")
    ann = analyst(server, "SELECT ON NAMESPACE main")
    restrict(server)
    other = "iceberg" if format == "delta" else "delta"
    [[face]] = server.sql(f"CALL publish('t', '{other}')")
    server.sql(f"INSERT INTO t VALUES (5, 'HIDDEN', '', 1, ''); CALL publish('t', '{other}')")
    assert lakelet.value(f"SELECT count(*) FROM lake_scan('{face}', format := '{other}')") == 5
    lakelet.run(f"CREATE TABLE clone SHALLOW CLONE t; CREATE TABLE second LOCATION '{lakelet.location('t')}'")
    assert "outside that location" in ann.fails("FROM clone")
    assert "outside that location" in server.fails("FROM clone")
    assert ann.sql("FROM second ORDER BY id") == SEEN


def test_iceberg_metadata_cannot_name_files_elsewhere(server, lakelet):
    make_table(server, "USING iceberg", key="")
    ann = analyst(server, "CREATE ON NAMESPACE main")
    ann.sql("CREATE TABLE mine USING iceberg AS SELECT 1::BIGINT AS id, 'x' AS region")
    [[stolen]] = server.sql("SELECT manifest_list FROM t.snapshots")
    folder = Path(lakelet.location("mine"), "metadata")
    newest = max(folder.glob("v*.metadata.json"))
    metadata = json.loads(newest.read_text())
    own = Path(metadata["snapshots"][0]["manifest-list"].removeprefix("file:"))
    for manifest_list in [stolen, str(shutil.copy(stolen.removeprefix("file:"), own.with_name("copy.avro")))]:
        metadata["snapshots"][0]["manifest-list"] = manifest_list
        newest = newest.with_name(f"v{int(newest.name[1]) + 1}.metadata.json")
        newest.write_text(json.dumps(metadata))
        for sql in ["FROM mine", "FROM mine.files", "FROM lake_files('mine')", "OPTIMIZE mine"]:
            assert "outside that location" in ann.fails(sql)
    ann.attempt("INSERT OVERWRITE mine VALUES (2, 'y')")
    ann.attempt("CALL system.expire_snapshots('mine', now() + INTERVAL 1 DAY, 1)")
    assert len(server.sql("FROM t")) == 4

    ann.sql(f"CREATE TABLE astray (id INT) USING iceberg TBLPROPERTIES ('write.data.path' = '{lakelet.location('t')}')")
    assert "outside that location" in ann.fails("INSERT INTO astray VALUES (1)")


def test_no_user_reaches_files_settings_secrets_or_extensions(server, lakelet, tmp_path):
    make_table(server, "USING delta")
    ann = analyst(server, "ALL ON LAKE")
    file = tmp_path / "private.csv"
    file.write_text("a\nHIDDEN\n")
    lakelet.run(f"CREATE VIEW of_file AS FROM '{file}'")
    location = lakelet.location("t")
    statements = [
        *(f"FROM {function}('{file}')" for function in ["read_csv", "read_text", "read_blob", "glob", "sniff_csv"]),
        *(
            f"FROM {function}('{file}')"
            for function in ["read_parquet", "read_json", "parquet_metadata", "query_table"]
        ),
        *(f"FROM duckdb_{name}()" for name in ["settings", "secrets", "extensions", "temporary_files", "logs"]),
        f"FROM '{file}'",
        f"FROM '{tmp_path}/absent.txt'",
        f"FROM csv.`{file}`",
        f"FROM read_csv('{server.url}/healthz')",
        f"DESCRIBE FROM read_csv('{file}')",
        f"EXPLAIN FROM read_csv('{file}')",
        f"PIVOT (FROM read_csv('{file}')) ON a",
        f"SELECT 1 LIMIT (SELECT count(*) FROM read_csv('{file}'))",
        f"INSERT INTO t (id, note) SELECT 9, a FROM '{file}'",
        f"CREATE TABLE x AS FROM '{file}'",
        f"CREATE VIEW x AS FROM '{file}'",
        f"FROM query('FROM read_csv(''{file}'')')",
        "FROM of_file",
        "SELECT json_serialize_plan('FROM t')",
        "SELECT stats(amount) FROM t",
        "SELECT nextval('s')",
        "FROM lakelet_staged_rows()",
        "CALL system.not_known_yet()",
        f"FROM lake_scan('{location}')",
        f"FROM delta.`{location}`",
        f"DELETE FROM delta.`{location}`",
        f"FROM lake_history('{location}')",
        f"FROM table_changes('{location}', 0)",
        f"CREATE TABLE delta.`{tmp_path}/new` (a INT)",
        f"COPY t TO '{tmp_path}/out.csv'",
        f"EXPLAIN ANALYZE COPY t TO '{tmp_path}/out.csv'",
        f"COPY t FROM '{file}'",
        f"EXPORT DATABASE '{tmp_path}/out'",
        f"IMPORT DATABASE '{tmp_path}'",
        f"ATTACH '{tmp_path}/other.db' AS other",
        f"CONVERT TO DELTA parquet.`{tmp_path}`",
        f"CALL system.add_files('t', 'parquet.`{tmp_path}`')",
        f"CALL system.discover('{tmp_path}')",
        "SELECT current_setting('temp_directory')",
        "FROM pg_settings",
        "SET memory_limit = '1TB'",
        "SET TimeZone = 'Asia/Tokyo'",
        "RESET threads",
        "PRAGMA database_size",
        "CALL enable_logging()",
        "CHECKPOINT",
        "LOAD json",
        "CREATE SECRET s (TYPE http)",
        "CREATE MACRO temp.lower(x) AS 'eu'",
        "CREATE TEMP TABLE x (a INT)",
        "CREATE TABLE memory.main.x (a INT)",
        "CREATE SCHEMA memory.x",
        "PREPARE p AS SELECT 1",
    ]
    ann.is_refused(*statements)
    for sql in statements:
        server.fails(sql, 403)
    assert not list(tmp_path.glob("out*"))
    assert "Permission denied" in server.fails(
        f"CREATE POLICY p ON t USING (id IN (SELECT id FROM delta.`{location}`))"
    )
    for number in range(3):
        ann.fails(
            f"INSERT INTO t (id) VALUES (1) ON CONFLICT DO UPDATE SET note = (FROM lakelet_prepared_scan({number}))"
        )
    assert ann.sql("SELECT current_user, count(*) FROM range(3), unnest([1, 2])") == [["ann", 6]]


def test_locations_need_a_grant_and_never_nest(server, lakelet, tmp_path):
    make_table(server, "USING delta")
    lakelet.run(f"CREATE TABLE delta.`{tmp_path}/elsewhere` AS SELECT 'HIDDEN' AS a")
    ann = analyst(server, "CREATE ON NAMESPACE main", f"CREATE ON LOCATION '{tmp_path}/team'")
    ann.sql(f"CREATE TABLE a LOCATION '{tmp_path}/team/x/a' AS SELECT 1 AS n")
    (tmp_path / "team" / "link").symlink_to(tmp_path / "elsewhere")
    nested = [f"{tmp_path}/team/x/a/b", f"{tmp_path}/team/x", f"{tmp_path}/team/x/a", lakelet.location("t"), tmp_path]
    outside = [f"{tmp_path}/{path}" for path in ["elsewhere", "team/../elsewhere", "team/link", "teammate"]]
    ann.is_refused(*(f"CREATE TABLE b LOCATION '{location}'" for location in nested + outside))
    for location in nested:
        server.fails(f"CREATE TABLE b (n INT) LOCATION '{location}'", 403)
    server.sql(f"CREATE TABLE b LOCATION '{tmp_path}/elsewhere'")
    assert ann.sql("FROM a") == [[1]]


@every_mode
def test_change_feeds_are_restricted(server, kind):
    key = "PRIMARY KEY" if kind.write_mode == "merge_on_read" else ""
    ann = restricted(server, kind, "SELECT (id, ssn, amount) ON t", key=key)
    first = versions(server)[-1]
    server.sql("UPDATE t SET amount = amount + 1 WHERE id IN (1, 3); DELETE FROM t WHERE id IN (2, 4)")
    changes = ann.sql(f"SELECT * EXCLUDE (_commit_version, _commit_timestamp) FROM table_changes('t', {first})")
    assert sorted(change[:3] for change in changes) == [
        [1, "***", 10],
        [1, "***", 10],
        [1, "***", 11],
        [2, "***", 20],
        [2, "***", 20],
    ]
    assert ann.sql(f"SELECT id, amount FROM table_changes('t', {first}, net := true)") == [[1, 11]]
    server.new_user("bob", "INSERT ON t").fails(f"FROM table_changes('t', {first})", 403)


@every_format
def test_materialised_views_hold_no_more_than_the_user_may_see(server, kind):
    ann = restricted(server, kind, "ALL ON NAMESPACE main")
    server.sql(
        "CREATE VIEW v AS FROM t; CREATE MATERIALIZED VIEW m AS SELECT region, count(*) AS n FROM v GROUP BY ALL"
    )
    server.sql("CREATE MATERIALIZED VIEW above AS FROM m")
    ann.is_refused(
        "FROM m",
        "FROM above",
        "FROM lake_files('m')",
        f"FROM table_changes('m', {versions(server, 'm')[0]})",
        "CREATE MATERIALIZED VIEW own AS FROM t",
        "REFRESH MATERIALIZED VIEW m",
        "CREATE TABLE own (id BIGINT) TBLPROPERTIES ('lakelet.view.query' = 'SELECT id FROM t')",
    )
    assert server.new_user("bob", "SELECT ON m").value("SELECT count(*) FROM m") == 2
    server.sql("CREATE POLICY p ON m FOR analyst USING (region = 'eu')")
    assert ann.sql("FROM m") == [["eu", 2]]


@every_format
def test_a_materialised_view_answers_for_the_rows_of_its_former_sources(serve, kind):
    server = serve("--refresh-interval", "off")
    ann = restricted(server, kind, "ALL ON NAMESPACE main")
    server.sql(f"""CREATE TABLE open {kind.clauses()} AS FROM t LIMIT 0; CREATE VIEW v AS FROM t;
        CREATE MATERIALIZED VIEW m {kind.clauses()} AS FROM v; CREATE MATERIALIZED VIEW direct AS FROM t""")
    old = versions(server, "m")[-1]
    server.sql("CREATE OR REPLACE VIEW v AS FROM open")
    ann.is_refused("FROM m")
    server.sql("INSERT INTO open (id) VALUES (7); REFRESH MATERIALIZED VIEW m; INSERT INTO open (id) VALUES (8)")
    assert ann.sql("SELECT id FROM m") == [[7]]
    ann.is_refused(f"FROM m VERSION AS OF {old}", f"FROM table_changes('m', {old})")
    ann.is_refused(f"FROM m.files VERSION AS OF {old}", f"RESTORE m TO VERSION AS OF {old}", "DELETE FROM m")
    server.sql(f"RESTORE m TO VERSION AS OF {old}")
    ann.is_refused("FROM m")

    server.sql(f"ALTER TABLE t RENAME TO former; CREATE TABLE t {kind.clauses()} AS FROM open")
    ann.is_refused("FROM direct")
    server.sql("REFRESH MATERIALIZED VIEW direct")
    assert ann.sql("SELECT id FROM direct ORDER BY id") == [[7], [8]]


def test_sparks_dialect_is_governed_alike(serve, tmp_path):
    server = serve("--dialect", "spark")
    make_table(server, "USING delta")
    ann = analyst(server, "SELECT, UPDATE ON t", "CREATE ON NAMESPACE main")
    restrict(server)
    ann.sql("CREATE VIEW v AS SELECT * FROM t; REFRESH TABLE t; ANALYZE TABLE t COMPUTE STATISTICS")
    assert ann.sql("SELECT * FROM v ORDER BY id") == SEEN
    assert ann.sql("SELECT current_user, current_timezone()") == [["ann", "UTC"]]
    assert ann.sql('SELECT count(*) FROM t WHERE id > 2 AND raise_error(note) = "x"') == [[0]]
    assert "***" in ann.fails("SELECT CAST(ssn AS INT) FROM t")
    assert ann.sql("SHOW MASKS FOR analyst ON t") == [["main.t", "ssn", "analyst", None]]
    ann.sql("UPDATE t SET note = concat(ssn, '!')")
    assert server.sql("SELECT ssn, note FROM t WHERE id = 1") == [["MASKED-1", "***!"]]
    ann.is_refused(
        f"SELECT * FROM parquet.`{tmp_path}`",
        f"SELECT * FROM json.`{tmp_path}`",
        f"REFRESH TABLE csv.`{tmp_path}`",
        "SELECT duckdb.current_setting('temp_directory')",
        "SET spark.sql.session.timeZone = Asia/Tokyo",
        "CACHE TABLE c AS SELECT * FROM t",
        "CREATE TEMPORARY VIEW c AS SELECT * FROM t",
    )
