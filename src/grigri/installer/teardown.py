"""Destroying a controller on other hosts, of which all but one may be lost.

Every node is stopped first, so that none launches behind the one that releases the machines.
"""

import contextlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from grigri.client.config.files import ClientFiles
from grigri.client.ssh.login import Host
from grigri.domain.errors import GrigriError, Unavailable
from grigri.installer import installation
from grigri.installer.node_hosts import known_hosts
from grigri.installer.over_ssh import SshRoot


def destroy_over_ssh(files: ClientFiles, name: str, *, force: bool) -> list[str]:
    """With `force`, hosts that are all out of reach are left as they are, and named."""
    hosts = known_hosts(files, name)
    try:
        return destroy_nodes(hosts, files.controller(name).get("uuid") or "", force=force)
    except Unavailable as error:
        if not force:
            raise
        return [_left_on(host, error) for host in hosts.values()]


def destroy_nodes(hosts: Mapping[str, SshRoot], uuid: str, *, force: bool) -> list[str]:
    """Returns a line about each thing that is left. It fails if every host is out of reach.

    A host that is the user's own is cleaned. One that was launched is the cloud's to release.
    """
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(partial(_stop, uuid), hosts.values()))
    outcomes = list(zip(hosts.values(), answers, strict=True))
    stopped = [host for host, answer in outcomes if answer is True]
    lost = [(host, answer) for host, answer in outcomes if isinstance(answer, GrigriError)]
    if lost and len(lost) == len(hosts):
        raise lost[0][1]
    left = _purge(stopped, force=force) if stopped else []
    for host, answer in outcomes:
        if _is_users(host) and not isinstance(answer, GrigriError):
            installation.remove(host, uuid)
    return left + [_left_on(host, error) for host, error in lost if _is_users(host)]


def _left_on(host: SshRoot, error: GrigriError) -> str:
    return (
        f"{host.host.destination}, where 'sudo {installation.REMOVER}' would do it: {error.cause}"
    )


def _is_users(host: SshRoot) -> bool:
    return isinstance(host.host, Host)


def _stop(uuid: str, host: SshRoot) -> bool | GrigriError:
    try:
        return installation.stop(host, uuid)
    except GrigriError as error:
        return error


def _purge(stopped: list[SshRoot], *, force: bool) -> list[str]:
    """If it is refused, the nodes that it has not released serve again."""
    try:
        return installation.purge(stopped[0], force=force)
    except GrigriError:
        for host in stopped:
            with contextlib.suppress(GrigriError):
                installation.resume(host)
        raise
