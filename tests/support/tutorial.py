"""The tutorial's commands, and the output that it shows for them."""

import re
import shlex
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/tutorial.md"


def steps():
    """Each command's words, and the lines shown under it."""
    for block in re.findall(r"^```console\n(.*?)^```", PAGE.read_text(), re.M | re.S):
        for step in re.split(r"^\$ ", block, flags=re.M)[1:]:
            command, *shown = step.splitlines()
            yield shlex.split(command), shown


def first_missing(shown, printed):
    """The lines must come in order. The widths of columns are not compared."""
    remaining = (" ".join(line.split()) for line in printed.splitlines())
    for line in shown:
        pattern = ".*".join(map(re.escape, " ".join(line.split()).split("…")))
        if not any(re.fullmatch(pattern, each) for each in remaining):
            return line
    return None
