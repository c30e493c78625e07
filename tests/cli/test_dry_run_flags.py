"""A command that sends a change which has a dry run takes --dry-run."""

import inspect
import re

from grigri.cli import catalog
from grigri.cli.command import DRY_RUN
from grigri.controller.api.routes import DRY_RUN_ROUTES


def names_used_by(function, seen):
    """In its own source, and in that of the functions of its module that it names."""
    names = set(re.findall(r"\w+", inspect.getsource(function).replace(function.__doc__ or "", "")))
    for name in names - seen:
        seen.add(name)
        called = function.__globals__.get(name)
        if inspect.isfunction(called) and called.__module__ == function.__module__:
            names_used_by(called, seen)
    return seen


def test_a_command_that_changes_a_model_has_a_dry_run():
    changes = {route.request.__name__ for route in DRY_RUN_ROUTES}
    changing = [each for each in catalog.all_commands() if changes & names_used_by(each.run, set())]
    assert {"deploy", "expose", "remove-unit"} <= {command.name for command in changing}
    assert [command.name for command in changing if DRY_RUN not in command.flags] == []
