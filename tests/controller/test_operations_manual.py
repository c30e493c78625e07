"""The manual's tables say what the code does."""

import json
import re
from pathlib import Path

from grigri.charms import documents, layout
from grigri.controller.api import application
from grigri.controller.daemon import logfile
from grigri.domain import (
    bags,
    controller_config,
    model_config,
    names,
    secrets,
    ssh_keys,
    status,
    storage,
    tasks,
)
from grigri.domain.bundles import checks
from grigri.domain.limits import AgentLimits
from grigri.operations import history
from grigri.operations.access import audit_log
from grigri.operations.machines import machines
from grigri.operations.models import logs, userdata
from grigri.operations.tasks import action_parameters
from grigri.store import space
from grigri.wire import agent, resources

MANUAL = (Path(__file__).parents[2] / "docs/how-to/operations.md").read_text()

LIMITS = {
    "A request's body": application.MAX_REQUEST_BYTES,
    "A charm, packed": layout.MAX_ARCHIVE_BYTES,
    "A charm, unpacked": layout.MAX_UNPACKED_BYTES,
    "Files in a charm": layout.MAX_FILES,
    "Links in a charm": layout.MAX_LINKS,
    "Bytes of a path": layout.MAX_PATH_BYTES,
    "A resource": resources.MAX_RESOURCE_BYTES,
    "A YAML document": documents.MAX_DOCUMENT_BYTES,
    "Levels of nesting": documents.MAX_DEPTH,
    "Values in YAML": documents.MAX_VALUES,
    "One bag": bags.MAX_BAG_BYTES,
    "A unit's state": AgentLimits.charm_state_bytes,
    "A secret's content": secrets.MAX_CONTENT_BYTES,
    "Bytes of `cloudinit-userdata`": userdata.MAX_USERDATA_BYTES,
    "Characters of any other": model_config.MAX_VALUE_LENGTH,
    "An action's parameters": action_parameters.MAX_PARAMETER_BYTES,
    "Each of a task's output": tasks.MAX_OUTPUT_BYTES,
    "A task's log": tasks.MAX_LOG_MESSAGES,
    "Characters of a status": status.MAX_MESSAGE_LENGTH,
    "Log records": agent.MAX_LOG_BATCH,
    "Seconds of": logs.BURST_SECONDS,
    "Past statuses": history.MAX_STATUS_EVENTS,
    "Audit entries": audit_log.KEPT_PER_USER,
    "The controller's log": logfile.MAX_LOG_BYTES,
    "Characters of a name": names.MAX_NAME_LENGTH,
    "Machines or units": machines.MAX_AT_ONCE,
    "Applications in a bundle": checks.MAX_APPLICATIONS,
    "SSH keys": ssh_keys.MAX_KEYS,
    "Storage instances": storage.MAX_COUNT,
    "Disk that an upload": space.RESERVE_BYTES,
}


def section(title):
    return MANUAL.partition(f"## {title}\n")[2].partition("\n## ")[0]


def test_the_table_of_limits_is_the_codes():
    rows = re.findall(r"^\| (.+) \| ([0-9,]+)( MiB)? \|$", section("Limits"), re.MULTILINE)
    for (what, number, in_mib), (start, limit) in zip(rows, LIMITS.items(), strict=True):
        assert what.startswith(start)
        assert int(number.replace(",", "")) << (20 if in_mib else 0) == limit, what


def test_the_tables_of_settings_give_every_default():
    of_models = {key: v for key, v in model_config.DEFAULTS.items() if key.startswith("max-")}
    defaults = controller_config.DEFAULTS | of_models
    rows = re.findall(r"^\| `(.+?)` \| (.+?) \|", section("Settings"), re.MULTILINE)
    assert dict(rows) == {key: json.dumps(value).strip('"') for key, value in defaults.items()}


def test_the_default_settings_are_the_limits_that_hold_without_them():
    defaults = controller_config.DEFAULTS
    assert controller_config.agent_limits(defaults) == AgentLimits()
    sizes = [
        controller_config.size_in_bytes(defaults, f"max-{k}-size") for k in ("charm", "resource")
    ]
    assert sizes == [layout.MAX_ARCHIVE_BYTES, resources.MAX_RESOURCE_BYTES]
