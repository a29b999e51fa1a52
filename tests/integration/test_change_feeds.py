"""Replaying a change feed rebuilds its table, whatever random statements made it. See test_random_statements.py."""

import os
from collections import Counter
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from random import Random

import pytest

from support.feeds import CAME, read_feed, read_state, replay
from support.random_sql import RandomSql
from support.session import Session, StatementError
from support.table_kinds import KINDS, every_format

STEPS = 16
HUDI_MODE = "'hoodie.table.cdc.enabled' = 'true', 'hoodie.table.cdc.supplemental.logging.mode' = '{}'"
PROPERTIES = {
    "delta": ["'delta.enableChangeDataFeed' = 'true'", "'delta.enableRowTracking' = 'true'"],
    "iceberg": [],
    "hudi": [HUDI_MODE.format(mode) for mode in ("data_before_after", "data_before", "op_key_only")],
}


def seeds():
    first, _, last = os.environ.get("LAKELET_TEST_SEEDS", "0-3").partition("-")
    return range(int(first), int(last or first) + 1)


class RandomHistory:
    """The table `t`, and its rows after each commit since its columns last changed."""

    def __init__(self, session, kind, seed):
        self.session = session
        self.random = Random(f"{kind} {seed}")
        unwidened = {"delta": [], "iceberg": ["DECIMAL(9,2)"], "hudi": ["DECIMAL(9,2)"]}[kind.format.name]
        self.sql = RandomSql(self.random, 30, unwidened, kind.format.partitions_by_time)
        self.sql.is_keyed = seed % 2 == 0
        self.alters = seed % 4 >= 2
        self.states = []
        clauses = kind.clauses(self.sql.partitioned_by, checkpoint_interval=self.random.choice([3, 50]))
        self.extra = self.random.choice([None, *PROPERTIES[kind.format.name]]) if seed % 3 else None
        clauses = f"{clauses[:-1]}, {self.extra})" if self.extra else clauses
        self.run(f"CREATE TABLE t ({self.sql.definitions()}{', PRIMARY KEY (id)' * self.sql.is_keyed}) {clauses}")

    def run(self, sql):
        print(f"{sql};")
        return self.session.rows(sql)

    def change(self, statements=1):
        try:
            self.run("; ".join(["BEGIN", *(self.sql.change().sql for _ in range(statements)), "COMMIT"]))
        except StatementError as error:
            assert "Duplicate key" in error.message or "bad row" in error.message

    def single_change(self):
        with suppress(StatementError):
            self.run(self.sql.change().sql)

    def alter(self):
        statement = self.sql.alter()
        self.run(statement.sql)
        self.sql.columns = statement.columns
        self.states = []

    def restore(self):
        if len(self.states) > 1:
            self.run(f"RESTORE TABLE t TO VERSION AS OF {self.random.choice(self.states[1:])[0]}")

    def step(self):
        weights = {self.single_change: 12, lambda: self.change(3): 2, self.restore: 1, self.alter: 2 * self.alters}
        weights |= {
            lambda: self.run("OPTIMIZE t"): 1,
            lambda: self.run(self.sql.insert().sql + " ON CONFLICT DO NOTHING" * self.sql.is_keyed): 2,
        }
        self.random.choices(list(weights), list(weights.values()))[0]()
        for row in self.session.rows("DESCRIBE HISTORY t LIMIT 1"):
            if not self.states or self.states[-1][0] != row["version"]:
                self.states.append((row["version"], read_state(self.session, "t")))


def check_keys(feed):
    """A key has one change in a commit, or the two images of an update."""
    for _, changes in groupby(feed, lambda change: change[1]):
        by_key = {}
        for kind, _, row in changes:
            by_key.setdefault(row[1:].split(",")[0], []).append(kind)
        for kinds in by_key.values():
            assert kinds in (["insert"], ["delete"], ["update_preimage", "update_postimage"])


@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize("seed", seeds())
def test_replaying_a_feed_rebuilds_the_table(lakelet, kind, seed):
    with Session(lakelet, "--threads", 2) as session:
        table = RandomHistory(session, kind, seed)
        for _ in range(STEPS):
            table.step()
        now = read_state(session, "t")
        assert replay({}, read_feed(session, "table_changes('t', 0)")) == now
        assert replay({}, read_feed(session, "table_changes('t', 0, net := true)")) == now

        # A version comes twice where a restore went back to it.
        history = Counter(row["version"] for row in session.rows("DESCRIBE HISTORY t"))
        places = [place for place, (version, _) in enumerate(table.states) if place > 0 and history[version] == 1]
        for first in table.random.sample(places, min(len(places), 5)):
            last = table.random.choice([first, *(place for place in places if place >= first)])
            before, after = table.states[first - 1][1], table.states[last][1]
            bounds = f"'t', {table.states[first][0]}, {table.states[last][0]}"
            feed = read_feed(session, f"table_changes({bounds})")
            assert replay(before, feed) == after
            net = read_feed(session, f"table_changes({bounds}, net := true)")
            assert Counter(row for kind, _, row in net if kind in CAME) == after - before
            assert Counter(row for kind, _, row in net if kind not in CAME) == before - after
            if table.sql.is_keyed:
                check_keys([(kind, 0, row) for kind, _, row in net])
            if table.sql.is_keyed and not table.extra and first == last:
                check_keys(feed)
                assert Counter(feed) == Counter(net)


@every_format
def test_a_small_change_reads_only_its_own_files(lakelet, kind):
    clauses = kind.clauses("part").replace("copy_on_write", "merge_on_read")
    lakelet.run(f"""CREATE TABLE t (id INT PRIMARY KEY, v INT, part INT) {clauses};
                    INSERT INTO t SELECT range, 0, range // 1000 FROM range(4000);
                    INSERT OR REPLACE INTO t VALUES (1, 1, 0); INSERT OR REPLACE INTO t VALUES (2, 2, 0)""")
    version = lakelet.value("SELECT version FROM lake_history('t') LIMIT 1")
    for file in lakelet.rows("SELECT path FROM lake_files('t') WHERE partition['part'] <> '0'"):
        Path(file["path"]).unlink()
    assert [(kind, row) for kind, _, row in read_feed(lakelet, f"table_changes('t', {version})")] == [
        ("update_preimage", "(2, 0, 0)"),
        ("update_postimage", "(2, 2, 0)"),
    ]
    assert "is gone" in (error := lakelet.fails("FROM table_changes('t', 0)")) or "cleaned or lost" in error
