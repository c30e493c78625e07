"""Aligned columns. No cell can break its row or send a control character."""

from collections.abc import Collection, Iterable, Sequence
from unicodedata import combining, east_asian_width

from grigri.cli.render.colors import BOLD, color_of, paint
from grigri.cli.render.text import one_line


def table(
    headers: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    right: Collection[str] = (),
    states: Collection[str] = (),
    color: bool = False,
) -> str:
    """The columns named in `right` are aligned right, and those in `states` are coloured."""
    body = [["" if cell is None else one_line(str(cell)) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(headers, *body, strict=True)]

    def line(cells: Sequence[str], is_header: bool = False) -> str:
        parts = []
        for header, cell, width in zip(headers, cells, widths, strict=True):
            gap = " " * (width - _width(cell))
            if color and (is_header or header in states):
                cell = paint(cell, BOLD if is_header else color_of(cell))
            parts.append(gap + cell if header in right and not is_header else cell + gap)
        return "  ".join(parts).rstrip() + "\n"

    return line(headers, is_header=True) + "".join(map(line, body))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if east_asian_width(c) in "WF" else 0 if combining(c) else 1 for c in text)
