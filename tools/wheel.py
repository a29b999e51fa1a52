"""./dev wheel: packs the Python package that the build stages, with every library that it needs."""

import base64
import hashlib
import itertools
import os
import re
import stat
import sys
import sysconfig
import tomllib
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tools import bundle, elf
from tools.build import build, build_folder
from tools.process import ROOT

# Its name in the wheel, its content, and whether it is executable.
Member = tuple[str, bytes, bool]
# The default level takes three times as long, for a tenth less.
_COMPRESSION_LEVEL = 1


def version() -> str:
    [found] = re.findall(r"project\(lakelet VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    return str(found)


def _project() -> dict[str, Any]:
    return dict(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"])


def metadata() -> str:
    project = _project()
    lines = [
        "Metadata-Version: 2.4",
        f"Name: {project['name']}",
        f"Version: {version()}",
        f"Summary: {project['description']}",
        f"License-Expression: {project['license']}",
        "License-File: LICENSE",
        f"Requires-Python: {project['requires-python']}",
        "Description-Content-Type: text/markdown",
    ]
    for extra, requirements in project["optional-dependencies"].items():
        lines += [f"Provides-Extra: {extra}", *(f'Requires-Dist: {each}; extra == "{extra}"' for each in requirements)]
    return "\n".join([*lines, "", (ROOT / project["readme"]).read_text()])


def information() -> tuple[str, dict[str, str]]:
    """The name of the .dist-info folder, and those of its files that need no build."""
    scripts = "".join(f"{name} = {function}\n" for name, function in _project()["scripts"].items())
    return f"lakelet-{version()}.dist-info", {
        "METADATA": metadata(),
        "entry_points.txt": f"[console_scripts]\n{scripts}",
        "licenses/LICENSE": (ROOT / "LICENSE").read_text(),
    }


def _staged_files(staged: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(staged, followlinks=True):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
        yield from (Path(folder, name) for name in sorted(names))


def _tag(binaries: Iterable[Path]) -> str:
    python = f"cp{sys.version_info.major}{sys.version_info.minor}"
    abi = "cp" + sysconfig.get_config_var("SOABI").split("-")[1]
    return f"{python}-{abi}-manylinux_2_{max(map(elf.glibc_minor_version, binaries))}_x86_64"


def _pack(folder: Path, tag: str, members: Iterable[Member]) -> Path:
    info, files = information()
    files["WHEEL"] = f"Wheel-Version: 1.0\nGenerator: lakelet\nRoot-Is-Purelib: false\nTag: {tag}\n"
    folder.mkdir(parents=True, exist_ok=True)
    wheel = folder / f"lakelet-{version()}-{tag}.whl"
    record = []
    with zipfile.ZipFile(wheel, "w") as archive:

        def add(name: str, content: bytes, is_executable: bool = False) -> None:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | (0o755 if is_executable else 0o644)) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED, _COMPRESSION_LEVEL)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
            record.append(f"{name},sha256={digest},{len(content)}\n")

        for member in members:
            add(*member)
        for name, text in files.items():
            add(f"{info}/{name}", text.encode())
        add(f"{info}/RECORD", "".join([*record, f"{info}/RECORD,,\n"]).encode())
    return wheel


def make_wheel(folder: Path, jobs: int | None = None, is_editable: bool = False) -> Path:
    build(["python_package"], jobs)
    staged = build_folder() / "python"
    files = list(_staged_files(staged))
    binaries = {file for file in files if ".so" in file.suffixes or file.parent.name == "bin"}
    members: Iterable[Member] = ((str(file.relative_to(staged)), file.read_bytes(), file in binaries) for file in files)
    if is_editable:
        return _pack(folder, _tag(binaries), [("lakelet.pth", bytes(staged) + b"\n", False)])
    place = f"{information()[0]}/licenses/bundled"
    licences = ((f"{place}/{name}", text, False) for name, text in bundle.licence_texts(build_folder()).items())
    return _pack(folder, _tag(binaries), itertools.chain(members, licences))
