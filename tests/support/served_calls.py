"""The table of served calls in docs/reference/juju-api.md. Run as a module, it writes it there."""

import re
from collections import defaultdict
from pathlib import Path

from grigri.controller.juju_api.catalog import all_facades

PAGE = Path(__file__).parents[2] / "docs/reference/juju-api.md"
_HEAD = "| Facade | Versions | Calls |\n| --- | --- | --- |\n"


def page_with_true_table():
    calls = defaultdict(list)
    for facade in all_facades():
        calls[facade.name, ", ".join(map(str, facade.versions))] += facade.methods
    rows = (f"| {' | '.join(key)} | {', '.join(sorted(calls[key]))} |\n" for key in sorted(calls))
    page, found = re.subn(re.escape(_HEAD) + r"(\|.*\n)*", _HEAD + "".join(rows), PAGE.read_text())
    assert found == 1, f"{PAGE} needs one table of calls"
    return page


if __name__ == "__main__":
    PAGE.write_text(page_with_true_table())
