"""The compiler, the C++ libraries and DuckDB's headers."""

import functools
import hashlib
import shutil
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tools import packages
from tools.cache import cached_folder
from tools.environments import bootstrap_python, conda_prefix
from tools.process import ROOT, DevError, run_quietly

SANITIZED_PRESETS = ("address", "thread")

_TARGET = "x86_64-conda-linux-gnu"
_DUCKDB_INCLUDES = (
    "src/include",
    "extension/parquet/include",
    "third_party/concurrentqueue",
    "third_party/fast_float",
    "third_party/fastpforlib",
    "third_party/fmt/include",
    "third_party/parquet",
    "third_party/re2",
    "third_party/thrift",
    "third_party/utf8proc/include",
    "third_party/yyjson/include",
)


@dataclass(frozen=True)
class Toolchain:
    prefix: Path
    duckdb_source: Path
    compiler: Path

    def system_flags(self) -> list[str]:
        """Points Clang at GCC's standard library and at the prefix's packages."""
        [installation] = self.prefix.glob(f"lib/gcc/{_TARGET}/*")
        return [
            "--driver-mode=g++",
            f"--sysroot={self.prefix / _TARGET / 'sysroot'}",
            f"--gcc-install-dir={installation}",
            f"-isystem{self.prefix / 'include'}",
        ]

    def duckdb_includes(self) -> list[Path]:
        return [self.duckdb_source / folder for folder in _DUCKDB_INCLUDES]


@functools.cache
def toolchain(preset: str = "release") -> Toolchain:
    with ThreadPoolExecutor() as pool:
        source = pool.submit(cached_folder, "duckdb-source", [packages.DUCKDB_SDIST_SHA256], _fetch_duckdb_source)
        prefix = conda_prefix("toolchain", packages.TOOLCHAIN)
        compiler = (_sanitizing_tool if preset in SANITIZED_PRESETS else clang_tool)("clang-22")
        return Toolchain(prefix, source.result(), compiler)


def clang_tool(name: str) -> Path:
    return conda_prefix("clang", packages.CLANG) / "bin" / name


def _sanitizing_tool(name: str) -> Path:
    return conda_prefix("sanitizing-clang", packages.SANITIZING_CLANG) / "bin" / name


def sanitizer_settings() -> dict[str, str]:
    shared = f"external_symbolizer_path={_sanitizing_tool('llvm-symbolizer')}"
    return {
        "ASAN_OPTIONS": shared,
        "TSAN_OPTIONS": f"{shared}:suppressions='{ROOT / 'tests/sanitizers/thread.supp'}'",
        "UBSAN_OPTIONS": f"{shared}:print_stacktrace=1",
    }


def _fetch_duckdb_source(folder: Path) -> None:
    """conda-forge's libduckdb has no headers; the source package of DuckDB's Python client does."""
    python = bootstrap_python()
    with tempfile.TemporaryDirectory() as downloads:
        requirement = f"duckdb=={packages.DUCKDB_VERSION}"
        run_quietly([python, "-m", "pip", "download", "--no-deps", "--no-binary=duckdb", "-d", downloads, requirement])
        [archive] = Path(downloads).iterdir()
        digest = hashlib.sha256(archive.read_bytes()).hexdigest()
        if digest != packages.DUCKDB_SDIST_SHA256:
            raise DevError(f"{archive.name} has SHA-256 {digest}, not {packages.DUCKDB_SDIST_SHA256}")
        _unpack(archive, f"duckdb-{packages.DUCKDB_VERSION}/external/duckdb/", folder)


def _unpack(archive: Path, below: str, folder: Path) -> None:
    with tarfile.open(archive) as tar:
        for member in tar:
            if member.isfile() and member.name.startswith(below) and (content := tar.extractfile(member)):
                target = folder / member.name.removeprefix(below)
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as file:
                    shutil.copyfileobj(content, file)
