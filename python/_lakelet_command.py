"""The `lakelet` command. It lies outside the package, whose import would load the engine a second time."""

import os
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "lakelet", "bin", "lakelet")  # noqa: PTH118, PTH120
    os.execv(program, ["lakelet", *sys.argv[1:]])
