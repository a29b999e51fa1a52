"""Replays the fuzzer's seeds and damaged copies of them, so that its targets keep reaching the parsers."""

import random

import pytest

from tools.fuzz_seeds import make_lake, seeds
from tools.process import run_quietly

TARGETS = ["avro", "vector", "puffin", "index", "dialect", "pgoutput", "binlog", "delta", "iceberg", "hudi"]
TARGETS += [
    "text",
    "variant",
    "parquet",
    "snappy",
    "kafka",
    "archive",
    "checkpoint",
    "http",
    "rest",
    "access",
    "messages",
]


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    return make_lake(tmp_path_factory.mktemp("fuzz") / "lake")


@pytest.mark.parametrize("target", TARGETS)
def test_seeds_are_read_and_damage_is_survived(program, tables, tmp_path, target):
    def accepted(inputs):
        files = [tmp_path / str(number) for number in range(len(inputs))]
        for file, content in zip(files, inputs, strict=True):
            file.write_bytes(content)
        env = {"LAKELET_FUZZ_TARGET": target, "LAKELET_FUZZ_LAKE": str(tables)}
        return int(run_quietly([program("fuzz"), *files], env))

    sound = seeds(tables)[target]
    # Some statements are of one dialect alone.
    assert accepted(sound) >= max(1, len(sound) * (0.5 if target == "dialect" else 1))
    chance = random.Random(1)
    accepted([seed[: chance.randrange(len(seed))] for seed in chance.choices(sound, k=100)])
