"""Precompiled library headers, for the compiler and for clang-tidy.

They lie in the cache and not in the build folder, because one holds the paths of its inputs: clones that made their
own could not share compiled objects.
"""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import packages
from tools.cache import cached_folder
from tools.layering import includes
from tools.process import ROOT, run_quietly
from tools.toolchain import SANITIZED_PRESETS, toolchain

# Clang refuses a header that was precompiled with other settings, so CMake takes the presets' flags from here.
_SANITIZED = ["-O1", "-gline-tables-only", "-D_GLIBCXX_ASSERTIONS", "-fno-sanitize-recover=all"]
PRESET_FLAGS = {
    "release": ["-O2", "-DNDEBUG"],
    "debug": ["-O0", "-g", "-D_GLIBCXX_ASSERTIONS"],
    # The two checks that are left out need the libraries to be built with them.
    "address": [*_SANITIZED, "-fsanitize=address,undefined,fuzzer-no-link", "-fno-sanitize=vptr,function"],
    "thread": [*_SANITIZED, "-fsanitize=thread"],
}

_STANDARD = (
    "algorithm array atomic charconv chrono condition_variable deque filesystem format functional future map memory "
    "mutex numeric optional random ranges set span string thread unordered_map unordered_set variant vector"
)


def _precompile(preset: str, name: str, headers: list[str], flags: list[str]) -> Path:
    tools = toolchain(preset)
    options = [*tools.system_flags(), "-std=c++20", "-fPIC", "-DSIMDJSON_THREADS_ENABLED=1", *flags]
    all_headers = [*_STANDARD.split(), *headers]

    def fill(folder: Path) -> None:
        (folder / "pch.h").write_text("".join(f"#include <{header}>\n" for header in all_headers))
        own_options = ["-xc++-header", "-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp"]
        run_quietly([tools.compiler, *options, *own_options, folder / "pch.h", "-o", folder / "headers.pch"])

    return cached_folder(f"pch-{name}", [*packages.CLANG, *options, *all_headers], fill) / "headers.pch"


def precompiled_headers(preset: str) -> dict[str, Path]:
    """By the names that cmake/ knows them under."""
    flags = PRESET_FLAGS[preset]
    duckdb_flags = ["-DNDEBUG", *(f"-isystem{folder}" for folder in toolchain().duckdb_includes())]
    unoptimised = ["-O0", "-fno-sanitize=fuzzer-no-link"] if preset in SANITIZED_PRESETS else []
    json = ["nlohmann/json.hpp", "simdjson.h"]
    engine = [header for _, header, _ in includes(ROOT / "src/engine/pch.h")]
    kinds = {
        "duckdb": (engine, [*flags, *duckdb_flags, *unoptimised]),
        "standard": ([], flags),
        "json": (json, flags),
        "tests": (["gmock/gmock.h", "gtest/gtest.h", "nlohmann/json.hpp"], [*flags, "-O0"]),
    }
    if unoptimised:
        kinds["unoptimised"] = (json, [*flags, *unoptimised])
    with ThreadPoolExecutor() as pool:
        return dict(zip(kinds, pool.map(lambda name: _precompile(preset, name, *kinds[name]), kinds), strict=True))
