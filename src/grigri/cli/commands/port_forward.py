"""port-forward: a unit's ports on this computer, by way of the controller and the unit's agent."""

import ipaddress
from contextlib import ExitStack, suppress
from functools import partial

from grigri.cli.command import MODEL, Arguments, Command, comma_separated
from grigri.cli.signals import undoing_on_termination
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.errors import Invalid, Misuse, quoted
from grigri.domain.flags import Flag
from grigri.domain.ports import parse_forwards
from grigri.wire.machines import FindTunnelTarget


def _addresses(text: str) -> tuple[str, ...]:
    addresses = comma_separated([text])
    for address in addresses:
        try:
            if address != "localhost":
                ipaddress.ip_address(address)
        except ValueError:
            raise Invalid(f"{quoted(address)} is not an IP address or localhost") from None
    return addresses


@Command(
    "<unit> <port>...",
    MODEL,
    Flag(
        "address",
        "Addresses to listen on, with commas between them (default: localhost)",
        read=_addresses,
        repeats=True,
    ),
)
def port_forward(args: Arguments) -> None:
    """Make a unit's TCP ports reachable on this computer, until interrupted.

    The unit may be application/leader, or a machine. Each port is PORT for the same number here,
    LOCAL:PORT for another, or :PORT for a free one. Connections go through the controller, so this
    computer needs no route to the machine. Whoever can reach the local port can use it.

    Examples:
        grigri port-forward web/0 8080:80
        grigri port-forward db/leader 5432 :9187
        grigri port-forward --address 0.0.0.0 web/0 8080:80
    """
    from grigri.client.port_forwarding import LOCALHOST, Forwarder, host_and_port, listen

    try:
        forwards = parse_forwards(args.words[1:])
    except Invalid as error:
        raise Misuse(error.cause, cure=error.cure) from None
    with Client.for_model(args.model) as client:
        target = client.call(FindTunnelTarget(args.words[0]))
    connect = partial(Client, client.files, client.controller, target.model)
    addresses = [address for given in args.address for address in given] or [LOCALHOST]
    with suppress(KeyboardInterrupt), undoing_on_termination(), ExitStack() as stack:
        listeners = listen(stack, addresses, forwards)
        for listener, port in listeners.items():
            local = host_and_port(*listener.getsockname()[:2])
            terminal.write(f"Forwarding from {local} -> {port}\n")
        forwarder = Forwarder(connect, target.name, terminal.warn)
        terminal.note(f"Connections go to {forwarder.label}. Press Ctrl-C to stop.")
        forwarder.run(listeners)
