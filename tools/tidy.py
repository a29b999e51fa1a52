"""clang-tidy, in parallel, remembering the inputs that passed."""

import functools
import hashlib
import json
import os
import shlex
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import packages
from tools.build import build_folder, configure
from tools.cache import cache_root, cached_folder
from tools.environments import conda_prefix
from tools.layering import includes
from tools.process import ROOT, cpu_count, run_quietly, say
from tools.toolchain import clang_tool, toolchain

_INCLUDE_ROOTS = ("src", "include", "tests/unit", "tests/tools")
_PLUGIN_SOURCE = ROOT / "tools/tidy_scope.cpp"


def check(files: Sequence[Path], jobs: int | None = None) -> bool:
    """A header is checked through the sources that include it, and by itself if none of `files` does."""
    configure()
    sources = [ROOT / file for file in files if file.suffix == ".cpp"]
    reached = {header for source in sources for header in _inputs(source)}
    units = sources + [ROOT / file for file in files if ROOT / file not in reached]
    passed = cache_root() / "clang-tidy-passed"
    passed.mkdir(exist_ok=True)
    markers = {unit: passed / _digest(unit) for unit in units}
    pending = [unit for unit in units if not markers[unit].exists()]
    say(f"clang-tidy: {len(pending)} files to check, {len(units) - len(pending)} unchanged since they passed")
    with ThreadPoolExecutor(jobs or cpu_count()) as pool:
        return all(list(pool.map(lambda unit: passes(unit, markers[unit]), pending)))


def passes(unit: Path, marker: Path) -> bool:
    language = "-xc++" if unit.suffix == ".cpp" else "-xc++-header"
    flags = [language, *_flags(unit)]
    command = [str(clang_tool("clang-tidy")), "--quiet", f"--load={_plugin()}", str(unit), "--", *flags]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print((result.stdout or result.stderr).replace(f"{ROOT}/", ""), end="", flush=True)
        return False
    marker.touch()
    return True


@functools.cache
def _plugin() -> Path:
    def fill(folder: Path) -> None:
        linking = ["-shared", "-fPIC", "-fuse-ld=mold", f"-B{toolchain().prefix / 'bin'}"]
        run_quietly([toolchain().compiler, *_plugin_flags(), *linking, _PLUGIN_SOURCE, "-o", folder / "scope.so"])

    return cached_folder("tidy-plugin", [*packages.CLANG, _PLUGIN_SOURCE.read_text()], fill) / "scope.so"


def _plugin_flags() -> list[str]:
    headers = conda_prefix("clang-headers", packages.CLANG_HEADERS) / "include"
    return [*toolchain().system_flags(), "-std=c++20", f"-isystem{headers}"]


def _digest(unit: Path) -> str:
    """Independent of the clone's folder, so that every clone shares the results."""
    settings = [str(unit), *_flags(unit), *packages.CLANG, *packages.TOOLCHAIN]
    digest = hashlib.sha256("\n".join(settings).replace(f"{ROOT}/", "").encode())
    configurations = [folder / ".clang-tidy" for folder in unit.parents if folder.is_relative_to(ROOT)]
    for file in [*filter(Path.exists, configurations), _PLUGIN_SOURCE, *sorted(_inputs(unit))]:
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


def _inputs(unit: Path) -> set[Path]:
    """The file and every project header that it reaches."""
    found, pending = {unit}, [unit]
    while pending:
        new = _direct_includes(pending.pop()) - found
        found |= new
        pending.extend(new)
    return found


@functools.cache
def _direct_includes(file: Path) -> frozenset[Path]:
    folders = [file.parent, *(ROOT / root for root in _INCLUDE_ROOTS)]
    candidates = (folder / header for _, header, _ in includes(file) for folder in folders)
    return frozenset(candidate.resolve() for candidate in candidates if candidate.is_file())


def _flags(unit: Path) -> list[str]:
    """The flags of the nearest compiled source."""
    if unit == _PLUGIN_SOURCE:
        return _plugin_flags()
    commands = _compile_commands()
    nearest = min(commands, key=lambda source: len(Path(os.path.relpath(source, unit.parent)).parts))
    words = shlex.split(commands[nearest])
    return [word for word in words[1 : words.index("-o")] if not word.startswith("-ffile-prefix-map")]


@functools.cache
def _compile_commands() -> dict[str, str]:
    entries = json.loads((build_folder() / "compile_commands.json").read_text())
    return {entry["file"]: entry["command"] for entry in entries}
