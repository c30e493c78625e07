"""Taking `why` at its word."""

import json
import shlex


def cure(grigri, naming):
    """Run, word for word, the cure of the one cause whose summary has these words."""
    causes = json.loads(grigri("why", "--format", "json"))["causes"]
    (cause,) = [each for each in causes if naming in each["summary"]]
    assert cause["cures"]
    text = grigri("why")
    for command in cause["cures"]:
        assert command in text
        grigri(*shlex.split(command)[1:])
