"""`enable-ha`: starting further nodes, on this host or on machines of their own."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from grigri.client import hosted
from grigri.client.api import Client
from grigri.domain.database_urls import check_reachable_by_others
from grigri.domain.errors import Conflict, Unavailable, Unsupported, failing_to
from grigri.installer import installation
from grigri.installer.node_hosts import known_hosts, root_login_to
from grigri.installer.nodes import learn_addresses
from grigri.installer.upgrading import own_release
from grigri.retry import polling
from grigri.wire.backups import ShowRelease
from grigri.wire.nodes import (
    EnableHa,
    JoinParams,
    ListNodeMachines,
    ListNodes,
    NodeList,
    NodeMachine,
)

Notify = Callable[[str], None]

_PAUSE = 0.5
_START_SECONDS = 120.0


def enable_nodes(client: Client, request: EnableHa, progress: Notify) -> NodeList:
    """Returns once they all serve. If it is cut off, running it again goes on from there."""
    if client.files.is_hosted(client.controller):
        node_list = client.call(request)
        progress("Starting the nodes")
        folder = client.files.hosted_folder(client.controller)
        hosted.add_nodes(folder, [node.id for node in node_list.nodes[1:]])
        hosted.start(folder)
    else:
        node_list = _enable_machines(client, request, progress)
    return replace(learn_addresses(client), added=node_list.added)


def _enable_machines(client: Client, request: EnableHa, progress: Notify) -> NodeList:
    """Returns once every node has served. Each step may be cut off, and is safe to repeat."""
    with failing_to("enable high availability"):
        _check_release(client)
        params = _read_from_a_node(client)
        check_reachable_by_others(params.database)
    node_list = client.call(replace(request, on_machines=True))
    client.model = node_list.model
    for machine in _as_they_start(client, _pending(node_list), progress):
        with failing_to(f"start the controller on machine {machine.id}"):
            _install(client, machine, params, progress)
    _await_nodes(client, progress)
    return node_list


def _check_release(client: Client) -> None:
    """New nodes get this client's software."""
    if (running := client.call(ShowRelease())) != own_release():
        raise Conflict(
            f"the controller runs {running}, and this client is {own_release()}",
            cure="run 'grigri upgrade-controller', or use a client of its release",
        )


def _read_from_a_node(client: Client) -> JoinParams:
    """By SSH, so that no route of the API need give out the database's password."""
    hosts = known_hosts(client.files, client.controller)
    if not hosts:
        raise Unsupported(
            "this client has no way into the controller's hosts",
            cure="use the client that bootstrapped it",
        )
    serving = [node.id for node in client.call(ListNodes()).nodes if node.status == "ha-enabled"]
    node = next((each for each in serving if each in hosts), next(iter(hosts)))
    return installation.read_joining(hosts[node])


def _pending(node_list: NodeList) -> set[str]:
    return {node.id for node in node_list.nodes if node.status == "ha-pending"}


def _as_they_start(client: Client, wanted: set[str], progress: Notify) -> Iterator[NodeMachine]:
    """The controller turns a machine that never boots into an error, so this ends."""
    while machines := [each for each in client.call(ListNodeMachines()) if each.id in wanted]:
        for machine in machines:
            if machine.state in ("error", "down"):
                raise Conflict(
                    f"cannot use machine {machine.id}: {machine.message}",
                    cure=f"fix it, or destroy it with 'grigri remove-machine -m controller "
                    f"{machine.id} --force'; then run enable-ha again",
                )
        if started := next((each for each in machines if each.state == "started"), None):
            yield started
            wanted = wanted - {started.id}
        else:
            progress("Waiting for " + "; ".join(f"machine {m.id}: {m.message}" for m in machines))
            time.sleep(_PAUSE)


def _install(client: Client, machine: NodeMachine, params: JoinParams, progress: Notify) -> None:
    progress(f"Logging in to machine {machine.id}")
    host, address = root_login_to(client, machine)
    token = "" if machine.ssh_host else machine.token
    installation.join(
        host,
        replace(params, node=machine.id, known_as=address, own_token=token),
        client.files.controller(client.controller)["type"],
        lambda step: progress(f"Machine {machine.id}: {step}"),
    )


def _await_nodes(client: Client, progress: Notify) -> None:
    for _ in polling(_START_SECONDS, _PAUSE):
        if not (pending := ", ".join(sorted(_pending(client.call(ListNodes()))))):
            return
        progress(f"Waiting for the controller on machine {pending}")
    raise Unavailable(
        f"the controller has not started on machine {pending}",
        cure=f"see {installation.LOG} there, and run enable-ha again",
    )
