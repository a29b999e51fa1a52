"""Change feeds as lists of (type, version, row), where a row is its text, which tells -0.0 from 0.0."""

from collections import Counter

ADDED = "_change_type, _commit_version, _commit_timestamp"
CAME = ("insert", "update_postimage")


def read_feed(session, call, columns=f"*COLUMNS(* EXCLUDE ({ADDED}))"):
    rows = session.rows(f"SELECT _change_type AS t, _commit_version AS v, row({columns})::VARCHAR AS r FROM {call}")
    return [(row["t"], row["v"], row["r"]) for row in rows]


def read_state(session, table):
    return Counter(row["r"] for row in session.rows(f"SELECT row(*COLUMNS(*))::VARCHAR AS r FROM {table}"))


def replay(state, feed):
    """No change may take a row that is not there."""
    state = Counter(state)
    for kind, version, row in feed:
        state[row] += 1 if kind in CAME else -1
        assert state[row] >= 0, f"version {version} has a {kind} of {row}, which the table lacked"
    return +state
