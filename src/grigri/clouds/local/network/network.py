"""The network that one controller's machines share.

Its bridge lives in the hub: a network namespace that one idle process holds open. The machines
run in that process's user namespace too. The name server and the way out are ordinary processes, so
the host needs no forwarding and no firewall rule. As root, one link joins the host to the bridge.
"""

import json
import os
import socket
import zlib
from collections.abc import Iterator
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path

from grigri.clouds.local.cgroups import Job
from grigri.clouds.local.identities import current_identity
from grigri.clouds.local.programs import find_program, program, run, script_command
from grigri.clouds.protocol import PassingFailure, PermanentFailure
from grigri.durable import write_durably
from grigri.id_maps import SNAP_IDS, has_id

BRIDGE = "br0"
_POOL = IPv4Network("10.128.0.0/10")
_PREFIX = 22  # a bridge has at most 1,024 ports
DOMAIN = "grigri.internal"
_HOST, _NAME_SERVER, _FIRST_MACHINE = 1, 4, 10
_GATEWAY, _FORWARDER = 2, 3  # as in slirp4netns; the oldest machines ask the second for names
_NEVER = 2**31 - 1
# Not `$$`, which systemd-run would expand.
_IDLE = ("sh", "-c", "read pid _ < /proc/self/stat; echo $pid; exec sleep infinity")


def _has_full_egress() -> bool:
    """Whether machines can reach any port outside, and not just the web."""
    return bool(find_program("slirp4netns")) and os.access("/dev/net/tun", os.R_OK | os.W_OK)


def mac_of(address: IPv4Address) -> str:
    return f"02:00:{address.packed.hex(':')}"


class Network:
    def __init__(self, name: str, folder: Path, machines: Path) -> None:
        self._machines = machines
        self._link = name
        self._privileged = current_identity().privileged
        self._job = Job(f"{name}-hub", folder)
        self._way_out = Job(f"{name}-out", folder / "out")
        self._names = Job(f"{name}-names", folder / "names")
        self._hub_file = folder / "hub"  # written last, so it stands for a whole network
        self._subnet_file = folder / "subnet"

    @property
    def hub(self) -> int | None:
        """The pid that holds the namespaces, if the network is up."""
        try:
            pid = int(self._hub_file.read_text())
            return pid if self._job.holds(pid) else None
        except (OSError, ValueError):
            return None

    @property
    def is_whole(self) -> bool:
        return bool(self.hub) and self._names.running and self._way_out.running

    @property
    def many_users(self) -> bool:
        return self._has_id(1)

    @property
    def has_old_ids(self) -> bool:
        """Whether a new hub would have more ids. Those of a user namespace are set for life."""
        return bool(self.hub) and current_identity().many_users and not self._has_id(SNAP_IDS[0])

    def _has_id(self, number: int) -> bool:
        hub = self.hub
        return hub is not None and has_id(hub, number)

    @property
    def subnet(self) -> IPv4Network:
        return IPv4Network(self._subnet_file.read_text())

    @property
    def gateway(self) -> IPv4Address:
        return self.subnet[_GATEWAY]

    @property
    def resolver(self) -> IPv4Address:
        return self.subnet[_NAME_SERVER]

    def free_address(self, taken: set[str]) -> str:
        for address in map(str, list(self.subnet)[_FIRST_MACHINE:-1]):
            if address not in taken:
                return address
        raise PermanentFailure(f"no address is left in {self.subnet}", cure="remove a machine")

    def start(self, *, keep_subnet: bool) -> int:
        """Build the network afresh, and return the hub's pid."""
        self.stop()
        hub = int(self._job.start([program("unshare"), "--user", "--net", *_IDLE]))
        current_identity().map_into(hub)
        _configure(hub, f"link add {BRIDGE} up type bridge ageing_time {_NEVER}", "link set lo up")
        if self._privileged:
            _configure(None, f"link add {self._link} up type veth peer name host netns {hub}")
            _configure(hub, f"link set host master {BRIDGE} up")
        if not keep_subnet:
            self._choose_subnet()
        elif not self._claim(self.subnet):
            cure = "remove that route, or destroy this controller"
            raise PermanentFailure(f"the host routes {self.subnet} elsewhere", cure=cure)
        self.start_helpers(hub)
        self._hub_file.write_text(str(hub))
        return hub

    def replace_hub(self, user: Path, net: Path) -> int | None:
        """Put a new process in the namespaces of one that has ended, if their network is whole."""
        if not self._hub_file.exists():
            return None
        enter = [program("nsenter"), f"--user={user}", f"--net={net}", "--preserve-credentials"]
        hub = int(self._job.start([*enter, *_IDLE]))
        self._hub_file.write_text(str(hub))
        return hub

    def stop(self) -> None:
        self._hub_file.unlink(missing_ok=True)
        # The kernel would remove the link with the hub, but only some time later.
        if self._privileged and self._linked():
            try:
                run("ip", "link", "delete", self._link)
            except PassingFailure:
                if self._linked():
                    raise
        self._names.stop()
        self._way_out.stop()
        self._job.stop()

    def _linked(self) -> bool:
        return any(name == self._link for _, name in socket.if_nameindex())

    def _choose_subnet(self) -> None:
        routed = _routed_subnets()
        for subnet in _subnets_from(zlib.crc32(self._link.encode())):
            if not any(map(subnet.overlaps, routed)) and self._claim(subnet):
                write_durably(self._subnet_file, str(subnet).encode(), 0o644)
                return
        raise PermanentFailure(f"the host routes all of {_POOL}", cure="free a /22 of it")

    def _claim(self, subnet: IPv4Network) -> bool:
        """Route the subnet to the bridge. Of several controllers that try, the kernel lets one."""
        if not self._privileged:
            return True
        try:
            _configure(None, f"route add {subnet} dev {self._link}")
        except PassingFailure as error:
            if "exists" in error.cause:
                return False
            raise
        _configure(None, f"address add {subnet[_HOST]}/{_PREFIX} dev {self._link} noprefixroute")
        return True

    def start_helpers(self, hub: int) -> None:
        """Start the name server and the way out, unless they run."""
        if not self._names.running:
            self._way_out.stop()  # the relay of an earlier release holds the name server's port
            self._start_name_server(hub)
        if not self._way_out.running:
            self._open_egress(hub)

    def _start_name_server(self, hub: int) -> None:
        self._machines.mkdir(exist_ok=True)
        _configure(
            hub,
            f"link set {BRIDGE} address {mac_of(self.resolver)}",  # or it changes with its ports
            f"address replace {self.resolver}/{_PREFIX} dev {BRIDGE}",
        )
        facts = (hub, self._machines, DOMAIN, self.subnet, self.resolver, self.subnet[_FORWARDER])
        self._names.start([*script_command("network/name_server.py"), *map(str, facts)])

    def _open_egress(self, hub: int) -> None:
        if _has_full_egress():
            options = [f"--cidr={self.subnet}", "--disable-host-loopback", "--ready-fd=3"]
            slirp = [program("slirp4netns"), *options, str(hub), "out"]
            self._way_out.start(["/bin/sh", "-c", 'exec "$@" 3>&1 >/dev/null', "sh", *slirp])
            # slirp4netns would answer frames that are meant for others.
            unflooded = "link set out type bridge_slave flood off"
            _configure(hub, f"link set out master {BRIDGE} up", unflooded)
        else:
            forwarder = self.subnet[_FORWARDER]
            own = (f"address replace {a}/{_PREFIX} dev {BRIDGE}" for a in (self.gateway, forwarder))
            _configure(hub, *own, "route replace local default dev lo table main")
            self._way_out.start([*script_command("network/relay.py"), str(hub), str(self.subnet)])


def _configure(hub: int | None, *commands: str) -> None:
    """Run `ip` commands in the hub, or on the host."""
    enter = ["nsenter", f"--target={hub}", "--user", "--net", "--preserve-credentials"]
    run(*(enter if hub else []), program("ip"), "-batch", "-", feed="\n".join(commands) + "\n")


def _routed_subnets() -> list[IPv4Network]:
    """The host's routes, less those so wide that they are only a way to everywhere else."""
    routes = json.loads(run("ip", "-json", "-4", "route", "show", "table", "all") or "[]")
    subnets = (IPv4Network(route["dst"]) for route in routes if route["dst"] != "default")
    return [subnet for subnet in subnets if subnet.prefixlen > _POOL.prefixlen]


def _subnets_from(seed: int) -> Iterator[IPv4Network]:
    size, count = 2 ** (32 - _PREFIX), 2 ** (_PREFIX - _POOL.prefixlen)
    for step in range(count):
        yield IPv4Network((_POOL[(seed + step) % count * size], _PREFIX))
