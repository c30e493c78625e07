"""The tables of calls in docs/reference/juju-api.md. Run as a module, it writes them there."""

import re
from collections import defaultdict
from itertools import groupby
from pathlib import Path

from grigri.controller.juju_api.catalog import all_facades
from grigri.controller.juju_api.refusals import REFUSALS

PAGE = Path(__file__).parents[2] / "docs/reference/juju-api.md"


def page_with_true_tables():
    page = _with_table(PAGE.read_text(), ("Facade", "Versions", "Calls"), _served())
    return _with_table(page, ("Refused calls", "Reason", "Instead"), _refused())


def _served():
    calls = defaultdict(list)
    for facade in all_facades():
        calls[facade.name, ", ".join(map(str, facade.versions))] += facade.methods
    return [(*key, ", ".join(sorted(calls[key]))) for key in sorted(calls)]


def _refused():
    def row(refusal):
        by_facade = groupby(sorted(refusal.calls.split()), key=lambda call: call.split(".")[0])
        listed = (
            f"{facade}: {', '.join(call.split('.')[1] for call in calls)}"
            for facade, calls in by_facade
        )
        cure = re.sub(r"(?<!\w)'([^']+)'", r"`\1`", refusal.cure)
        return ". ".join(listed), f"{refusal.cause}.", f"{cure[0].upper()}{cure[1:]}."

    return sorted(map(row, REFUSALS))


def _with_table(page, headings, rows):
    head, rule, *lines = (f"| {' | '.join(row)} |\n" for row in (headings, ["---"] * 3, *rows))
    table = "".join((head, rule, *lines))
    page, found = re.subn(re.escape(head) + r"(\|.*\n)*", lambda _: table, page)
    assert found == 1, f"{PAGE} needs one table of {headings[0]}"
    return page


if __name__ == "__main__":
    PAGE.write_text(page_with_true_tables())
