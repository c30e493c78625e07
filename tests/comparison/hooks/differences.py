"""Where two transcripts differ, and which of that is known."""

import difflib
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import yaml

from tests.comparison.hooks.transcript import ABSENT

KNOWN = yaml.safe_load(Path(__file__).with_name("known_differences.yaml").read_text())
KNOWN_PLACES = [place for places in KNOWN.values() for place in places]

# Errors are worded anew, but for the exit code and the phrases that charms' libraries look for.
_MATCHED = re.compile(r"^exit \d+|not found|permission denied")


@dataclass(frozen=True)
class Difference:
    step: str
    lane: str
    hook: str
    key: str  # "hook" if one side alone ran it
    expected: str | None
    found: str | None

    def is_at(self, place):
        """Whether an entry of known_differences.yaml describes it."""
        if (place.get("step", self.step), place["key"]) != (self.step, self.key):
            return False
        if place.get("juju", self.expected) != self.expected:
            return False
        if self.found is ABSENT:
            return self.expected == place.get("lacks")
        return "grigri" in place and fnmatchcase(self.found, place["grigri"])


def differences(expected, found):
    for step in expected | found:
        lanes, other_lanes = expected.get(step, {}), found.get(step, {})
        for lane in lanes | other_lanes:
            for hook, other in _paired(lanes.get(lane, []), other_lanes.get(lane, [])):
                name = (hook or other)["hook"]
                for key in hook | other if hook and other else ["hook"]:
                    values = hook.get(key, ABSENT), other.get(key, ABSENT)
                    if _meaning(values[0]) != _meaning(values[1]):
                        yield Difference(step, lane, name, key, *values)


def _paired(hooks, others):
    names = ([hook["hook"] for hook in side] for side in (hooks, others))
    for verdict, start, end, other_start, other_end in difflib.SequenceMatcher(
        None, *names
    ).get_opcodes():
        left, right = hooks[start:end], others[other_start:other_end]
        if verdict == "equal":
            yield from zip(left, right, strict=True)
        else:
            yield from [*((hook, {}) for hook in left), *(({}, hook) for hook in right)]


def _meaning(answer):
    return set(_MATCHED.findall(answer)) if answer and answer.startswith("exit ") else answer
