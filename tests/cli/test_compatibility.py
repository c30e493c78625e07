"""docs/reference/compatibility.md says what the command table and the tool table hold."""

import re
from pathlib import Path

from grigri.agent.tools import TOOLS
from grigri.cli import catalog
from grigri.cli.juju_commands import JUJU_COMMANDS
from grigri.domain.flags import dashed

PAGE = (Path(__file__).parents[2] / "docs/reference/compatibility.md").read_text()
_JUJU_TOOLS = """
action-fail action-get action-log action-set application-version-set close-port
config-get credential-get goal-state is-leader juju-log juju-reboot k8s-raw-get k8s-raw-set
k8s-spec-get k8s-spec-set leader-get leader-set network-get open-port opened-ports payload-register
payload-status-set payload-unregister pod-spec-get pod-spec-set relation-get relation-ids
relation-list relation-model-get relation-set resource-get secret-add secret-get secret-grant
secret-ids secret-info-get secret-remove secret-revoke secret-set state-delete state-get state-set
status-get status-set storage-add storage-get storage-list unit-get
"""
JUJU_TOOLS = set(_JUJU_TOOLS.split())
COMMANDS = {command.name: command for command in catalog.all_commands()}
SPELLINGS = {name for command in COMMANDS.values() for name in command.names}


def section(title):
    return PAGE.partition(f"# {title}\n")[2].partition("\n#")[0]


def names(text):
    return re.findall(r"`([^`]+)`", text)


def rows(title):
    """By each name in a row's first cell, its other cells."""
    table = [line.strip("|").split("|") for line in section(title).splitlines()]
    return {name: cells[1:] for cells in table if cells[1:] for name in names(cells[0])}


def test_each_of_jujus_commands_is_listed_once_as_what_it_is():
    present = [*names(section("Commands that work")), *rows("Commands that differ")]
    assert sorted(present) == sorted(JUJU_COMMANDS & COMMANDS.keys())
    assert sorted(names(section("Missing commands"))) == sorted(JUJU_COMMANDS - SPELLINGS)


def test_the_options_that_commands_lack_are_listed():
    listed = {name: names(cells[0]) for name, cells in rows("Commands that differ").items()}
    for name in JUJU_COMMANDS & COMMANDS.keys():
        assert listed.get(name, []) == list(map(dashed, COMMANDS[name].lacks)), name


def test_each_missing_command_is_reported_as_not_supported(run):
    for name in names(section("Missing commands")):
        assert f'does not support Juju\'s command "{name}"' in run(name).err


def test_each_of_jujus_hook_tools_is_listed_once_as_what_it_is():
    present = [*names(section("Hook tools that work")), *rows("Hook tools that differ")]
    assert sorted(present) == sorted(JUJU_TOOLS & TOOLS.keys())
    assert sorted(names(section("Missing hook tools"))) == sorted(JUJU_TOOLS - TOOLS.keys())
