"""The examples in the docs that are marked as tests. See docs/development.md.

As a program, it runs those of one page in the current folder: doc_examples.py PAGE [LANGUAGE]
"""

import contextlib
import io
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

_BLOCK = re.compile(r"(?ms)^ *<!-- (test|output)(?: after: ([^\n]*))? -->\n+ *```(\w*)\n(.*?)^ *```$")
_COMMANDS = {"sh": ["bash", "-euo", "pipefail", "-c"], "sql": ["lakelet", "sql", "--"]}


@dataclass
class Example:
    line: int
    language: str
    code: str
    output: str | None = None


def examples_of(page):
    text = page.read_text()
    examples = []
    blocks = list(_BLOCK.finditer(text))
    assert len(blocks) == len(re.findall(r"(?m)^ *<!-- (test|output)( after: .*)? -->$", text)), (
        f"a mark in {page} has no block"
    )
    for block in blocks:
        mark, setup, language, code = block.groups()
        line = text.count("\n", 0, block.start(4))
        if setup:
            examples.append(Example(line, "sql", setup))
        if mark == "test":
            examples.append(Example(line, language, textwrap.dedent(code)))
        else:
            examples[-1].output = textwrap.dedent(code)
    return examples


def check_output(example, output):
    if example.output is not None:
        lines, expected = ([line.rstrip() for line in text.strip().splitlines()] for text in (output, example.output))
        assert lines == expected, f"the example at line {example.line} printed:\n{output}"


def _run(page, example, names):
    if example.language == "python":
        with contextlib.redirect_stdout(io.StringIO()) as output:
            exec(compile("\n" * example.line + example.code, page, "exec"), names)
        return output.getvalue()
    command = [*_COMMANDS[example.language], example.code]
    process = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    assert process.returncode == 0, f"the example at line {example.line} exited with status {process.returncode}"
    return process.stdout


def main(page, language=None):
    # test_installs.py builds those in C++.
    chosen = [example for example in examples_of(page) if example.language == (language or example.language) != "cpp"]
    assert chosen, f"{page} has no example to run"
    names = {"__name__": "__main__"}
    for example in chosen:
        check_output(example, _run(page, example, names))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
