"""Commands that list and show controllers."""

import hashlib
from base64 import b64decode
from contextlib import suppress

from grigri.cli.command import Arguments, Command, output_flags
from grigri.cli.commands.models import cloud_and_region
from grigri.cli.output import show
from grigri.cli.render.table import table
from grigri.cli.terminal import terminal
from grigri.client import Client, ClientFiles, hosted
from grigri.client.config.targets import choose_controller
from grigri.domain.documents import Json, without_blanks
from grigri.domain.errors import GrigriError
from grigri.domain.flags import switch
from grigri.installer.nodes import learn_addresses
from grigri.wire.models import FindModels, ModelInfo, ShowController
from grigri.wire.nodes import NodeInfo

_HEADERS = (
    "Controller",
    "Model",
    "User",
    "Access",
    "Cloud/Region",
    "Models",
    "Nodes",
    "HA",
    "Version",
)
_LISTED_KEYS = ("uuid", "api-endpoints", "ca-cert", "cloud", "region", "agent-version")


@Command(
    "",
    *output_flags("tabular", "json", "yaml"),
    switch("refresh", "Ask each controller for its latest details"),
    alias="list-controllers",
)
def controllers(args: Arguments) -> None:
    """List the controllers that this client knows."""
    files = ClientFiles()
    if args.format == "tabular" and not files.controllers():
        choose_controller(files)
    if args.refresh:
        for name in files.controllers():
            if not _is_stopped(files, name):
                _refresh(files, name)
    listed = {name: _listed(files, name, args.format) for name in sorted(files.controllers())}
    current = files.current_controller() or ""
    hint = (
        ""
        if args.refresh
        else "Use --refresh option with this command to see the latest information.\n\n"
    )
    rows = [[name + "*" * (name == current), *_cells(files, name)] for name in listed]
    headers: tuple[str, ...] = _HEADERS
    if any("status" in entry for entry in listed.values()):
        headers += ("Status",)
        rows = [
            [*row, listed[name].get("status", "")] for name, row in zip(listed, rows, strict=True)
        ]
    show(
        args,
        {"controllers": listed, "current-controller": current},
        lambda: hint + table(headers, rows, right={"Models", "Nodes", "HA"}),
    )


@Command(
    "[<controller name>...]",
    *output_flags("yaml", "json"),
    switch("show-password", "Show the password of this client's account"),
)
def show_controller(args: Arguments) -> None:
    """Show controllers in detail. For one on this host, details.pid is its process."""
    files = ClientFiles()
    names = [choose_controller(files, name) for name in args.words or [""]]
    show(args, {name: _details(files, name, args.show_password) for name in names})


def _is_stopped(files: ClientFiles, name: str) -> bool:
    return files.is_hosted(name) and hosted.is_stopped(files.hosted_folder(name))


def _refresh(files: ClientFiles, name: str) -> None:
    try:
        with Client(files, name) as client:
            version, found = client.call(ShowController()).agent_version, client.call(FindModels())
            learn_addresses(client)
    except GrigriError as error:
        terminal.warn(f'cannot refresh controller "{name}": {error}')
        return
    machines = sum(model.machine_count for model in found)
    files.update_controller(name, {"agent-version": version, "machine-count": machines})
    files.replace_models(name, {model.full_name: model.uuid for model in found})


def _listed(files: ClientFiles, name: str, output_format: str) -> Json:
    details, account = files.controller(name), files.account(name)
    entry = {
        "current-model": _current_model(files, name),
        "user": account.get("user"),
        "access": account.get("last-known-access"),
        "recent-server": next(iter(details.get("api-endpoints") or ()), None),
        "controller-uuid": details.get("uuid"),
        **{key: details.get(key) for key in _LISTED_KEYS},
        "model-count": len(files.models(name)),
        "machine-count": details.get("machine-count"),
        "controller-machines": _node_counts(details, output_format),
        "status": "stopped" if _is_stopped(files, name) else None,
    }
    return without_blanks(entry)


def _node_counts(details: Json, output_format: str) -> Json:
    """Juju's JSON has capitals here, and its YAML has not."""
    active, total = _nodes(details)
    counts = {"active": active, "total": total}
    capitals = {key.title(): number for key, number in counts.items()}
    return capitals | counts if output_format == "json" else counts


def _nodes(details: Json) -> tuple[int, int]:
    """How many are active, and of how many. A controller on SQLite lists none, and is one."""
    total: int = details.get("controller-machine-count", 0)
    if not total:
        return 1, 1
    return details.get("active-controller-machine-count", total), total


def _ha_cell(details: Json) -> str:
    active, total = _nodes(details)
    return "none" if total < 2 else str(total) if active == total else f"{active}/{total}"


def _cells(files: ClientFiles, name: str) -> list[object]:
    details, account = files.controller(name), files.account(name)
    who = _current_model(files, name), account.get("user"), account.get("last-known-access")
    counts = len(files.models(name)), details.get("machine-count")
    return [
        *(cell or "-" for cell in who),
        cloud_and_region(details.get("cloud"), details.get("region")),
        *(cell or "-" for cell in counts),
        _ha_cell(details),
        details.get("agent-version"),
    ]


def _current_model(files: ClientFiles, name: str) -> str:
    return (files.current_model(name) or "").removeprefix(f"{files.account(name).get('user')}/")


def _details(files: ClientFiles, name: str, show_password: bool) -> Json:
    with Client(files, name) as client:
        info, found = client.call(ShowController()), client.call(FindModels())
        node_list = learn_addresses(client)
    known, account = files.controller(name), files.account(name)
    nodes = {node.id: _node_details(node, files.is_hosted(name)) for node in node_list.nodes}
    details = {
        "uuid": info.uuid,
        "controller-uuid": info.uuid,
        "api-endpoints": known.get("api-endpoints"),
        "cloud": info.cloud,
        "region": info.region,
        "agent-version": info.agent_version,
        "controller-model-version": info.agent_version,
        "ca-fingerprint": _fingerprint(known.get("ca-cert") or ""),
        "ca-cert": known.get("ca-cert"),
        "pid": info.pid if files.is_hosted(name) else None,
    }
    login = {
        "user": account.get("user"),
        "access": account.get("last-known-access"),
        "password": account.get("password") if show_password else None,
    }
    return without_blanks(
        {
            "details": without_blanks(details),
            "controller-machines": nodes,
            "controller-nodes": nodes,
            "models": {model.name: _model_details(model) for model in found},
            "current-model": files.current_model(name),
            "account": without_blanks(login),
        }
    )


def _node_details(node: NodeInfo, is_here: bool) -> Json:
    details = {
        "instance-id": node.instance_id if node.on_machine else f"node-{node.id}",  # as in status
        "ha-status": node.status,
        "pid": node.pid if is_here else None,
    }
    return without_blanks(details)


def _model_details(model: ModelInfo) -> Json:
    counts = {
        "machine-count": model.machine_count,
        "core-count": sum(model.cores.values()),
        "unit-count": model.unit_count,
    }
    return {"uuid": model.uuid, "model-uuid": model.uuid, **without_blanks(counts)}


def _fingerprint(certificate: str) -> str | None:
    with suppress(IndexError, ValueError):
        return hashlib.sha256(b64decode(certificate.split("-----")[2])).digest().hex(":").upper()
    return None
