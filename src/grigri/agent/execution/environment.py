"""The environment variables that Juju gives to hooks and commands."""

from grigri import JUJU_VERSION
from grigri.agent.execution.context_relations import ContextRelation
from grigri.agent.execution.processes import CONTEXT_VARIABLE
from grigri.agent.layout import Layout
from grigri.agent.unit.hook import Hook
from grigri.domain.tasks import EXEC_ACTION
from grigri.wire.view import TaskView, UnitView, View

_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/snap/bin"
_PROXIES = ("http", "https", "ftp", "no")


def machine_environment(view: View, context: str) -> dict[str, str]:
    variables = {
        "PATH": _PATH,
        "LANG": "C.UTF-8",
        "TERM": "tmux-256color",
        "APT_LISTCHANGES_FRONTEND": "none",
        "DEBIAN_FRONTEND": "noninteractive",
        CONTEXT_VARIABLE: context,
        "JUJU_MACHINE_ID": view.machine.id,
    }
    proxies = {kind: str(view.model.config.get(f"{kind}-proxy") or "") for kind in _PROXIES}
    if any(proxy for kind, proxy in proxies.items() if kind != "no"):
        proxies["no"] = ",".join(sorted(set(proxies["no"].split(","))))
        for kind in filter(proxies.get, _PROXIES):
            variables[f"{kind}_proxy"] = variables[f"{kind.upper()}_PROXY"] = proxies[kind]
    return variables


def unit_environment(
    view: View, unit: str, context: str, layout: Layout, controller: tuple[str, ...]
) -> dict[str, str]:
    charm = str(layout.unit(unit).charm)
    return {
        **machine_environment(view, context),
        "PATH": f"{layout.unit_tools(unit)}:{_PATH}",
        "CHARM_DIR": charm,
        "CLOUD_API_VERSION": "",
        "JUJU_AGENT_SOCKET_ADDRESS": str(layout.socket),
        "JUJU_AGENT_SOCKET_NETWORK": "unix",
        "JUJU_API_ADDRESSES": " ".join(controller),
        "JUJU_AVAILABILITY_ZONE": view.machine.zone,
        "JUJU_CHARM_DIR": charm,
        "JUJU_HOOK_NAME": "",
        "JUJU_MODEL_NAME": view.model.name,
        "JUJU_MODEL_UUID": view.model.uuid,
        "JUJU_PRINCIPAL_UNIT": view.units[unit].principal,
        "JUJU_SLA": "unsupported",
        "JUJU_UNIT_NAME": unit,
        "JUJU_VERSION": JUJU_VERSION,
        **{
            f"JUJU_CHARM_{kind.upper()}_PROXY": str(
                view.model.config.get(f"juju-{kind}-proxy") or ""
            )
            for kind in _PROXIES
        },
    }


def task_environment(task: TaskView) -> dict[str, str]:
    """For a unit's action, or its `exec`, which is one too."""
    variables = {
        "JUJU_ACTION_NAME": task.action,
        "JUJU_ACTION_TAG": f"action-{task.id}",
        "JUJU_ACTION_UUID": str(task.id),
    }
    if task.action != EXEC_ACTION:
        variables["JUJU_DISPATCH_PATH"] = f"actions/{task.action}"
    return variables


def relation_environment(relation: ContextRelation, remote_unit: str) -> dict[str, str]:
    return {
        "JUJU_RELATION": relation.endpoint,
        "JUJU_RELATION_ID": relation.label,
        "JUJU_REMOTE_APP": relation.remote_application,
        "JUJU_REMOTE_UNIT": remote_unit,
    }


def hook_environment(hook: Hook, unit: UnitView, model_uuid: str) -> dict[str, str]:
    variables = {"JUJU_HOOK_NAME": hook.name, "JUJU_DISPATCH_PATH": f"hooks/{hook.name}"}
    if hook.departing_unit:
        variables["JUJU_DEPARTING_UNIT"] = hook.departing_unit
    if hook.storage:
        variables["JUJU_STORAGE_ID"] = hook.storage
    if storage := unit.storage.get(hook.storage):
        variables |= {"JUJU_STORAGE_KIND": storage.kind, "JUJU_STORAGE_LOCATION": storage.location}
    if hook.secret:
        # Juju leaves out the unit's own model, and for an expiry the scheme too.
        scheme = "" if hook.kind == "secret-expired" else "secret:"
        uri = hook.secret.replace(f"secret://{model_uuid}/", scheme)
        variables |= {"JUJU_SECRET_ID": uri, "JUJU_SECRET_LABEL": hook.secret_label}
    if hook.kind in ("secret-remove", "secret-expired"):
        variables["JUJU_SECRET_REVISION"] = str(hook.secret_revision)
    return variables
