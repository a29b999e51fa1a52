"""`lakelet serve`, run as a user would."""

import http.client
import json
import os
import re
import signal
import subprocess
import time
from dataclasses import dataclass
from urllib.parse import urlsplit

from support.command import TIMEOUT_SECONDS

ADMIN_TOKEN = "admin-token-of-the-tests-0123456789"


def wait_until(condition):
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def error(self):
        return self.json["error"]["message"]


class Client:
    """One user of a server. Each call has a connection of its own, so threads can share it."""

    def __init__(self, url, token, tls=None):
        self.url = url
        self.token = token
        self.tls = tls

    def connect(self):
        address = urlsplit(self.url).netloc
        if self.tls:
            return http.client.HTTPSConnection(address, timeout=TIMEOUT_SECONDS, context=self.tls)
        return http.client.HTTPConnection(address, timeout=TIMEOUT_SECONDS)

    def send(self, method, path, body=None, headers=None, connection=None):
        """Gives the connection, on which the response is still to be read. A dict or list is sent as JSON."""
        connection = connection or self.connect()
        if isinstance(body, dict | list):
            body = json.dumps(body)
        bearer = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        connection.request(method, path, body.encode() if isinstance(body, str) else body, bearer | (headers or {}))
        return connection

    def request(self, method, path, body=None, headers=None):
        connection = self.send(method, path, body, headers)
        try:
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def attempt(self, sql, params=None):
        return self.request("POST", "/api/sql", {"sql": sql, "params": params})

    def sql(self, sql, params=None):
        """The rows, as lists, of a script that must succeed."""
        reply = self.attempt(sql, params)
        assert reply.status == 200, f"status {reply.status}: {reply.body}\n{sql}"
        return reply.json["rows"]

    def value(self, sql, params=None):
        [[value]] = self.sql(sql, params)
        return value

    def fails(self, sql, status=400):
        """The error's message."""
        reply = self.attempt(sql)
        assert reply.status == status, f"status {reply.status}, not {status}: {reply.body}\n{sql}"
        return reply.error

    def post_rows(self, table, rows, mode=None, key=None):
        """`rows` are dictionaries, or JSON Lines."""
        lines = rows if isinstance(rows, str | bytes) else "".join(json.dumps(row) + "\n" for row in rows)
        path = f"/api/tables/{table}/rows" + (f"?mode={mode}" if mode else "")
        return self.request("POST", path, lines, {"Idempotency-Key": key} if key else {})

    def metric(self, series):
        """The value of a series such as `name{label="value"}`, or 0 if there is none yet."""
        text = self.request("GET", "/metrics").body.decode()
        found = re.search(rf"^{re.escape(series)} (\S+)$", text, re.MULTILINE)
        return float(found[1]) if found else 0


class Server(Client):
    """A server on the lake of a `Lakelet`, with free ports, and its admin. `output` is what it printed at its start."""

    def __init__(self, lakelet, log_file, options=(), token=ADMIN_TOKEN, tls=None, free=("--port", "--flight-port")):
        super().__init__(None, token, tls)
        ports = [word for flag in free if flag not in options for word in (flag, 0)]
        self.command = lakelet.command(*ports, *options)
        self.command[1] = "serve"
        self.env = {**os.environ, "XDG_STATE_HOME": str(log_file.parent), **lakelet.env}
        self.env["LAKELET_ADMIN_TOKEN"] = token or ""
        self.log_file = log_file
        self.start()

    def start(self):
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(self.command, env=self.env, stdout=subprocess.PIPE, stderr=log, text=True)
        self.output = ""
        with self.process.stdout as lines:
            for line in lines:
                self.output += line
                if line.startswith("Flight SQL on "):
                    self.flight_url = line.split()[-1]
                if line.startswith("Listening on "):
                    self.url = line.split()[-1]
                    return
        raise AssertionError(f"exit status {self.process.wait()}: {self.log_file.read_text()}")

    def stop(self, how=signal.SIGTERM):
        """Gives the exit status."""
        self.process.send_signal(how)
        return self.process.wait(TIMEOUT_SECONDS)

    def restart(self, how=signal.SIGTERM):
        self.stop(how)
        self.start()

    def client(self, token):
        return Client(self.url, token, self.tls)

    def new_user(self, name, *grants):
        """A client for a new user. A grant is such as "SELECT ON t"."""
        reply = self.attempt(f"CREATE USER {name}").json
        for grant in grants:
            self.sql(f"GRANT {grant} TO {name}")
        return self.client(reply["rows"][0][reply["columns"].index("token")])

    def log(self):
        return [json.loads(line) for line in self.log_file.read_text().split("\n")[:-1]]
