"""Draws a command's coloured output as a picture. At the tutorial's "Break it":

grigri why web/0 --color |
    python docs/assets/terminal_svg.py 'grigri why web/0' > docs/assets/why.svg
"""

import re
import sys
from html import escape

ESCAPE = re.compile(r"\x1b\[([\d;]*)m")
STYLES = {
    "1": "font-weight:bold",
    "31": "fill:#ff7b72",
    "33": "fill:#e3b341",
    "36": "fill:#76e3ea",
}
CELL_WIDTH, CELL_HEIGHT, MARGIN = 7.9, 19, 16


def spans(line: str) -> str:
    parts = ["", *ESCAPE.split(line)]
    drawn = ""
    for codes, text in zip(parts[::2], parts[1::2], strict=True):
        style = ";".join(STYLES[code] for code in codes.split(";") if code in STYLES)
        drawn += f'<tspan style="{style}">{escape(text)}</tspan>' if style else escape(text)
    return drawn


def picture(lines: list[str]) -> str:
    width = round(max(len(ESCAPE.sub("", line)) for line in lines) * CELL_WIDTH) + 2 * MARGIN
    height = len(lines) * CELL_HEIGHT + 2 * MARGIN
    rows = "".join(
        f'<text x="{MARGIN}" y="{MARGIN + number * CELL_HEIGHT - 5}" xml:space="preserve">'
        f"{spans(line)}</text>\n"
        for number, line in enumerate(lines, 1)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        f' viewBox="0 0 {width} {height}" font-family="monospace" font-size="13" fill="#e6edf3">\n'
        f'<rect width="100%" height="100%" rx="8" fill="#161b22"/>\n{rows}</svg>\n'
    )


if __name__ == "__main__":
    sys.stdout.write(picture([f"$ {sys.argv[1]}", *sys.stdin.read().splitlines()]))
