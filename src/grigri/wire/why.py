"""Asking why something is wrong."""

from dataclasses import replace
from typing import Literal

from grigri.domain.frozen import frozen
from grigri.domain.suggested_commands import in_model, prose_in_model
from grigri.wire.requests import ModelRequest

Severity = Literal["error", "blocked", "warning", "waiting"]  # worst first


@frozen
class Link:
    """One step from a symptom towards its cause."""

    entity: str  # like web/0, web, 0/lxd/1 or data/2
    kind: str  # like unit, application, machine, container or storage
    state: str
    message: str


@frozen
class Cause:
    severity: Severity
    summary: str  # one line, like: machine 0 failed: no such image
    chain: tuple[Link, ...]  # from what was asked about, to the root, which comes last
    evidence: tuple[str, ...] = ()  # lines, such as a traceback
    holds_up: tuple[str, ...] = ()  # entities
    advice: str = ""  # what to fix first, in words
    cures: tuple[str, ...] = ()  # whole commands, to run in this order
    name: str = ""  # one of a fixed set, like hook-failed
    hook: str = ""  # the one that failed, if any

    def in_model(self, model: str | None) -> "Cause":
        """With commands that act on that model, whichever is the shell's current one."""
        cures = tuple(in_model(cure, model) for cure in self.cures)
        return replace(self, advice=prose_in_model(self.advice, model), cures=cures)


@frozen
class Explanation:
    """Healthy if it has no cause."""

    causes: tuple[Cause, ...]  # each root once, worst first
    cut: bool = False  # whether there may be more causes, or more that they hold up
    stopped: tuple[str, ...] = ()  # the machines in question that users have stopped


@frozen
class Why(ModelRequest[Explanation]):
    entity: str = ""  # empty: the whole model
