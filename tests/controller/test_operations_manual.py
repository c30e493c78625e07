"""The manual's tables say what the code does."""

import json
import re
from pathlib import Path

from grigri.agent.tools.command import MAX_INPUT_BYTES
from grigri.charms import documents, layout
from grigri.cli.commands import chaos
from grigri.cli.crashdump import collecting
from grigri.cli.query import checking, syntax
from grigri.controller.daemon import logfile, server
from grigri.controller.juju_api import rpc, watchers
from grigri.domain import (
    bags,
    controller_config,
    faults,
    model_config,
    names,
    resource_tags,
    secrets,
    ssh_keys,
    status,
    storage,
    tasks,
)
from grigri.domain.bundles import checks
from grigri.domain.limits import AgentLimits
from grigri.domain.rollouts import policy
from grigri.hosting import backup_archive
from grigri.operations import status_history
from grigri.operations.access import audit_log, logins
from grigri.operations.applications import revisions
from grigri.operations.change_history import entries
from grigri.operations.machines import machines
from grigri.operations.models import annotations, logs, settings
from grigri.operations.snapshots import requests as snapshot_requests
from grigri.operations.status.why import charms, explaining, removals
from grigri.operations.tasks import action_parameters
from grigri.store import disk_space
from grigri.wire import agent, crashdump, resources, tunnel, users
from grigri.wire.frames import MAX_OPEN_REQUESTS
from grigri.wire.requests import MAX_REQUEST_BYTES

DOCS = Path(__file__).parents[2] / "docs"
UNITS = {"": 1, " KiB": 2**10, " MiB": 2**20, " GiB": 2**30}

LIMITS = {
    "Packed size": layout.MAX_ARCHIVE_BYTES,
    "Unpacked size": layout.MAX_UNPACKED_BYTES,
    "Files": layout.MAX_FILES,
    "Links": layout.MAX_LINKS,
    "Bytes in a path": layout.MAX_PATH_BYTES,
    "A resource": resources.MAX_RESOURCE_BYTES,
    "A document": documents.MAX_DOCUMENT_BYTES,
    "Levels of nesting": documents.MAX_DEPTH,
    "Values": documents.MAX_VALUES,
    "Characters in a name": names.MAX_NAME_LENGTH,
    "Machines or units": machines.MAX_AT_ONCE,
    "Applications in a bundle": checks.MAX_APPLICATIONS,
    "Storage instances": storage.MAX_COUNT,
    "SSH keys": ssh_keys.MAX_KEYS,
    "Characters in an SSH key": ssh_keys.MAX_LINE,
    "Tags": resource_tags.MAX_TAGS,
    "`cloudinit-userdata`": settings.MAX_USERDATA_BYTES,
    "Characters in any other": model_config.MAX_VALUE_LENGTH,
    "Unknown model settings": model_config.MAX_UNKNOWN_KEYS,
    "Characters in an entity's": annotations.MAX_CHARACTERS,
    "Of one model": snapshot_requests.MAX_PER_MODEL,
    "One databag": bags.MAX_BAG_BYTES,
    "A unit's state": AgentLimits.charm_state_bytes,
    "A hook tool's input": MAX_INPUT_BYTES,
    "Characters in a status": status.MAX_MESSAGE_LENGTH,
    "Units in a batch": policy.MAX_BATCH,
    "Characters in `--check`": policy.MAX_CHECK_LENGTH,
    "Hours in `--timeout`": policy.LONGEST_TIMEOUT / 3600,
    "Earlier revisions": revisions.KEPT_REVISIONS,
    "Rounds in one run": chaos.MAX_ROUNDS,
    "Content": secrets.MAX_CONTENT_BYTES,
    "Characters in a label": secrets.MAX_TEXT_LENGTH,
    "An action's parameters": action_parameters.MAX_PARAMETER_BYTES,
    "Parts in a parameter's": tasks.MAX_KEY_DEPTH,
    "Each of stdout": tasks.MAX_OUTPUT_BYTES,
    "`action-log`": tasks.MAX_LOG_MESSAGES,
    "In one application, with its units": faults.MAX_FAULTS,
    "Hours in `--duration`": faults.MAX_SECONDS / 3600,
    "Characters in `--hook`": faults.MAX_PATTERN_LENGTH,
    "Characters in a password": users.MAX_PASSWORD_LENGTH,
    "Sessions": logins.MAX_SESSIONS,
    "Past statuses": status_history.MAX_STATUS_EVENTS,
    "Audit entries": audit_log.KEPT_PER_USER,
    "A model's change history": entries.MAX_HISTORY_BYTES,
    "Lines in one change": entries.MAX_LINES,
    "Characters in such a line": entries.MAX_LINE_LENGTH,
    "The controller's log": logfile.MAX_LOG_BYTES,
    "Seconds' worth": logs.BURST_SECONDS,
    "Causes": explaining.MAX_CAUSES,
    "Entities examined": removals.MAX_SUSPECTS,
    "Lines shown": charms.MAX_EVIDENCE_LINES,
    "Characters in a query": syntax.MAX_LENGTH,
    "Levels of brackets": syntax.MAX_NESTING,
    "Levels of `forEach`": checking.MAX_NESTED_LOOPS,
    "Connections to one machine": tunnel.MAX_TUNNELS,
    "Bytes kept of one file": crashdump.MAX_FILE_BYTES,
    "Files of one machine": crashdump.MAX_FILES,
    "Bytes of one machine": collecting.MACHINE_BYTES,
    "Bytes of all machines": collecting.ALL_MACHINES_BYTES,
    "A request's body": MAX_REQUEST_BYTES,
    "Requests that one agent": MAX_OPEN_REQUESTS,
    "Log records": agent.MAX_LOG_BATCH,
    "Disk space": disk_space.RESERVE_BYTES,
    "A message": server.MAX_MESSAGE_BYTES,
    "A message before": rpc.MAX_LOGIN_BYTES,
    "Calls in progress": rpc.MAX_CALLS_AT_ONCE,
    "Watchers": watchers.MAX_WATCHERS,
    "One member": backup_archive.MAX_MEMBER_BYTES,
    "The whole archive": backup_archive.MAX_UNPACKED_BYTES,
}


def test_the_table_of_limits_is_the_codes():
    page = (DOCS / "reference/limits.md").read_text()
    rows = re.findall(r"^\|[^|]+\| (.+) \| ([0-9,]+)( .iB)? \|$", page, re.MULTILINE)
    for (what, number, unit), (start, limit) in zip(rows, LIMITS.items(), strict=True):
        assert what.startswith(start)
        assert int(number.replace(",", "")) * UNITS[unit] == limit, what


def test_the_tables_of_settings_give_every_default():
    of_models = {key: v for key, v in model_config.DEFAULTS.items() if key.startswith("max-")}
    defaults = controller_config.DEFAULTS | of_models
    page = (DOCS / "how-to/operations.md").read_text()
    section = page.partition("## Settings\n")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(.+?)` \| (.+?) \|", section, re.MULTILINE)
    assert dict(rows) == {key: json.dumps(value).strip('"') for key, value in defaults.items()}


def test_the_default_settings_are_the_limits_that_hold_without_them():
    defaults = controller_config.DEFAULTS
    assert controller_config.agent_limits(defaults) == AgentLimits()
    sizes = [
        controller_config.size_in_bytes(defaults, f"max-{k}-size") for k in ("charm", "resource")
    ]
    assert sizes == [layout.MAX_ARCHIVE_BYTES, resources.MAX_RESOURCE_BYTES]
