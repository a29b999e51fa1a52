"""./dev lint and ./dev format."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from tools import layering, packages, tidy
from tools.environments import conda_prefix, virtual_environment
from tools.process import ROOT, DevError, call, say
from tools.sources import cpp_files, python_files, source_files, web_files
from tools.toolchain import clang_tool

# The types stand in JSDoc comments.
_TYPE_CHECK = ("--allowJs", "--checkJs", "--noEmit", "--strict", "--target", "es2023", "--skipLibCheck")


def lint(paths: Sequence[Path], jobs: int | None = None) -> int:
    """Runs every check, the quick ones first, even after one has failed."""
    files = source_files(paths)
    cpp, python = cpp_files(files), python_files(files)
    typed = [file for file in python if file.parts[0] != "tests"]
    web = web_files(files)
    scripts = [file for file in web if file.suffix == ".js"]
    if not cpp and not python and not web:
        raise DevError("there is no C++, Python, JavaScript or CSS file to check")
    checks: list[tuple[str, Sequence[Path], Callable[[], bool]]] = [
        ("layering", cpp, lambda: _check_layering(cpp)),
        ("clang-format", cpp, lambda: call([clang_tool("clang-format"), "--dry-run", "--Werror", *cpp]) == 0),
        ("ruff check", python, lambda: call([_linter("ruff"), "check", "--quiet", *python]) == 0),
        ("ruff format", python, lambda: call([_linter("ruff"), "format", "--quiet", "--diff", *python]) == 0),
        ("mypy", typed, lambda: call([_linter("mypy"), "--no-error-summary", *typed]) == 0),
        ("biome", web, lambda: _run_web_tool("biome", "ci", "--error-on-warnings", *web) == 0),
        ("tsc", scripts, lambda: _run_web_tool("tsc", *_TYPE_CHECK, *scripts) == 0),
        ("clang-tidy", cpp, lambda: tidy.check(cpp, jobs)),
    ]
    failed = [name for name, inputs, check in checks if inputs and not check()]
    if failed:
        raise DevError(f"lint failed: {', '.join(failed)} (./dev format mends formatting)")
    say(f"lint passed: {len(cpp)} C++, {len(python)} Python and {len(web)} JavaScript or CSS files")
    return 0


def format_sources(paths: Sequence[Path]) -> int:
    files = source_files(paths)
    status = 0
    if cpp := cpp_files(files):
        status |= call([clang_tool("clang-format"), "-i", *cpp])
    if python := python_files(files):
        status |= call([_linter("ruff"), "check", "--quiet", "--select=I", "--fix", *python])
        status |= call([_linter("ruff"), "format", "--quiet", *python])
    if web := web_files(files):
        status |= _run_web_tool("biome", "check", "--write", "--linter-enabled=false", *web)
    return status


def _run_web_tool(name: str, *arguments: str | Path) -> int:
    prefix = conda_prefix("web-linters", packages.WEB_LINTERS)
    path = f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"
    return call([prefix / "bin" / name, *arguments], {"PATH": path, "CONDA_PREFIX": str(prefix)})


def _linter(name: str) -> Path:
    return virtual_environment("linters", packages.LINTERS) / "bin" / name


def _check_layering(files: Sequence[Path]) -> bool:
    found = list(layering.violations(ROOT, files))
    for violation in found:
        print(violation, flush=True)
    return not found
