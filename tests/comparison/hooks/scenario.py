"""Plays scenario.yaml on either system, and reads what the charms recorded in each step."""

import shlex
import time
from collections import Counter
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from subprocess import CompletedProcess

import yaml

from tests.comparison.hooks.charms import write_charms

# The ASCII separators with which `dispatch` writes its log.
_HOOK, _ENTRY, _FIELD = "\x1d", "\x1e", "\x1f"
_PRINT_LOGS = "cat /var/log/probe/*.log 2>/dev/null || true"
_TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class Step:
    name: str
    run: str = ""
    unit: str = ""
    ask: str = ""
    awaits: list[str] = field(default_factory=list)
    races: list[str] = field(default_factory=list)

    def is_racy(self, name):
        return any(fnmatch(name, pattern) for pattern in self.races)

    def command(self, secret):
        """`secret` is the URI that `add-secret` printed."""
        if self.unit:
            return ["exec", "--unit", self.unit, shlex.join(["./dispatch", *self.ask.splitlines()])]
        return shlex.split(self.run.replace("{secret}", secret))


@dataclass(frozen=True)
class Answer:
    output: str
    status: int
    errors: str


@dataclass(frozen=True)
class HookRun:
    unit: str
    name: str
    environment: dict[str, str]
    answers: list[tuple[str, Answer]]
    ended: float


@dataclass(frozen=True)
class Outcome:
    step: Step
    command: CompletedProcess
    hooks: list[HookRun]
    seconds: float  # until the command had returned and the last hook had ended


STEPS = [
    Step(name, **fields)
    for name, fields in yaml.safe_load(
        Path(__file__).with_name("scenario.yaml").read_text()
    ).items()
]


def play(system, due=None):
    """Yields each step's outcome. `due` counts, by step, hooks to wait for before the model."""
    write_charms(system.folder)
    log, secret = _Log(system), ""
    for step in STEPS:
        started = time.time()
        done = system.run(*step.command(secret))
        returned = time.time()
        log.wait_for(due[step.name] if due else Counter(step.awaits))
        system.wait()
        hooks = log.read()
        if done.stdout.startswith("secret:"):
            secret = done.stdout.strip()
        yield Outcome(step, done, hooks, max([returned, *(each.ended for each in hooks)]) - started)


class _Log:
    def __init__(self, system):
        self._system, self._read = system, set()

    def wait_for(self, names):
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while names and (missing := names - Counter(hook.name for hook in self._unread())):
            assert time.monotonic() < deadline, f"still waiting for {list(missing)}"
            time.sleep(0.25)  # Rarely enough not to slow what is being timed.

    def read(self):
        """The hooks that have ended since the last call, each unit's in order."""
        hooks = self._unread()
        self._read |= {(hook.unit, hook.ended) for hook in hooks}
        return hooks

    def _unread(self):
        texts = (self._system.shell(host, _PRINT_LOGS) for host in self._system.hosts)
        records = [record for text in texts for record in text.split(_HOOK)]
        hooks = [_parse(record) for record in records if f"{_ENTRY}end{_FIELD}" in record]
        return [hook for hook in hooks if (hook.unit, hook.ended) not in self._read]


def _parse(record):
    (unit, name, variables), *asked, (_, ended) = (x.split(_FIELD) for x in record.split(_ENTRY))
    return HookRun(
        unit,
        name,
        dict(line.split("=", 1) for line in variables.splitlines()),
        [(command, Answer(out, int(status), err)) for _, command, out, status, err in asked],
        float(ended),
    )
