"""Node.js, from the PATH or else from conda-forge, and packages from npm."""

import functools
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from tools import packages
from tools.cache import cache_root, cached_folder
from tools.environments import conda_prefix
from tools.process import run_quietly

_OLDEST_VERSION = 20


@functools.cache
def _programs() -> tuple[Path, Path]:
    node, npm = shutil.which("node"), shutil.which("npm")
    if node and npm and int(run_quietly([node, "--version"]).removeprefix("v").split(".")[0]) >= _OLDEST_VERSION:
        return Path(node), Path(npm)
    prefix = conda_prefix("node", packages.NODE)
    return prefix / "bin/node", prefix / "bin/npm"


def node_program() -> Path:
    return _programs()[0]


def npm_packages(name: str, specs: Sequence[str]) -> Path:
    """The node_modules folder that holds them. Their install scripts are not run."""

    def fill(folder: Path) -> None:
        node, npm = _programs()
        quiet = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
        command: list[str | Path] = [npm, "install", "--prefix", folder, "--cache", cache_root() / "npm-packages"]
        run_quietly([*command, *quiet, *specs], {"PATH": f"{node.parent}{os.pathsep}{os.environ['PATH']}"}, cwd=folder)

    return cached_folder(name, specs, fill) / "node_modules"
