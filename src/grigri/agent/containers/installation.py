"""Installing LXD on this machine. An LXD that is there already is used as it is."""

from collections.abc import Callable
from pathlib import Path

from grigri.agent.containers.programs import DOWNLOAD_TIMEOUT, install_packages, installing, run
from grigri.agent.host.facts import describe_machine
from grigri.domain.errors import GrigriError, Unsupported, failing_to
from grigri.durable import write_durably

_PACKAGES = ("lxd", "lxd-client", "dnsmasq-base", "nftables", "uidmap")
_IDS_PER_CONTAINER = 65536
# LXD's own choice, and then one that fits inside a container.
_ROOT_RANGES = ((1_000_000, 1_000_000_000), (100_000, _IDS_PER_CONTAINER))


def install_lxd(snap_channel: str, progress: Callable[[str], None]) -> None:
    has_snap = Path("/snap/bin/lxd").exists()
    if not has_snap and _has_debian_package():
        _start_debian_service()
    elif not has_snap:
        _install(snap_channel, progress)
    with failing_to("start LXD"):
        run(["lxd", "waitready", "--timeout=120"])


def _install(snap_channel: str, progress: Callable[[str], None]) -> None:
    if (base := describe_machine().base).name == "ubuntu":
        progress(f"installing LXD {snap_channel} on its host")
        with installing("LXD"):
            run(["snap", "wait", "system", "seed.loaded"])
            run(["snap", "install", "lxd", f"--channel={snap_channel}"], timeout=DOWNLOAD_TIMEOUT)
    elif base.name == "debian":
        progress("installing LXD on its host")
        with installing("LXD"):
            install_packages(*_PACKAGES)
        _start_debian_service()
    else:
        raise Unsupported(f"cannot install LXD on {base}", cure="install its snap on the host")


def fitting_ids(delegated: str, own_map: str) -> str:
    """The text for /etc/subuid or /etc/subgid: root's ranges must lie within this machine's ids."""
    own = [(int(first), int(count)) for first, _, count in map(str.split, own_map.splitlines())]

    def fits(first: int, count: int) -> bool:
        inside = any(start <= first and first + count <= start + size for start, size in own)
        return inside and count >= _IDS_PER_CONTAINER

    lines = delegated.splitlines()
    roots = [line for line in lines if line.startswith("root:")]
    ranges = [(int(line.split(":")[1]), int(line.split(":")[2])) for line in roots]
    if any(fits(*each) for each in ranges):
        return delegated
    for first, count in _ROOT_RANGES:
        if fits(first, count):
            others = [line for line in lines if line not in roots]
            return "\n".join([*others, f"root:{first}:{count}", ""])
    raise Unsupported(
        "its host is a container with too few user ids to share",
        cure=f"give the host at least {sum(_ROOT_RANGES[-1])}, in /etc/subuid and /etc/subgid",
    )


def _has_debian_package() -> bool:
    try:
        return run(["dpkg-query", "-Wf", "${db:Status-Status}", "lxd"]) == "installed"
    except GrigriError:
        return False


def _start_debian_service() -> None:
    with failing_to("start LXD"):
        for kind in ("uid", "gid"):
            path = Path(f"/etc/sub{kind}")
            before = path.read_text() if path.exists() else ""
            after = fitting_ids(before, Path(f"/proc/self/{kind}_map").read_text())
            if after != before:
                run(["systemctl", "stop", "lxd.service"])  # it reads them only as it starts
                write_durably(path, after.encode(), 0o644)
        run(["systemctl", "enable", "--now", "lxd.service"])
