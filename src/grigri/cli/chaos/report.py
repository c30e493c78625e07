"""The outcome of a chaos test, as text and as a document."""

import shlex
from dataclasses import dataclass

from grigri.cli.chaos.shrinking import Failure, Steps
from grigri.cli.render.text import one_line, plural, printable
from grigri.cli.render.why import cause_document, cause_text
from grigri.domain.documents import Json
from grigri.domain.suggested_commands import in_model


@dataclass(frozen=True)
class Report:
    seed: int
    steps: Steps  # those that were taken, one a round
    failure: Failure | None = None
    replayed: bool = False  # whether the failure came again from the snapshot
    broke_at_snapshot: bool = False


def report_document(report: Report, model: str | None, check: str | None) -> Json:
    return {
        "seed": report.seed,
        "result": "failed" if report.failure else "passed",
        "rounds": len(report.steps),
        "played": list(map(str, report.steps)),
        "finding": _finding_document(report, model, check),
    }


def _finding_document(report: Report, model: str | None, check: str | None) -> Json | None:
    if not (failure := report.failure):
        return None
    finding, lines = failure.finding, _command_lines(failure, model, check)
    return {
        "kind": finding.kind,
        "summary": finding.summary,
        "application": finding.application,
        "hook": finding.hook,
        "output": finding.output,
        "replayed": report.replayed,
        "steps": [
            {"kind": step.kind, "description": str(step), "command": line}
            for step, line in zip(failure.steps, lines, strict=True)
        ],
        "why": [cause_document(cause.in_model(model)) for cause in failure.causes],
    }


def report_text(report: Report, model: str | None, check: str | None, color: bool) -> str:
    if not (failure := report.failure):
        return f"Found nothing in {plural(len(report.steps), 'round')} with seed {report.seed}.\n"
    lines = [f"Failed with seed {report.seed}: {one_line(failure.finding.summary)}"]
    lines += [f"    │ {line}" for line in printable(failure.finding.output).splitlines()]
    lines += ["", _heading(report, failure), ""]
    for step, line in zip(failure.steps, _command_lines(failure, model, check), strict=True):
        lines += [f"  # {step}", f"  {printable(line)}"]
    causes = [cause_text(cause.in_model(model), color) for cause in failure.causes]
    return "\n".join([*lines, "", *(["What 'grigri why' said then:\n", *causes] * bool(causes))])


def _heading(report: Report, failure: Failure) -> str:
    steps, rounds = plural(len(failure.steps), "step"), len(report.steps)
    if report.broke_at_snapshot:
        return f"The reboot that a snapshot takes did that, and cannot be undone. In {steps}:"
    if report.replayed:
        return f"That was in round {rounds}. It comes again after {steps}:"
    return f"A replay did not fail again, so it depends on timing. It came after {steps}:"


def _command_lines(failure: Failure, model: str | None, check: str | None) -> list[str]:
    """One for each step. The last ends with what shows the failure, if `wait` does not."""
    lines = [" && ".join(in_model(each, model) for each in step) for step in failure.commands]
    if check and failure.finding.kind == "check-failed":
        variable = f"JUJU_MODEL={shlex.quote(model)} " if model else ""
        lines[-1] += f" && {variable}sh -c {shlex.quote(check)}"
    elif failure.finding.kind in ("status-differs", "stale-relation"):
        lines[-1] += f" && {in_model('grigri status', model)}"
    return lines
