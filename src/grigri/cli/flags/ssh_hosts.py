"""Registering the hosts that `ssh:` placements name with the controller."""

from collections.abc import Sequence

from grigri.cli.command import Arguments
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.errors import Misuse, Unsupported, failing_to


def register_hosts(client: Client, placements: Sequence[str], args: Arguments) -> None:
    """Every host is looked over before any is changed."""
    directives = [text.strip() for text in placements if text.strip().startswith("ssh:")]
    private_key = getattr(args, "private_key", None)
    if not directives:
        if private_key:
            raise Misuse("--private-key works only with a placement like ssh:user@host")
        return
    if getattr(args, "dry_run", False):
        raise Unsupported(
            f"cannot plan for {directives[0]}: the controller knows a host only once it has a key",
            cure="add the host with 'grigri add-machine', and name that machine by its number",
        )
    from grigri.client.ssh.login import Host
    from grigri.client.ssh.manual_hosts import inspect_host, register_host
    from grigri.domain.placement import parse_placement

    for text in placements:
        parse_placement(text, lambda _warning: None)  # The controller gives the warnings.
    hosts = {each: Host(each.removeprefix("ssh:"), private_key) for each in directives}
    facts = {}
    terminal.end_progress()  # ssh may have questions
    for directive, host in hosts.items():
        with failing_to(f"use the host {host.destination}"):
            facts[directive] = inspect_host(host)
    for directive, host in hosts.items():
        with failing_to(f"use the host {host.destination}"):
            register_host(client, directive, host, facts[directive])
