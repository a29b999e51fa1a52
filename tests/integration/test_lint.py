"""The plugin that narrows clang-tidy's view must leave it the project's own code."""

import shutil

from tools import tidy
from tools.build import configure
from tools.process import ROOT


def test_clang_tidy_finds_faults_in_sources_and_headers(tmp_path, capsys):
    shutil.copy(ROOT / ".clang-tidy", tmp_path)
    (tmp_path / "own.h").write_text("#include <string>\nnamespace lakelet { struct badly_named {}; }\n")
    source = tmp_path / "own.cpp"
    source.write_text(
        '#include "own.h"\n'
        "template <typename T> T twice(T text) { T moved = std::move(text); return moved + text; }\n"
        'std::string doubled() { return twice(std::string("a")); }\n'
    )
    configure()
    assert not tidy.passes(source, tmp_path / "passed")
    findings = capsys.readouterr().out
    assert "own.h:2" in findings
    assert "[bugprone-use-after-move" in findings
