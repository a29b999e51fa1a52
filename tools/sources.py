"""Finding the project's source files."""

from collections.abc import Sequence
from pathlib import Path

from tools.process import ROOT, DevError

_SOURCE_ROOTS = ("dev", "bench", "examples", "include", "python", "src", "tests", "tools")


def source_files(paths: Sequence[Path] = ()) -> list[Path]:
    """The files at or below `paths`, or all of them, relative to the repository."""
    for path in paths:
        if not path.exists() or not path.resolve().is_relative_to(ROOT):
            raise DevError(f"{path} is not a file or folder of this repository")
    chosen = [path.resolve() for path in paths] or [ROOT]
    roots = [ROOT / name for name in _SOURCE_ROOTS]
    files = (file for root in roots for file in (root, *root.rglob("*")) if file.is_file())
    return sorted(file.relative_to(ROOT) for file in files if any(file.is_relative_to(path) for path in chosen))


def cpp_files(files: Sequence[Path]) -> list[Path]:
    return [file for file in files if file.suffix in (".h", ".cpp")]


def web_files(files: Sequence[Path]) -> list[Path]:
    return [file for file in files if file.suffix in (".js", ".css")]


def python_files(files: Sequence[Path]) -> list[Path]:
    return [file for file in files if file.suffix in (".py", ".pyi") or file == Path("dev")]
