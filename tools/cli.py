"""The command line of ./dev."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from tools import packages
from tools.build import build
from tools.environments import virtual_environment
from tools.fuzz import fuzz
from tools.lint import format_sources, lint
from tools.precompiled import PRESET_FLAGS
from tools.process import LOOPBACK_ONLY, ROOT, DevError, call, say
from tools.testing import run_python, run_sanitized_tests, run_tests
from tools.wheel import make_wheel


def _run_demo(arguments: Sequence[str]) -> int:
    return call([sys.executable, "-m", "examples.demo", *arguments], LOOPBACK_ONLY)


def _run_benchmarks(arguments: Sequence[str]) -> int:
    return call([virtual_environment("bench", packages.BENCH) / "bin/python", "-m", "bench", *arguments], LOOPBACK_ONLY)


# These hand all their arguments to a program that has a command line of its own.
_FORWARDED: dict[str, tuple[Callable[[Sequence[str]], int], str]] = {
    "demo": (_run_demo, "load TPC-H into Delta tables, then query, change and compact them"),
    "bench": (_run_benchmarks, "race Lakelet against its peers"),
    "python": (run_python, "run the tests' Python, which has pyarrow, duckdb, deltalake and pyspark"),
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="./dev", description="Each command first sets up whatever it lacks.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    parallel = argparse.ArgumentParser(add_help=False)
    parallel.add_argument("-j", "--jobs", type=int, metavar="N", help="files to compile at once (default: all cores)")

    command = commands.add_parser("build", parents=[parallel], help="build the lakelet command, or the named targets")
    command.add_argument(
        "targets", nargs="*", metavar="TARGET", help="such as python, lakelet_table, model_tests or all"
    )
    command.add_argument("--preset", choices=PRESET_FLAGS, default="release")

    command = commands.add_parser(
        "test", parents=[parallel], help="run the tests", epilog="Further options, such as -k NAME or -x, go to pytest."
    )
    command.add_argument("filter", nargs="?", metavar="FILTER", help="text in a test's path, such as unit/model or sql")
    command.add_argument("--sanitize", action="store_true", help="the unit and SQL tests, under the sanitizers")

    command = commands.add_parser("fuzz", parents=[parallel], help="fuzz the parsers, or the named ones")
    command.add_argument("targets", nargs="*", metavar="TARGET", help="such as avro, delta or dialect")
    command.add_argument("--seconds", type=int, default=180, metavar="N", help="for each (default: 180)")

    command = commands.add_parser("wheel", parents=[parallel], help="build the Python package's wheel")
    command.add_argument("-o", "--output", type=Path, default=ROOT / "dist", metavar="FOLDER", help="(default: dist)")

    command = commands.add_parser("lint", parents=[parallel], help="check formatting, layering, warnings and types")
    command.add_argument("paths", nargs="*", type=Path, metavar="PATH")

    command = commands.add_parser("format", help="format the sources in place")
    command.add_argument("paths", nargs="*", type=Path, metavar="PATH")

    for name, (_, description) in _FORWARDED.items():
        commands.add_parser(name, help=description)
    return parser


def _run(arguments: Sequence[str]) -> int:
    if arguments and arguments[0] in _FORWARDED:
        return _FORWARDED[arguments[0]][0](arguments[1:])
    if arguments and arguments[0] == "test":
        # Otherwise the value of a pytest option would be taken for the filter.
        own = next((i for i, word in enumerate(arguments) if _is_pytest_option(word)), len(arguments))
        options = _parser().parse_args(arguments[:own])
        return (run_sanitized_tests if options.sanitize else run_tests)(options.filter, arguments[own:], options.jobs)
    options = _parser().parse_args(arguments)
    if options.command == "lint":
        return lint(options.paths, options.jobs)
    if options.command == "fuzz":
        return fuzz(options.targets, options.seconds, options.jobs)
    if options.command == "format":
        return format_sources(options.paths)
    if options.command == "wheel":
        print(make_wheel(options.output.resolve(), options.jobs))
        return 0
    build(options.targets or ["lakelet", "lakelet-server", "library"], options.jobs, options.preset)
    return 0


def _is_pytest_option(word: str) -> bool:
    return word.startswith("-") and not word.startswith(("-j", "--jobs", "-h", "--help", "--sanitize"))


def main() -> int:
    try:
        return _run(sys.argv[1:])
    except DevError as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        return 130
