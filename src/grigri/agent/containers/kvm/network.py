"""How guests are connected. Nothing here needs forwarding or a firewall rule on the host.

A guest's first interface is on a bridge that it shares with its host and its siblings. Its second
is QEMU's own NAT, which makes its outward connections as any process of the host would.
"""

import socket
from collections.abc import Collection, Sequence
from ipaddress import IPv4Address, IPv4Interface, IPv4Network
from pathlib import Path
from typing import Any

from grigri.agent.containers.kvm.units import remove_units, write_units
from grigri.agent.containers.subnets import free_subnet, networks_in_use
from grigri.agent.host.facts import GUEST_UPLINK
from grigri.domain.errors import Conflict
from grigri.domain.frozen import frozen
from grigri.durable import write_durably

BRIDGE = "grigri-kvm0"
BRIDGE_UNIT = "grigri-kvm-bridge.service"
# Reserved for translators on a host (RFC 6890). QEMU's default subnet could hide a real one.
UPLINK = IPv4Network("192.0.0.0/27")
UPLINK_MAC = "52:54:c0:00:00:0f"

_RELAY = "grigri-kvm-relay"
_RELAY_PORT = 17071

_BRIDGE_TEXT = """\
[Unit]
Description=Bridge of grigri's guests
After=network.target
{wants}
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=ip link add {bridge} address {mac} up type bridge
ExecStart=ip address add {address} dev {bridge}
ExecStopPost=-ip link delete {bridge}
"""
_RELAY_SOCKET_TEXT = """\
[Socket]
ListenStream={address}
FreeBind=yes
"""
_RELAY_TEXT = """\
[Unit]
Description=Way from grigri's guests to their controller
[Service]
ExecStart=/lib/systemd/systemd-socket-proxyd --connections-max=4096 {path}
"""


@frozen
class Port:
    """A guest's place on the bridge."""

    address: IPv4Interface

    @property
    def tap(self) -> str:
        return f"grigri-tap{self.address.packed[-1]}"

    @property
    def mac(self) -> str:
        return f"52:54:{self.address.packed.hex(':')}"

    def netplan(self) -> dict[str, Any]:
        bridged = {"match": {"macaddress": self.mac}, "addresses": [str(self.address)]}
        uplink = {
            "match": {"macaddress": UPLINK_MAC},
            "addresses": [f"{UPLINK[15]}/{UPLINK.prefixlen}"],
            "routes": [{"to": "0.0.0.0/0", "via": str(UPLINK[2])}],
            "nameservers": {"addresses": [str(UPLINK[3])]},
        }
        named: dict[str, dict[str, Any]] = {"eth0": bridged, GUEST_UPLINK: uplink}
        return {"version": 2, "ethernets": {n: v | {"set-name": n} for n, v in named.items()}}


class Network:
    """It is made for a host's first guest, and removed with its last."""

    def __init__(self, record: Path, controller: Sequence[str]) -> None:
        self._record = record
        self._controller = controller
        sockets = (each.removeprefix("unix:") for each in controller if each.startswith("unix:"))
        self._socket = next(sockets, None)

    def set_up(self) -> None:
        if not self._record.exists():
            subnet = free_subnet(networks_in_use(self._controller), f"{socket.gethostname()}/kvm")
            write_durably(self._record, str(subnet).encode())
        host = self._port(self._subnet[1])
        wants = f"Wants={_RELAY}.socket" if self._socket else ""
        text = _BRIDGE_TEXT.format(wants=wants, bridge=BRIDGE, mac=host.mac, address=host.address)
        units = {BRIDGE_UNIT: text}
        for address in self.relay_addresses():
            units[f"{_RELAY}.socket"] = _RELAY_SOCKET_TEXT.format(address=address)
            units[f"{_RELAY}.service"] = _RELAY_TEXT.format(path=self._socket)
        write_units(units)

    def remove(self) -> None:
        remove_units(f"{_RELAY}.socket", f"{_RELAY}.service", BRIDGE_UNIT)
        self._record.unlink(missing_ok=True)

    def relay_addresses(self) -> tuple[str, ...]:
        """Where guests find a controller that their host reaches by a Unix socket."""
        return (f"{self._subnet[1]}:{_RELAY_PORT}",) if self._socket else ()

    def free_port(self, taken: Collection[Port]) -> Port:
        _host, *addresses = self._subnet.hosts()
        for port in map(self._port, addresses):
            if port not in taken:
                return port
        raise Conflict(f"its host has {len(taken)} guests already", cure="use another host")

    @property
    def _subnet(self) -> IPv4Network:
        return IPv4Network(self._record.read_text())

    def _port(self, address: IPv4Address) -> Port:
        return Port(IPv4Interface((address, self._subnet.prefixlen)))
