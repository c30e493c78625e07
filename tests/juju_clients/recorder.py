"""Turns what a client sent and was answered into a recording that another site can replay."""

import contextlib
import json
import re
from collections import Counter
from itertools import count, groupby

from tests.juju_clients import recording


class Recorder:
    """Until it is saved, a step holds the whole `reply`, or none if the client did not wait."""

    def __init__(self, constants):
        self._constants = constants
        self._steps = []

    def add(self, **step):
        self._steps.append(step)
        return step

    @contextlib.contextmanager
    def paused(self):
        """For commands that change nothing, and send only what is recorded elsewhere."""
        before = len(self._steps)
        yield
        del self._steps[before:]

    def save(self, name):
        answered = [step for step in self._steps if _was_answered(step)]
        by_command = groupby(answered, key=lambda step: "ran" in step or "grigri" in step)
        steps = [step for _, group in by_command for step in _shortened(list(group))]
        steps = _with_placeholders(_without_idle_connections(steps))
        steps = map(_without_program_folder, steps)
        recording.write(name, (recording.replaced(step, self._constants) for step in steps))


def _was_answered(step):
    """Not so a call that the client gave up on, or a `Next` that its own `Stop` cut short."""
    reply = step.get("reply", {})
    return reply is not None and reply.get("error-code") != "stopped"


def _without_program_folder(step):
    """A login gives its command line, and Terraform runs its provider by a full path."""
    return json.loads(re.sub(r'(?<="cli-args": ")/[^" ]*/', "", json.dumps(step)))


def _shortened(steps):
    return _without_polling(_on_fewest_connections(steps))


def _on_fewest_connections(steps):
    """The Terraform provider logs in for almost every call. A watcher keeps its connection."""
    watching = {step["on"] for step in steps if "id" in step.get("call", {})}
    first, shared = {}, {}
    for step in steps:
        if "connect" in step and step["connect"] not in watching and "error" not in step["reply"]:
            login = json.dumps([step["path"], step["login"]])
            shared[step["connect"]] = first.setdefault(login, step["connect"])
    return [
        step | {"on": shared[step["on"]]} if step.get("on") in shared else step for step in steps
    ]


def _without_polling(steps):
    """Of a call that is repeated with nothing new in between, keep only the last.

    The earlier ones saw a state that a replay may be too fast or too slow to see.
    """
    users = {step["connect"]: step["login"]["params"] for step in steps if "connect" in step}

    def identity(step):
        call = step["call"]
        is_watching = "id" in call or call["request"].startswith("Watch")
        return json.dumps([call, step["on"] if is_watching else users.get(step["on"])])

    times = Counter(identity(step) for step in steps if "call" in step)
    kept, later = [], set()
    for step in reversed(steps):
        if "call" in step:
            if identity(step) in later:
                continue
            later = later | {identity(step)} if times[identity(step)] > 1 else set()
        kept.append(step)
    return _with_first_of_each_watcher(reversed(kept))


def _with_first_of_each_watcher(steps):
    """A replay's first `Next` may tell all, and a second would then wait for ever.

    So may the first of a StringsWatcher, whose start tells what has happened until then.
    """
    seen = set()
    for step in steps:
        if step.get("call", {}).get("request") == "Next":
            if step["call"]["type"] == "StringsWatcher":
                continue
            if (watcher := (step["on"], step["call"].get("id"))) in seen:
                continue
            seen.add(watcher)
        yield step


def _without_idle_connections(steps):
    used = {step["on"] for step in steps if "call" in step}
    return [s for s in steps if "connect" not in s or s["connect"] in used or "error" in s["reply"]]


def _with_placeholders(steps):
    replies = [step.pop("reply", {}) for step in steps]
    unlearned = set(recording.VARIABLE.findall(json.dumps(steps)))
    names, numbers = {}, count(1)
    for step, reply in zip(steps, replies, strict=True):
        unlearned -= set(recording.VARIABLE.findall(json.dumps(step)))  # the client's own
        step = recording.replaced(step, names)
        if "call" in step or "connect" in step:
            outcome = recording.outcome(reply)
            step |= {key: value for key, value in outcome.items() if value}
        if "connect" in step:
            step.pop("keys", None)  # They would be the same on every line.
        for place, value in recording.variables(reply).items():
            if value in unlearned:
                unlearned.remove(value)
                names[value] = f"<{next(numbers)}>"
                step.setdefault("learns", {})[names[value]] = place
        yield step
