"""Root causes as documents, and as text, where what others wrote is made printable."""

from textwrap import wrap

from grigri.cli.render.colors import BOLD, CYAN, RED, YELLOW, paint
from grigri.cli.render.text import abridged, one_line, printable
from grigri.domain.documents import Json
from grigri.domain.errors import first_few
from grigri.domain.suggested_commands import unbroken
from grigri.wire.why import Cause

_MOST_NAMED = 10


def cause_text(cause: Cause, color: bool) -> str:
    def painted(text: str, code: str) -> str:
        return paint(text, code if color else None)

    severity = painted(cause.severity, RED if cause.severity in ("error", "blocked") else YELLOW)
    lines = [f"{severity}: {painted(abridged(cause.summary, 300), BOLD)}"]
    for depth, link in enumerate(cause.chain):
        branch = "   " * (depth - 1) + "└─ " if depth else ""
        said = "" if link.message in cause.summary else f": {abridged(link.message)}"
        lines.append(f"  {branch}{link.kind} {one_line(link.entity)} ({link.state}){said}")
    lines += [f"    │ {printable(line)}" for line in cause.evidence]
    if held := cause.holds_up:
        lines.append(f"  Holds up: {first_few(held, _MOST_NAMED)}")
    advice = wrap(unbroken(cause.advice), 78, break_on_hyphens=False, break_long_words=False)
    lines += [f"  {line}".replace("\xa0", " ") for line in advice]
    lines += [f"    {painted(one_line(cure), CYAN)}" for cure in cause.cures]
    return "\n".join(lines) + "\n"


def cause_document(cause: Cause) -> Json:
    return {
        "name": cause.name,
        "severity": cause.severity,
        "summary": cause.summary,
        "chain": [
            {"entity": link.entity, "kind": link.kind, "state": link.state, "message": link.message}
            for link in cause.chain
        ],
        "hook": cause.hook,
        "evidence": list(cause.evidence),
        "holds-up": list(cause.holds_up),
        "advice": cause.advice,
        "cures": list(cause.cures),
    }
