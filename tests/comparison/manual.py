"""The differences from Juju that the manual lists."""

from pathlib import Path

_PAGE = Path(__file__).parents[2] / "docs/reference/compatibility.md"


def listed_under(heading):
    """The first cell of each row of that section's table."""
    section = _PAGE.read_text().partition(f"# {heading}\n")[2].partition("\n#")[0]
    rows = [line for line in section.splitlines() if line.startswith("| ")]
    return [row.split("|")[1].strip() for row in rows[2:]]
