"""A search of source text for flags that a command declares and its code never mentions.

It runs no command, and a mention does not show that a flag works: each command's tests do that.
"""

import inspect
import re
import sys

import pytest

from grigri.cli import catalog

# What each asks for is so without it.
ALWAYS_MET = {
    "config --no-color",
    "crashdump --as-root",
    "crashdump --unit-dump-location",
    "exec --no-color",
    "kill-controller --timeout",
    "remove-snapshot --no-prompt",
    "remove-space --yes",
    "restore-snapshot --no-prompt",
    "run --no-color",
    "upgrade-controller --yes",
    "upgrade-model --dry-run",
    "upgrade-model --yes",
}


def reachable_source(function, seen):
    """Its body, and those of the command line's functions that it names, however indirectly."""
    if function in seen:
        return ""
    seen.add(function)
    source = inspect.getsource(function)
    source = source[source.index("def ") :].replace(function.__doc__ or "\0", "")
    spaces = [function.__globals__]
    for module in re.findall(r"from (grigri\.cli[\w.]*) import", source):
        __import__(module)
        spaces.append(vars(sys.modules[module]))
    spaces += [vars(each) for each in spaces[0].values() if inspect.ismodule(each)]
    for name in set(re.findall(r"\w+", source)):
        for named in (space.get(name) for space in spaces):
            for each in vars(named).values() if inspect.isclass(named) else [named]:
                each = getattr(each, "__func__", each)
                if inspect.isfunction(each) and "/grigri/cli/" in each.__code__.co_filename:
                    source += reachable_source(each, seen)
    return source


@pytest.mark.slow
def test_each_flag_is_mentioned_in_its_commands_source():
    unmentioned = set()
    for command in catalog.all_commands():
        source = reachable_source(command.run, set())
        unmentioned |= {
            f"{command.name} --{flag.names[0]}"
            for flag in command.flags
            if not re.search(rf'args\.{flag.key}\b|"{flag.key}"[,)]', source)
        }
    assert unmentioned == ALWAYS_MET
