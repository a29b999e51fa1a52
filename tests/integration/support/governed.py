"""A table with rows and values that a user of the server must never get to see."""

import json

# Whatever a restricted user must not see holds one of these, and no statement of theirs does.
MARKS = ("HIDDEN", "MASKED", "7654321")

COLUMNS = "id BIGINT {key}, region VARCHAR, ssn VARCHAR, amount BIGINT, note VARCHAR"
ROWS = """(1, 'eu', 'MASKED-1', 10, 'one'), (2, 'eu', 'MASKED-2', 20, 'two'),
          (3, 'HIDDEN-us', 'MASKED-3', 76543210, 'HIDDEN-3'), (4, 'HIDDEN-us', 'MASKED-4', 76543211, 'HIDDEN-4')"""
SEEN = [[1, "eu", "***", 10, "one"], [2, "eu", "***", 20, "two"]]


def assert_shows_nothing(reply, sql):
    text = reply.body.decode(errors="replace")
    assert not [mark for mark in MARKS if mark in text], f"{sql}\n{text}"
    assert reply.status < 500, f"{sql}\n{text}"


class Watched:
    """A client whose every answer is searched for the marks."""

    def __init__(self, client):
        self.client = client

    def attempt(self, sql, params=None):
        reply = self.client.attempt(sql, params)
        assert_shows_nothing(reply, sql)
        return reply

    def sql(self, sql, params=None):
        reply = self.attempt(sql, params)
        assert reply.status == 200, f"status {reply.status}: {reply.body}\n{sql}"
        return reply.json["rows"]

    def text(self, sql):
        return json.dumps(self.sql(sql))

    def fails(self, sql):
        reply = self.attempt(sql)
        assert reply.status >= 400, f"it succeeded: {reply.body}\n{sql}"
        return reply.error

    def is_refused(self, *statements):
        for sql in statements:
            reply = self.attempt(sql)
            assert reply.status == 403, f"status {reply.status}: {reply.body}\n{sql}"


def make_table(server, clauses, name="t", key="PRIMARY KEY"):
    server.sql(f"CREATE TABLE {name} ({COLUMNS.format(key=key)}) {clauses}")
    server.sql(f"INSERT INTO {name} VALUES {ROWS}")


def restrict(server, table="t"):
    server.sql(f"CREATE POLICY eu_only ON {table} FOR analyst USING (region = 'eu')")
    server.sql(f"ALTER TABLE {table} ALTER COLUMN ssn SET MASK '***' FOR analyst")


def analyst(server, *grants):
    """The user ann, who has the role analyst with these grants."""
    user = server.new_user("ann")
    server.sql("CREATE ROLE analyst; GRANT analyst TO ann")
    for grant in grants:
        server.sql(f"GRANT {grant} TO analyst")
    return Watched(user)
