"""The licence texts of the libraries that an install bundles."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tools import packages
from tools.environments import python_packages
from tools.process import DevError
from tools.toolchain import toolchain

# Their headers are compiled in, so no library of theirs need be bundled.
_COMPILED_IN = ("cli11", "cpp-httplib", "jwt-cpp", "nlohmann_json")
# In the public domain.
_WITHOUT_TEXT = ("libsqlite",)


def _texts_of(record: dict[str, Any]) -> dict[str, bytes]:
    """Most packages keep them among their metadata. GCC's install them."""
    folder = Path(record["extracted_package_dir"], "info/licenses")
    texts = {str(file.relative_to(folder)): file.read_bytes() for file in sorted(folder.rglob("*")) if file.is_file()}
    installed = (toolchain().prefix / name for name in record["files"] if name.startswith("share/licenses/"))
    texts = texts or {file.name: file.read_bytes() for file in installed}
    if not texts and record["name"] not in _WITHOUT_TEXT:
        raise DevError(f"{folder} lacks the licence of {record['name']}; delete {toolchain().prefix} and build again")
    return texts


def _gpl_text() -> bytes:
    """GCC's packages bring only their exception to it."""
    [file] = (toolchain().prefix / "conda-meta").glob("ccache-*.json")
    return _texts_of(json.loads(file.read_bytes()))["GPL-3.0.txt"]


def texts_for(libraries: Iterable[Path]) -> dict[str, bytes]:
    """By PACKAGE/FILE, and a list of the packages as PACKAGES. `libraries` lie in the toolchain."""
    prefix = toolchain().prefix.resolve()
    bundled = {str(file.resolve().relative_to(prefix)) for file in libraries}
    texts: dict[str, bytes] = {}
    lines = []
    for file in (prefix / "conda-meta").glob("*.json"):
        record = json.loads(file.read_bytes())
        if record["name"] in _COMPILED_IN or not bundled.isdisjoint(record["files"]):
            texts |= {f"{record['name']}/{name}": text for name, text in _texts_of(record).items()}
            if record["license"].startswith("GPL-3.0"):
                texts[f"{record['name']}/GPL-3.0.txt"] = _gpl_text()
            lines.append(f"{record['name']} {record['version']}: {record['license']}\n")
    [nanobind] = python_packages("nanobind", packages.NANOBIND).glob("nanobind-*.dist-info/licenses/LICENSE")
    texts["nanobind/LICENSE"] = nanobind.read_bytes()
    lines.append(f"{packages.NANOBIND[0].replace('==', ' ')}: BSD-3-Clause\n")
    return dict(sorted(texts.items())) | {"PACKAGES": "".join(sorted(lines)).encode()}
