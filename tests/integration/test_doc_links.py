"""The links in the README and in docs/ lead to files and headings that exist."""

import re

from tools.process import ROOT

README = ROOT / "README.md"
PAGES = sorted(ROOT.glob("docs/*.md"))


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```$", "", page.read_text())


def anchors(page):
    """As GitHub makes them: a heading that repeats gets a number."""
    headings = re.findall(r"(?m)^#+ (.*)$", prose(page))
    names = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    return {f"{name}-{count}" if (count := names[:at].count(name)) else name for at, name in enumerate(names)}


def local_links(page):
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in link]


def is_broken(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return not target.exists() or (anchor != "" and anchor not in anchors(target))


def broken_links(page):
    return [link for link in local_links(page) if is_broken(page, link)]


def test_every_link_leads_somewhere():
    assert [f"{page.name}: {link}" for page in [README, *PAGES] for link in broken_links(page)] == []


def test_the_readme_links_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in local_links(README)}
    assert [page.name for page in PAGES if page not in linked] == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    (tmp_path / "other.md").write_text("# The `lake`'s flags\n## Limits\n## Limits\n```sh\n# comment\n```\n")
    sound = ["other.md", "other.md#the-lakes-flags", "other.md#limits-1", "#top", "https://example.com/a#b"]
    broken = ["gone.md", "other.md#limits-2", "other.md#comment", "#limits"]
    page = tmp_path / "page.md"
    page.write_text("# Top\n" + " ".join(f"[text]({link})" for link in sound + broken))
    assert broken_links(page) == broken
