"""The first rows of a result, as text and as HTML."""

from collections.abc import Sequence
from typing import Any

# The name, the SQL type, and whether that is a number.
Heading = tuple[str, str, bool]

SHOWN_ROWS = 20
_LONGEST_CELL = 80


def _cell(value: object) -> str:
    text = "NULL" if value is None else str(value)
    text = text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 1] + "…"
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def _count(rows: Sequence[object]) -> str:
    if len(rows) > SHOWN_ROWS:
        return f"the first {SHOWN_ROWS} rows"
    return "1 row" if len(rows) == 1 else f"{len(rows)} rows"


def as_text(headings: Sequence[Heading], rows: Sequence[Sequence[Any]]) -> str:
    lines = [[_cell(name) for name, _, _ in headings], *([_cell(value) for value in row] for row in rows[:SHOWN_ROWS])]
    widths = [max(len(line[column]) for line in lines) for column in range(len(headings))]
    lines.insert(1, ["-" * width for width in widths])
    pads = [str.rjust if is_numeric else str.ljust for _, _, is_numeric in headings]
    texts = (
        "  ".join(pad(cell, width) for pad, cell, width in zip(pads, line, widths, strict=True)).rstrip()
        for line in lines
    )
    return "\n".join([*texts, f"({_count(rows)})"])


def as_html(headings: Sequence[Heading], rows: Sequence[Sequence[Any]]) -> str:
    from html import escape

    def line(tag: str, contents: Sequence[str]) -> str:
        sides = ("right" if is_numeric else "left" for _, _, is_numeric in headings)
        cells = zip(sides, contents, strict=True)
        return "<tr>" + "".join(f'<{tag} style="text-align: {side}">{text}</{tag}>' for side, text in cells) + "</tr>"

    head = line("th", [f"{escape(_cell(name))}<br><small>{escape(_cell(kind))}</small>" for name, kind, _ in headings])
    body = (
        line("td", ["<i>NULL</i>" if value is None else escape(_cell(value)) for value in row])
        for row in rows[:SHOWN_ROWS]
    )
    # Without these classes, a notebook typesets the text between two dollar signs.
    table = f'<table class="tex2jax_ignore mathjax_ignore"><thead>{head}</thead><tbody>{"".join(body)}</tbody></table>'
    return f"{table}<small>{_count(rows)}</small>"
