"""./dev fuzz."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from tools.build import build, executable
from tools.fuzz_seeds import make_lake, seeds, words
from tools.process import ROOT, DevError, say
from tools.toolchain import sanitizer_settings

_FOLDER = ROOT / "build" / "fuzz"
# An input of a few kilobytes that needs more than this is a finding.
_LIMITS = ("-timeout=10", "-rss_limit_mb=2048", "-malloc_limit_mb=256", "-max_len=32768")


def fuzz(names: Sequence[str], seconds: int, jobs: int | None = None) -> int:
    """What earlier runs found stays in build/fuzz/, until that is deleted."""
    lake = _FOLDER / "lake/main"
    inputs = seeds(lake if lake.exists() else make_lake(lake.parent))
    if unknown := set(names) - set(inputs):
        raise DevError(f"no fuzz target is called {', '.join(sorted(unknown))}; choose from {', '.join(inputs)}")
    build(["fuzz"], jobs, "address")
    failed = []
    for name in names or inputs:
        corpus = _FOLDER / name
        corpus.mkdir(exist_ok=True)
        for number, seed in enumerate(inputs[name]):
            (corpus / f"seed-{number}").write_bytes(seed)
        say(f"fuzzing {name} for {seconds} s")
        if not _run(name, corpus, lake, seconds):
            failed.append(name)
    if failed:
        raise DevError(f"the fuzzer found faults in {', '.join(failed)}; their inputs are in {_FOLDER}")
    return 0


def _run(name: str, corpus: Path, lake: Path, seconds: int) -> bool:
    dictionary = corpus.with_suffix(".words")
    dictionary.write_text("".join(f'"{word}"\n' for word in words(name)))
    options = [*_LIMITS, f"-max_total_time={seconds}", f"-artifact_prefix={corpus}-", f"-dict={dictionary}"]
    env = {**os.environ, **sanitizer_settings(), "LAKELET_FUZZ_TARGET": name, "LAKELET_FUZZ_WORDS": str(dictionary)}
    if name in ("delta", "iceberg", "hudi", "archive", "checkpoint"):
        env["LAKELET_FUZZ_LAKE"] = str(lake)
    log = corpus.with_suffix(".log")
    with log.open("w") as output:
        command: list[str | Path] = [executable("fuzz", "address"), *options, corpus]
        status = subprocess.run(command, env=env, stderr=output, check=False).returncode
    # The last line of progress has the executions and the coverage, and any report follows it.
    lines = log.read_text(errors="replace").splitlines()
    last = max((number for number, line in enumerate(lines) if " cov: " in line), default=0)
    print("\n".join(lines[last:] if status != 0 else lines[last : last + 1]), flush=True)
    return status == 0
