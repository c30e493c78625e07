"""Fault injection: mishaps that Juju allows, made to happen to a unit's hooks on request."""

from fnmatch import fnmatchcase
from typing import Literal

from grigri.domain.frozen import frozen

FaultKind = Literal["repeat-hook", "kill-hook", "hold-hooks", "shuffle-hooks"]

DEFAULT_SECONDS = 600.0
MAX_SECONDS = 24 * 3600.0
MAX_FAULTS = 50  # in one application
MAX_PATTERN_LENGTH = 200
# Begins the failure of a hook that is no fault of its charm's.
INJECTED_FAILURE = "interrupted by the injected fault"


@frozen
class Fault:
    kind: FaultKind
    hook: str = "*"  # a glob for the names of the hooks that set it off
    every: bool = False  # repeat-hook and kill-hook: each such hook, and not only a unit's next
    at_call: int = 0  # kill-hook: the hook tool call that is never answered, from 1; 0: its end
    seed: int = 0  # shuffle-hooks

    @property
    def interrupts(self) -> bool:
        return self.kind in ("repeat-hook", "kill-hook")

    def matches(self, hook: str) -> bool:
        return fnmatchcase(hook, self.hook)

    def __str__(self) -> str:
        """As it is written after `inject-fault`, less the quoting."""
        options = (
            f" --hook {self.hook}" * (self.hook != "*"),
            " --every" * self.every,
            f" --at-call {self.at_call}" * bool(self.at_call),
            f" --seed {self.seed}" * (self.kind == "shuffle-hooks"),
        )
        return self.kind + "".join(options)
