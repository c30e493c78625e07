"""Machine facts: the host name, base, boot id and network interfaces."""

import errno
import os
import platform
import socket
import struct
import time
from collections.abc import Iterator
from pathlib import Path

from grigri.domain.bases import Base
from grigri.domain.network import NetworkInterface
from grigri.wire.agent import ReportMachine

GUEST_UPLINK = "grigri-out"  # in a kvm container: the way out, by which nothing can come in

# From linux/netlink.h and linux/rtnetlink.h.
_NEW_ADDRESS, _GET_ADDRESSES, _DUMP_REQUEST = 20, 22, 0x301
_ADDRESS_GROUPS = 0x10 | 0x100
_ATTRIBUTE_ADDRESS, _ATTRIBUTE_LOCAL = 1, 2
_SCOPE_GLOBAL = 0
_HEADER = struct.Struct("IHHII")
_ADDRESS = struct.Struct("BBBBI")


def describe_machine() -> ReportMachine:
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        release = {}
    base = Base(release.get("ID", "linux"), release.get("VERSION_ID", "rolling"))
    return ReportMachine(socket.gethostname(), base, interfaces(), boot_id(), _uptime())


def boot_id() -> str:
    """Differs after a reboot. A container shares its kernel's id, so init's start counts too."""
    kernel = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{kernel}/{_start_of_init()}"


def _uptime() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME) - _start_of_init() / os.sysconf("SC_CLK_TCK")


def _start_of_init() -> int:
    """In clock ticks since the kernel's own start."""
    return int(Path("/proc/1/stat").read_text().rpartition(")")[2].split()[19])


def interfaces() -> dict[str, NetworkInterface]:
    """Those with an address beyond their link. The default route's comes first, IPv4 first."""
    names = dict(socket.if_nameindex())
    found: dict[str, list[str]] = {}
    for index, address in _addresses():
        if names.get(index, "lo") not in ("lo", GUEST_UPLINK):
            found.setdefault(names[index], []).append(address)
    gateways = default_gateways(Path("/proc/net/route").read_text())
    default = next(iter(gateways), None)
    return {
        name: NetworkInterface(_mac_address(name), tuple(found[name]), True, gateways.get(name, ""))
        for name in sorted(found, key=lambda name: name != default)
    }


def default_gateways(routing_table: str) -> dict[str, str]:
    """By interface, the preferred first. A route over a point-to-point link has no gateway."""
    gateways: dict[str, str] = {}
    for route in map(str.split, routing_table.splitlines()):
        if route[1] == route[7] == "00000000":
            number = int(route[2], 16)  # in the host's byte order
            address = socket.inet_ntoa(struct.pack("=I", number)) if number else ""
            gateways.setdefault(route[0], address)
    return gateways


def address_changes() -> Iterator[None]:
    """Yields once at the start, and then whenever an address comes or goes."""
    with _netlink() as events:
        events.bind((0, _ADDRESS_GROUPS))
        while True:
            yield
            try:
                events.recv(1 << 16)
            except OSError as error:
                if error.errno != errno.ENOBUFS:  # more changes than fit are changes too
                    raise


def _netlink() -> socket.socket:
    return socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE)


def _mac_address(name: str) -> str:
    path = Path("/sys/class/net", name, "address")
    return path.read_text().strip() if os.access(path, os.R_OK) else ""


def _addresses() -> Iterator[tuple[int, str]]:
    with _netlink() as kernel:
        size = _HEADER.size + _ADDRESS.size
        kernel.send(_HEADER.pack(size, _GET_ADDRESSES, _DUMP_REQUEST, 1, 0) + bytes(_ADDRESS.size))
        while True:
            for kind, body in _parts(kernel.recv(1 << 16), _HEADER):
                if kind != _NEW_ADDRESS:
                    return
                family, prefix, _, scope, index = _ADDRESS.unpack_from(body)
                if scope == _SCOPE_GLOBAL and family in (socket.AF_INET, socket.AF_INET6):
                    values = dict(_parts(body[_ADDRESS.size :], struct.Struct("HH")))
                    packed = values.get(_ATTRIBUTE_LOCAL) or values[_ATTRIBUTE_ADDRESS]
                    yield index, f"{socket.inet_ntop(family, packed)}/{prefix}"


def _parts(data: bytes, header: struct.Struct) -> Iterator[tuple[int, bytes]]:
    """Netlink's messages and their attributes alike start with a length and a type."""
    while data:
        length, kind, *_ = header.unpack_from(data)
        yield kind, data[header.size : length]
        data = data[(length + 3) & ~3 :]
