"""Running scripts that use the Python package."""

import os
import subprocess

from tools import packages
from tools.build import executable
from tools.environments import python_packages

TIMEOUT_SECONDS = 300


def python_environment(package_path, with_frames=False):
    """With the built package and its command, and if asked, pandas, Polars and NumPy."""
    folders = [package_path, *([python_packages("data-frames", packages.DATA_FRAMES)] if with_frames else [])]
    return os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, folders)),
        "PATH": f"{executable('lakelet').parent}{os.pathsep}{os.environ['PATH']}",
    }


def run_checked(command, folder, env=None, timeout=TIMEOUT_SECONDS, **options):
    """Runs a command that must succeed, and returns its standard output."""
    process = subprocess.run(
        command, cwd=folder, env=env, capture_output=True, encoding="utf-8", timeout=timeout, check=False, **options
    )
    assert process.returncode == 0, f"exit status {process.returncode}:\n{process.stdout}\n{process.stderr}"
    return process.stdout


def run_python(python, code, folder, env=None):
    return run_checked([python, "-c", code], folder, env)
