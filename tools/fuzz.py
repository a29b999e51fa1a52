"""./dev fuzz."""

from collections.abc import Sequence

from tools.build import build, executable
from tools.fuzz_seeds import make_lake, seeds
from tools.process import ROOT, DevError, call, say
from tools.toolchain import sanitizer_settings

_FOLDER = ROOT / "build" / "fuzz"
# An input of a few kilobytes that needs more than this is a finding.
_LIMITS = ("-timeout=10", "-rss_limit_mb=2048", "-malloc_limit_mb=1100", "-max_len=16384")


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
        options = [*_LIMITS, f"-max_total_time={seconds}", f"-artifact_prefix={corpus}-", "-print_final_stats=1"]
        env = {**sanitizer_settings(), "LAKELET_FUZZ_TARGET": name, "LAKELET_FUZZ_LAKE": str(lake)}
        if call([executable("fuzz", "address"), *options, "-verbosity=0", corpus], env) != 0:
            failed.append(name)
    if failed:
        raise DevError(f"the fuzzer found faults in {', '.join(failed)}; their inputs are in {_FOLDER}")
    return 0
