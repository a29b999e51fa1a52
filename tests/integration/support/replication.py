"""A database of a real server, and the pipeline that follows it."""

import secrets

import pytest

from support.ingest import Ingester, ingest

every_server = pytest.mark.parametrize("dbms", ["postgresql", "mysql"])


class Database:
    """Empty at first. `table` is the one that pipelines follow into the table of that name, or None for all."""

    def __init__(self, server, lakelet):
        self.server = server
        self.lakelet = lakelet
        self.name = f"test_{secrets.token_hex(8)}"
        server.execute(f"CREATE DATABASE {self.name}")
        self.connection = server.connect(self.name)
        self.is_mysql = server.uri(self.name).startswith("mysql")

    def run(self, script):
        """Gives the rows of the last statement."""
        cursor = self.connection.cursor()
        cursor.execute(script)
        while True:
            rows = list(cursor.fetchall()) if cursor.description else []
            if not (self.is_mysql and cursor.nextset()):
                return rows

    def create_keyless(self, table, columns):
        self.run(f"CREATE TABLE {table} ({columns})")
        if not self.is_mysql:
            self.run(f"ALTER TABLE {table} REPLICA IDENTITY FULL")

    def arguments(self, table="t", settings=(), user="lakelet"):
        query = "&".join([*([f"table={table}"] if table else []), *settings])
        return [f"{self.server.uri(self.name, user)}?{query}", "--into", table or "main"]

    def ingest(self, *options, status=0, **address):
        output = ingest(self.lakelet, *self.arguments(**address), *options, status=status)
        assert self.server.password not in output
        return output

    def catch_up(self, *options, **others):
        return self.ingest("--once", *options, **others)

    def follow(self, *options, **address):
        return Ingester(self.lakelet, *self.arguments(**address), "--interval", "50ms", *options)

    def lake_rows(self, table="t"):
        """In order, or None while the table is missing."""
        if self.lakelet.attempt(f"DESCRIBE {table}").returncode != 0:
            return None
        return sorted((tuple(row.values()) for row in self.lakelet.rows(f"FROM {table}")), key=repr)

    def source_rows(self, table="t"):
        return sorted(self.run(f"SELECT * FROM {table}"), key=repr)

    def is_equal(self, *tables):
        return all(self.lake_rows(table) == self.source_rows(table) for table in tables or ["t"])

    def assert_equal(self, *tables):
        for table in tables or ["t"]:
            assert self.lake_rows(table) == self.source_rows(table)
