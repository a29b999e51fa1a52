"""The build backend that pip calls (PEP 517 and 660)."""

import io
import os
import tarfile
from pathlib import Path

from tools import wheel
from tools.process import ROOT, DevError

_SOURCES = "CMakeLists.txt CMakePresets.json LICENSE README.md cmake dev include pyproject.toml python src tests tools"


def _build(folder: str, is_editable: bool) -> str:
    # Through these, pip would hide their own packages from the environments that the build sets up.
    for name in ("PYTHONPATH", "PYTHONNOUSERSITE", "PIP_BUILD_TRACKER", "PIP_USER", "PIP_TARGET", "PIP_PREFIX"):
        os.environ.pop(name, None)
    try:
        return wheel.make_wheel(Path(folder), is_editable=is_editable).name
    except DevError as error:
        raise SystemExit(f"dev: {error}") from None


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    return _build(wheel_directory, is_editable=False)


def build_editable(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    return _build(wheel_directory, is_editable=True)


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: object = None) -> str:
    folder, files = wheel.information()
    for name, text in files.items():
        file = Path(metadata_directory, folder, name)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    return folder


prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    stem = f"lakelet-{wheel.version()}"
    with tarfile.open(Path(sdist_directory, f"{stem}.tar.gz"), "w:gz") as archive:
        for name in _SOURCES.split():
            archive.add(
                ROOT / name, f"{stem}/{name}", filter=lambda entry: None if "__pycache__" in entry.name else entry
            )
        metadata = wheel.metadata().encode()
        entry = tarfile.TarInfo(f"{stem}/PKG-INFO")
        entry.size = len(metadata)
        archive.addfile(entry, io.BytesIO(metadata))
    return f"{stem}.tar.gz"
