"""Where other hosts can reach this one, looked up afresh each time: bridges come and go."""

import fcntl
import socket
import struct
from array import array
from collections.abc import Iterator
from ipaddress import IPv4Address
from pathlib import Path

LOOPBACK = "127.0.0.1"

_SIOCGIFCONF, _SIOCGIFFLAGS, _IFF_UP = 0x8912, 0x8913, 1
_REQUEST_BYTES = struct.calcsize("16sLLHBBB0L")  # struct ifreq
_MOST_ADDRESSES = 4096


def host_addresses() -> list[str]:
    """IPv4 addresses, first those on the way to the default route, and loopback last."""
    rows = [line.split() for line in Path("/proc/net/route").read_text().splitlines()]
    outward = {row[0] for row in rows if row[1] == "00000000"}
    found = sorted(_interfaces(), key=lambda pair: pair[0] not in outward)
    usable = (str(ip) for _, ip in found if not (ip.is_loopback or ip.is_link_local))
    return [*dict.fromkeys(usable), LOOPBACK]


def _interfaces() -> Iterator[tuple[str, IPv4Address]]:
    table = array("B", bytes(_REQUEST_BYTES * _MOST_ADDRESSES))
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as handle:
        question = struct.pack("iP", len(table), table.buffer_info()[0])
        length, _ = struct.unpack("iP", fcntl.ioctl(handle, _SIOCGIFCONF, question))
        for start in range(0, length, _REQUEST_BYTES):
            entry = table[start : start + _REQUEST_BYTES].tobytes()
            try:
                (flags,) = struct.unpack_from("H", fcntl.ioctl(handle, _SIOCGIFFLAGS, entry), 16)
            except OSError:  # It has just been removed.
                continue
            if flags & _IFF_UP:
                name = entry[:16].partition(b"\0")[0].decode(errors="replace")
                yield name, IPv4Address(entry[20:24])
