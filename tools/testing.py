"""./dev test and ./dev python. pytest runs all three kinds of test; tests/conftest.py teaches it the other two."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tools import packages
from tools.build import build
from tools.environments import virtual_environment
from tools.process import LOOPBACK_ONLY, ROOT, DevError, call, cpu_count, say
from tools.spark import spark_packages
from tools.toolchain import SANITIZED_PRESETS, sanitizer_settings

TESTS = ROOT / "tests"
# The two Sparks take longest, so more would not end sooner.
_MOST_PROCESSES = 3


@dataclass(frozen=True)
class Part:
    path: Path
    # What to build first. Integration tests name nothing here: their fixtures build what they use.
    target: str | None = None

    def matches(self, text: str) -> bool:
        return text.rstrip("/") in self.path.relative_to(ROOT).as_posix() or text == self.target


def unit_test_target(folder: Path) -> str | None:
    is_suite = folder.parent == TESTS / "unit" and folder.name != "support" and any(folder.rglob("*.cpp"))
    return f"{folder.name}_tests" if is_suite else None


def all_parts() -> list[Part]:
    return [
        *(Part(folder, target) for folder in sorted(TESTS.glob("unit/*")) if (target := unit_test_target(folder))),
        *(Part(file, "sqllogic") for file in sorted(TESTS.glob("sql/**/*.test"))),
        *(Part(file) for file in sorted(TESTS.glob("integration/**/test_*.py"))),
    ]


def run_tests(
    text: str | None, pytest_arguments: Sequence[str], jobs: int | None = None, preset: str = "release"
) -> int:
    """A sanitized preset runs the unit tests and the SQL files alone."""
    parts = [part for part in all_parts() if part.matches(text or "") and (part.target or preset == "release")]
    if not parts:
        raise DevError(f"no test's path contains {text!r}; try unit, sql, integration, or a folder or file in them")
    if targets := sorted({part.target for part in parts if part.target}) if text or preset != "release" else ["all"]:
        build(targets, jobs, preset)
    sharing = [] if text else ["--numprocesses", str(min(cpu_count(), _MOST_PROCESSES)), "--dist", "loadgroup"]
    paths = [part.path for part in parts]
    env = {**LOOPBACK_ONLY, "LAKELET_DEV_PRESET": preset, **(sanitizer_settings() if preset != "release" else {})}
    return call([_python(), "-m", "pytest", *paths, *sharing, *pytest_arguments], env)


def run_sanitized_tests(text: str | None, pytest_arguments: Sequence[str], jobs: int | None = None) -> int:
    """Runs every sanitized preset, whatever became of those before it."""
    passed = {}
    for preset in SANITIZED_PRESETS:
        try:
            passed[preset] = run_tests(text, pytest_arguments, jobs, preset) == 0
        except DevError as error:
            say(str(error))
            passed[preset] = False
    say(", ".join(f"{preset}: {'clean' if is_clean else 'FAILED'}" for preset, is_clean in passed.items()))
    return 0 if all(passed.values()) else 1


def run_python(arguments: Sequence[str]) -> int:
    path = os.pathsep.join(map(str, [ROOT, TESTS / "integration", spark_packages()]))
    return call([_python(), *arguments], {**LOOPBACK_ONLY, "PYTHONPATH": path}, cwd=Path.cwd())


def _python() -> Path:
    return virtual_environment("tests", packages.TESTS) / "bin/python"
