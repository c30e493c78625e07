"""Taking `why` at its word."""

import json
import shlex


def causes(grigri, *args):
    return json.loads(grigri("why", "--format", "json", *args))["causes"]


def cure(grigri, naming, *args):
    """Run, word for word, the cure of the one cause whose summary has these words."""
    (cause,) = [each for each in causes(grigri, *args) if naming in each["summary"]]
    assert cause["cures"]
    text = grigri("why", *args)
    for command in cause["cures"]:
        assert command in text
        grigri(*shlex.split(command)[1:], stdin="y\n")
    return cause
