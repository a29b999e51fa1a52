"""Configuring and building with CMake."""

import hashlib
import os
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from tools import packages
from tools.cache import cache_root, locked
from tools.environments import python_headers, python_packages
from tools.precompiled import PRESET_FLAGS, precompiled_headers
from tools.process import ROOT, DevError, call, cpu_count, run_quietly
from tools.toolchain import Toolchain, toolchain

# `./dev test --sanitize` sets this for the tests that it starts.
PRESET = os.environ.get("LAKELET_DEV_PRESET", "release")


def build_folder(preset: str = PRESET) -> Path:
    return ROOT / "build" / preset


def executable(name: str, preset: str = PRESET) -> Path:
    return build_folder(preset) / "bin" / name


def configure(preset: str = PRESET) -> None:
    """Brings the build files, compile_commands.json among them, up to date without compiling anything."""
    build(["build.ninja"], preset=preset, quiet=True)


def build(targets: Sequence[str], jobs: int | None = None, preset: str = PRESET, quiet: bool = False) -> None:
    tools = toolchain(preset)
    env = _environment(tools, preset)
    folder = build_folder(preset)
    with locked(folder / "dev.lock"):
        _write_python_paths(folder)
        _generate(tools, preset, env)
        command: list[str | Path] = [tools.prefix / "bin/ninja", "-C", folder, f"-j{jobs or cpu_count()}", *targets]
        if quiet:
            run_quietly(command, env)
        elif call(command, env) != 0:
            raise DevError(f"building {' '.join(targets)} failed")


def _environment(tools: Toolchain, preset: str) -> dict[str, str]:
    """What CMakePresets.json reads."""
    return {
        "LAKELET_TOOLCHAIN": str(tools.prefix),
        "LAKELET_COMPILER": ";".join([str(tools.compiler), *tools.system_flags()]),
        "LAKELET_PRESET_FLAGS": " ".join(PRESET_FLAGS[preset]),
        "LAKELET_DUCKDB_INCLUDES": ";".join(map(str, tools.duckdb_includes())),
        **{f"LAKELET_PCH_{name.upper()}": str(path) for name, path in precompiled_headers(preset).items()},
        "LAKELET_CCACHE_DIR": str(cache_root() / "ccache"),
        "PATH": f"{tools.prefix / 'bin'}{os.pathsep}{os.environ['PATH']}",
    }


def _write_python_paths(folder: Path) -> None:
    """For cmake/products.cmake. A virtual environment may be gone by the next build, so its base is named."""
    python = Path(sys.base_prefix) / "bin" / f"python{sysconfig.get_python_version()}"
    paths = {
        "PYTHON": python if python.exists() else sys.executable,
        "PYTHON_INCLUDE": python_headers(),
        "NANOBIND": python_packages("nanobind", packages.NANOBIND) / "nanobind",
    }
    text = "".join(f"set(LAKELET_{name} [[{path}]])\n" for name, path in paths.items())
    file = folder / "python_paths.cmake"
    if not file.exists() or file.read_text() != text:
        file.write_text(text)


def _generate(tools: Toolchain, preset: str, env: dict[str, str]) -> None:
    """Ninja reruns CMake by itself, but notices neither a new toolchain, a changed preset nor a moved clone."""
    settings = {name: value for name, value in env.items() if name != "PATH"}
    inputs = f"{settings} {ROOT} {(ROOT / 'CMakePresets.json').read_text()}"
    digest = hashlib.sha256(inputs.encode()).hexdigest()
    stamp = build_folder(preset) / "dev.stamp"
    if not stamp.exists() or stamp.read_text() != digest:
        run_quietly([tools.prefix / "bin/cmake", "--preset", preset, "--fresh"], env)
        stamp.write_text(digest)
