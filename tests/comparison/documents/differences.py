"""Where what was printed differs from what Juju printed, and which of that is known."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import yaml

KNOWN = yaml.safe_load(Path(__file__).with_name("known_differences.yaml").read_text())
_OF_JUJU = Path(__file__).with_name("juju.jsonl")
_ABSENT = "<absent>"


@dataclass(frozen=True)
class Difference:
    line: str
    path: str
    expected: str
    found: str

    def is_at(self, place):
        """Whether an entry of known_differences.yaml describes it."""
        return bool(
            re.match(place.get("command", ""), self.line)
            and re.fullmatch(place.get("key", ".*"), self.path)
            and re.fullmatch(place.get("juju", ".*"), self.expected)
            and re.fullmatch(place.get("grigri", ".*"), self.found)
        )


def record(printed):
    lines = (json.dumps(each, sort_keys=True, separators=(",", ":")) for each in printed.items())
    _OF_JUJU.write_text("".join(f"{line}\n" for line in lines))


def differences(printed):
    expected = dict(map(json.loads, _OF_JUJU.read_text().splitlines()))
    return [
        Difference(line, *each)
        for line, document in printed.items()
        for each in _compared(expected[line], document, ())
    ]


def unknown(found, client):
    """`client` is the program that printed them: "grigri" or "juju"."""
    return [each for each in found if not any(map(each.is_at, _places(client)))]


def outdated(found, client):
    return [place for place in _places(client) if not any(each.is_at(place) for each in found)]


def _places(client):
    return [each for row in KNOWN.values() for each in row if each.get("client", client) == client]


def _compared(expected, found, path):
    if isinstance(expected, dict) and isinstance(found, dict):
        for key in expected | found:
            yield from _compared(expected.get(key, _ABSENT), found.get(key, _ABSENT), (*path, key))
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        for index, pair in enumerate(zip(expected, found, strict=True)):
            yield from _compared(*pair, (*path, str(index)))
    elif expected != found or isinstance(expected, bool) != isinstance(found, bool):
        yield ".".join(path), _text(expected), _text(found)


def _text(value):
    return json.dumps(value, sort_keys=True).strip('"')
