"""The format of a recording: one JSON object on each line, for one step.

| Its first key | The step |
| --- | --- |
| `ran` | The client's command, which sent what follows |
| `grigri` | A command of grigri's own, and what it `prints` if that is compared |
| `connect` | A numbered connection to a `path`, and its `login` |
| `call` | A request `on` a connection, with the `faults` and the `keys` of its reply |
| `http` | A request beside the API, and its `status` |
| `stream` | A WebSocket that only sends, such as the log |

A value that differs from run to run, such as a UUID, is written `<1>`, `<2>` and so on. The step
that first sees it `learns` it, by its place in the reply or in the client files. What is known
from the start has a name, such as `<password>` or `<arch>`.
"""

import json
import re
from pathlib import Path

FOLDER = Path(__file__).with_name("recordings")
VARIABLE = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"  # a UUID
    r"|10\.[0-9]+\.[0-9]+\.0/22|(?<![0-9])4[0-9]{9}022(?![0-9])"  # the local subnet, and its id
    r"|pending-[0-9a-f]{32}"
    r"|(?<![0-9a-z])[0-9a-v]{20}(?![0-9a-z])"  # a secret's id
)
_WRAPPERS = {"results", "result"}


def read(name):
    return [json.loads(line) for line in (FOLDER / f"{name}.jsonl").read_text().splitlines()]


def write(name, steps):
    lines = (json.dumps(step, separators=(",", ":")) + "\n" for step in steps)
    (FOLDER / f"{name}.jsonl").write_text("".join(lines))


def replaced(step, values):
    text = json.dumps(step)
    for old, new in values.items():
        text = text.replace(old, new)
    return json.loads(text)


def variables(document):
    """Each value that differs from run to run, by its place."""
    return {
        f"{place}#{number}": value
        for place, text in _leaves(document)
        if isinstance(text, str)
        for number, value in enumerate(VARIABLE.findall(text))
    }


def outcome(reply):
    """What a replay must meet again: the code of each refusal, and the keys of the answer."""
    faults = {
        at: code for at, code in _leaves(reply) if at.endswith(("/error/code", "/error-code"))
    }
    return {"faults": faults, "keys": sorted(_keys(reply.get("response")))}


def _keys(answer):
    if isinstance(answer, list):
        return {key for each in answer for key in _keys(each)}
    if not isinstance(answer, dict):
        return set()
    inner = (_keys(answer[key]) for key in answer.keys() & _WRAPPERS)
    return set().union(answer.keys() - _WRAPPERS, *inner)


def _leaves(document, place=""):
    if isinstance(document, dict | list):
        for key, each in document.items() if isinstance(document, dict) else enumerate(document):
            yield from _leaves(each, f"{place}/{key}")
    else:
        yield place, document
