"""The examples in the README and in docs/ run, and print what the pages show."""

import sys

import pytest

from support import doc_examples
from support.python_package import python_environment, run_checked
from tools.process import ROOT

pytestmark = pytest.mark.usefixtures("lakelet_binary")


def languages(page):
    return {example.language for example in doc_examples.examples_of(page)}


PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if languages(page) - {"cpp"}]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples(page, package_path, tmp_path):
    environment = python_environment(package_path, with_frames="python" in languages(page))
    run_checked([sys.executable, "-P", doc_examples.__file__, page], tmp_path, environment)


@pytest.mark.parametrize(
    "examples",
    [
        "<!-- test -->\n```sql\nFROM missing\n```\n",
        "<!-- test -->\n```sh\nfalse\ntrue\n```\n",
        "<!-- test -->\n```python\nprint(1)\n```\n<!-- output -->\n```\n2\n```\n",
    ],
)
def test_a_wrong_example_fails(examples, package_path, tmp_path):
    (tmp_path / "page.md").write_text(examples)
    with pytest.raises(AssertionError, match="the example at line 2"):
        run_checked(
            [sys.executable, "-P", doc_examples.__file__, "page.md"], tmp_path, python_environment(package_path)
        )
