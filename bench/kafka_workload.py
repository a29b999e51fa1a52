"""JSON upserts from Kafka."""

import random
import shutil
import time
import uuid
from pathlib import Path
from typing import Any

from bench.checks import require_results
from bench.engine import THREADS, Engine, Role, run_measured
from bench.lag import LAG, measure_lag
from bench.lakelet_engines import Lakelet, run_script
from bench.workload import Bound, Trial, Workload, size_of
from tools.build import executable
from tools.kafka import kafka_broker, use_kafka_client

_RATE = "upserts/s"
_TARGET_RATE = 200_000
_PARTITIONS = 4
_BURST = 1000
_COLUMNS = "id VARCHAR PRIMARY KEY, ts TIMESTAMPTZ, n BIGINT, note VARCHAR"


class _Topic:
    """Rows of the UUID table under random keys. `latest` has the `n` of each key's last message."""

    def __init__(self, address: str, keys: list[str]) -> None:
        use_kafka_client()
        import confluent_kafka.admin

        settings: dict[str, Any] = {"bootstrap.servers": address, "log_level": 0}
        admin = confluent_kafka.admin.AdminClient(settings)
        admin.create_topics([confluent_kafka.admin.NewTopic("rows", _PARTITIONS)])["rows"].result()
        self._producer = confluent_kafka.Producer({**settings, "enable.idempotence": True})
        self._keys = keys
        self._chance = random.Random(1)
        self.sent = 0
        self.latest: dict[str, int] = {}

    def send(self, count: int, rate: float | None = None) -> int:
        start = time.monotonic()
        for done in range(0, count, _BURST):
            for n, key in enumerate(self._chance.choices(self._keys, k=_BURST), self.sent):
                row = f'{{"id":"{key}","ts":"2026-01-01T00:00:{n % 60:02}Z","n":{n},"note":"{n:08}{key[:13:-1]}"}}'
                self._producer.produce("rows", row, key)
                self.latest[key] = n
            self.sent += _BURST
            while len(self._producer) > 50 * _BURST:
                self._producer.poll(0.01)
            self._producer.poll(0)
            if rate:
                time.sleep(max(0, start + done / rate - time.monotonic()))
        self._producer.flush()
        return count


class Ingest(Workload):
    """4 million JSON upserts of 2 million UUIDs from Kafka, and then the lag under 100,000 a second"""

    bounds = (Bound(_RATE, least=_TARGET_RATE, goal=500_000), Bound(LAG, most=2, goal=1))
    roles = frozenset({Role.SUBJECT})

    def prepare(self) -> None:
        self._keys = [str(uuid.uuid4()) for _ in range(int(2_000_000 * self.sizes.scale_factor))]

    def trial(self, engine: Engine) -> Trial:
        assert isinstance(engine, Lakelet)
        lake = self._lake(engine)
        run_script(lake, [f"CREATE TABLE t ({_COLUMNS}) USING {engine.table_format}"], [])
        with kafka_broker(quick_start=False) as addresses:
            topic = _Topic(addresses["PLAINTEXT"], self._keys)
            topic.send(2 * len(self._keys))
            command: list[str | Path] = [executable("lakelet"), "ingest", f"kafka://{addresses['PLAINTEXT']}/rows"]
            command += ["--into=t", f"--lake={lake}", f"--threads={THREADS}"]
            start = time.perf_counter()
            run, _, _ = run_measured([*command, "--once"], "")
            run.steps = [time.perf_counter() - start]
            figures = {_RATE: topic.sent / run.steps[0]}
            figures[LAG] = measure_lag(
                command, lambda: topic.send(_BURST), lambda: topic.send(len(self._keys), _TARGET_RATE / 2)
            )
        sums = engine.query(lake, ["t"], ["SELECT count(*), sum(n)::BIGINT FROM t"])
        require_results(sums.results, [[[len(topic.latest), sum(topic.latest.values())]]])
        trial = Trial(run.steps[0], size_of(lake), run, figures)
        shutil.rmtree(lake)
        return trial
