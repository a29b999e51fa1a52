"""A real PostgreSQL server on loopback."""

import secrets
from contextlib import closing, contextmanager

import psycopg2

from tools.postgresql import FOR_REPLICATION, Server, running_server


class Postgresql(Server):
    def connect(self, database="postgres"):
        connection = psycopg2.connect(self.uri(database))
        connection.autocommit = True
        return connection

    def fresh_uri(self):
        """That of an empty database."""
        name = f"test_{secrets.token_hex(8)}"
        self.execute(f"CREATE DATABASE {name}")
        return self.uri(name)

    def execute(self, sql):
        with closing(self.connect()) as connection:
            connection.cursor().execute(sql)


@contextmanager
def running_postgresql(settings=FOR_REPLICATION):
    with running_server(settings) as server:
        yield Postgresql(**vars(server))
