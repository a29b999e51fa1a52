"""Virtual environments and conda-forge prefixes in the cache."""

import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from tools import packages
from tools.cache import cache_root, cached_folder
from tools.process import ROOT, run_quietly


def virtual_environment(name: str, requirements: Sequence[str]) -> Path:
    def fill(folder: Path) -> None:
        run_quietly([sys.executable, "-m", "venv", folder])
        run_quietly([folder / "bin/python", "-m", "pip", "install", *requirements])

    return cached_folder(name, [sys.version, sys.base_prefix, *requirements], fill)


def python_packages(name: str, requirements: Sequence[str]) -> Path:
    """A folder for `sys.path`, so that large packages are installed only when a run turns out to need them."""

    def fill(folder: Path) -> None:
        run_quietly([bootstrap_python(), "-m", "pip", "install", "--target", folder, *requirements])

    return cached_folder(name, [sys.version, *requirements], fill)


def bootstrap_python() -> Path:
    """A Python that has pip and py-rattler."""
    return virtual_environment("rattler", packages.RATTLER) / "bin/python"


def install_conda_packages(prefix: Path, specs: Sequence[str]) -> None:
    script = ROOT / "tools/conda_install.py"
    run_quietly([bootstrap_python(), "-I", script, prefix, cache_root() / "conda-packages", *specs])


def conda_prefix(name: str, specs: Sequence[str]) -> Path:
    return cached_folder(name, specs, lambda folder: install_conda_packages(folder, specs))


def python_headers() -> Path:
    """This Python's own, or conda-forge's of its version where the system leaves them to a separate package."""
    own = Path(sysconfig.get_paths()["include"])
    if (own / "Python.h").exists():
        return own
    version = sysconfig.get_python_version()
    return conda_prefix("python-headers", [f"python={version}"]) / "include" / f"python{version}"
