"""The process that boots one sandbox, and boots it again when it asks to be rebooted.

It runs as a script, on the standard library alone, so that it starts fast and stays small. It
reads its config from the machine's folder, prints a line as systemd starts, and leaves the reason
for its end on standard error. Every mount is private to the sandbox, and ends with it.
"""

# pathlib is slow to import.
# ruff: noqa: PTH102, PTH103, PTH109, PTH110, PTH112, PTH116, PTH119, PTH120, PTH123, PTH211

import contextlib
import ctypes
import json
import os
import select
import signal
import stat
import sys
import time
from collections.abc import Callable

TYPE_CHECKING = False  # typing is slow to import
if TYPE_CHECKING:
    from grigri.clouds.local.sandbox import BootConfig

if TYPE_CHECKING or __package__:
    from grigri.clouds.local import host_mask, overlays, unmasked_disks
    from grigri.clouds.local.volumes import mounts
else:
    sys.path.append(os.path.dirname(__file__))
    import host_mask
    import overlays
    import unmasked_disks
    from volumes import mounts

_NEW_MOUNTS, _NEW_CGROUP, _NEW_UTS, _NEW_IPC = 0x20000, 0x2000000, 0x4000000, 0x8000000
_NEW_TIME, _NEW_PIDS, _NEW_NETWORK = 0x80, 0x20000000, 0x40000000
_READ_ONLY, _INERT, _BIND, _RECURSIVE, _SHARED = 0x1, 0x2 | 0x4 | 0x8, 0x1000, 0x4000, 0x100000
_DETACH, _SET_CHILD_SUBREAPER, _AT_CWD, _MOUNT_SETATTR = 2, 36, -100, 442
_PIDFD_OPEN, _OVERLAY_TYPE = 434, 0x794C7630
_NO_USER = 65535  # never given out, whereas `nobody` may own files
_POWERED_OFF = "powered off"
# Snaps are mounted through fuse, and the links of kvm containers need tun.
_DEVICES = ("full", "fuse", "net/tun", "null", "random", "tty", "urandom", "zero")
_DEVICE_LINKS = {
    "fd": "/proc/self/fd",
    "ptmx": "pts/ptmx",
    "stdin": "fd/0",
    "stdout": "fd/1",
    "stderr": "fd/2",
}

APPARMOR_NAMESPACE = "/sys/kernel/security/apparmor/policy/namespaces/grigri"

_libc = ctypes.CDLL(None, use_errno=True)


def _check(result: int, action: str) -> None:
    if result:
        raise OSError(f"cannot {action}: {os.strerror(ctypes.get_errno())}")


def _unshare(namespaces: int) -> None:
    _check(_libc.unshare(namespaces), "make namespaces")


def _enter(namespace: int) -> None:
    _check(_libc.setns(namespace, 0), "join the machines' network")


def _mount(source: str, target: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    paths = map(os.fsencode, (source, target, kind))
    _check(_libc.mount(*paths, ctypes.c_ulong(flags), options.encode()), f"mount {kind or source}")


def _mount_new(kind: str, target: str, flags: int = 0, options: str = "") -> None:
    os.makedirs(target, exist_ok=True)
    _mount(kind, target, kind, flags, options)


def _bind_read_only(source: str, target: str) -> None:
    _mount(source, target, flags=_BIND | _RECURSIVE)
    change = (ctypes.c_uint64 * 4)(_READ_ONLY)
    size = ctypes.c_size_t(ctypes.sizeof(change))
    result = _libc.syscall(_MOUNT_SETATTR, _AT_CWD, target.encode(), 0, change, size)
    _check(result, f"protect {source}")


def _fork(work: Callable[[], object]) -> int:
    if pid := os.fork():
        return pid
    try:
        work()
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)


def _ip(config: "BootConfig", commands: str, namespace: int | None = None) -> None:
    def become_ip() -> None:
        if namespace is not None:
            _enter(namespace)
        reader, writer = os.pipe()
        os.write(writer, commands.encode())
        os.dup2(reader, 0)
        os.execv(config["ip"], ["ip", "-batch", "-"])

    if os.waitpid(_fork(become_ip), 0)[1]:
        raise OSError("cannot connect the machine to its network")


def _connect(config: "BootConfig", hub: int) -> None:
    _unshare(_NEW_NETWORK)
    port = f"port{os.getpid()}"  # the last boot's may not be gone yet
    os.set_inheritable(hub, True)  # Its process may have been replaced, so its pid will not do.
    _ip(
        config,
        "link set lo up\n"
        f"link add eth0 address {config['mac']} up "
        f"type veth peer name {port} netns /proc/self/fd/{hub}\n"
        f"address add {config['address']} dev eth0\n"
        f"route add default via {config['gateway']}\n",
    )
    os.set_inheritable(hub, False)
    _ip(config, f"link set {port} master {config['bridge']} up\n", hub)


def _mount_disk(config: "BootConfig") -> None:
    overlays.unshare_mounts()
    os.makedirs("root", exist_ok=True)
    if frozen := overlays.frozen_layers():
        overlays.make_upper("disk", frozen[0], "upper.new")
    if "." not in config["layers"]:
        _mount("disk", "root", flags=_BIND)
    if config["masked"]:
        _mount_over_host(config)
    else:
        for name, lowers in config["layers"].items():
            _mount_overlay(config, name, lowers)
    if frozen and "." not in config["layers"]:
        _mount_other_folders(config)


def _mount_other_folders(config: "BootConfig") -> None:
    """Such as /home, which have only frozen layers below. This overlay's layers enclose those of
    the others, which the kernel takes without a warning only if it comes last."""
    mounted = {name: _by_descriptor(f"root/{name}") for name in config["layers"]}
    _mount_overlay(config, ".", [])
    for name, overlay in mounted.items():
        _mount(overlay, f"root/{name}", flags=_BIND)


def _mount_volumes(config: "BootConfig") -> dict[str, str]:
    """Their folders, by path. A machine boots without one that is broken, and its agent says so."""
    whole = {}
    token = os.path.basename(os.getcwd())
    for path, volume in mounts.attached(f"../../{mounts.FOLDER}", token).items():
        with contextlib.suppress(OSError):
            overlays.mount_volume(volume, privileged=config["privileged"])
            whole[path] = volume
    return whole


def _by_descriptor(folder: str) -> str:
    """Overlay options cannot hold every path, so they name relative ones and descriptors."""
    return f"/proc/self/fd/{os.open(folder, os.O_PATH)}"


def _mount_overlay(config: "BootConfig", name: str, lowers: list[str]) -> None:
    upper, work = f"disk/{name}", f"{overlays.WORK}/{name}"
    folders = (f"{layer}/{name}" for layer in overlays.frozen_layers())
    frozen = [folder for folder in folders if os.path.isdir(folder)]
    if frozen:
        overlays.make_upper(upper, frozen[0], "upper.new")
    below = [*frozen, *map(_by_descriptor, lowers)]
    try:
        overlays.mount_overlay(f"root/{name}", upper, work, below, config["privileged"])
    except OSError as error:
        cure = "keep GRIGRI_DATA on ext4, XFS or Btrfs"
        cure += "" if config["privileged"] else f", and be root if /{name} holds mounts"
        raise OSError(f"{error}; {cure}") from None


def _mount_over_host(config: "BootConfig") -> None:
    """From the top down: the disk, the mask, and the host's root as any user may read it."""
    _mount_new("tmpfs", "below", options="mode=755")
    views = {name: _mount_public_view(name, lower) for name, (lower,) in config["layers"].items()}
    disks = ["disk", *overlays.frozen_layers()]
    private = host_mask.private_paths("below/host", disks, everywhere=not all(views.values()))
    if not os.path.exists("masked"):
        unmasked_disks.upgrade_disk("below/host", "disk", private)
        os.mknod("masked")
    for name in views:
        os.makedirs(f"below/mask/{name}", exist_ok=True)
    host_mask.Mask("below/mask", "below/host").hide(private)
    for name, view in views.items():
        _mount_overlay(config, name, [f"below/mask/{name}", view or f"below/host/{name}"])


def _mount_public_view(name: str, lower: str) -> str | None:
    """An overlay reads its layers with the rights of whoever mounted it, so this one refuses even
    root what is private, whenever that was made. Linux stacks only two overlays, so there is no
    view of a folder that is on one already, as a container's root is."""
    host, view, empty = (f"below/{each}/{name}" for each in ("host", "public", "empty"))
    for folder in (host, view, empty):
        os.makedirs(folder, exist_ok=True)
    _mount(_by_descriptor(lower), host, flags=_BIND)  # without its mounts, as an overlay sees it
    if _is_on_overlay(host):
        return None
    options = f"lowerdir={_by_descriptor(empty)}:{_by_descriptor(host)}"
    target = _by_descriptor(view)
    os.setgroups([])
    _use_files_as(_NO_USER)
    _mount("overlay", target, "overlay", _READ_ONLY, options)
    _use_files_as(0)
    return view


def _is_on_overlay(folder: str) -> bool:
    facts = (ctypes.c_long * 32)()  # more than any struct statfs, which starts with the type
    _check(_libc.statfs(os.fsencode(folder), facts), f"examine {folder}")
    return ctypes.c_uint32.from_buffer(facts).value == _OVERLAY_TYPE


def _use_files_as(user: int) -> None:
    """Any user but root loses the capabilities that override a file's mode, and keeps the rest."""
    _libc.setfsgid(user)
    _libc.setfsuid(user)
    if _libc.setfsuid(-1) != user:
        raise OSError(f"cannot read the host's files as user {user}")


def _mount_kernel_folders() -> None:
    _mount_new("proc", "proc", _INERT)
    for path in ("proc/sys", "proc/sysrq-trigger"):
        if os.path.exists(path):
            _bind_read_only(path, path)
    _mount_new("sysfs", "sys", _INERT | _READ_ONLY)
    _mount_new("cgroup2", "sys/fs/cgroup", _INERT)
    # A machine cannot load profiles, and snap-confine dies where AppArmor is on but out of reach.
    if os.path.exists("sys/module/apparmor"):
        _mount_new("tmpfs", "sys/module/apparmor", _INERT | _READ_ONLY, "mode=755")


def _mount_boot_id() -> None:
    with open("proc/sys/kernel/random/uuid") as fresh, open("run/.boot-id", "w") as file:
        file.write(fresh.read())
    _bind_read_only("run/.boot-id", "proc/sys/kernel/random/boot_id")


def _host_devices() -> list[str]:
    return [name for name in _DEVICES if os.access(f"/dev/{name}", os.R_OK | os.W_OK)]


def _copy_devices() -> None:
    """The host's root owns the host's nodes, so its machines could change their modes."""
    _mount_new("tmpfs", "devices", options="mode=755")
    os.makedirs("devices/net")
    mask = os.umask(0)
    for name in _host_devices():
        os.mknod(f"devices/{name}", stat.S_IFCHR | 0o666, os.stat(f"/dev/{name}").st_rdev)
    os.umask(mask)


def _mount_devices(config: "BootConfig") -> None:
    _mount_new("tmpfs", "dev", options="mode=755")
    os.makedirs("dev/net")
    nodes = "../devices" if config["privileged"] else "/dev"
    for name in _host_devices():
        os.mknod(f"dev/{name}")
        _mount(f"{nodes}/{name}", f"dev/{name}", flags=_BIND)
    for name, target in _DEVICE_LINKS.items():
        os.symlink(target, f"dev/{name}")
    terminals = "newinstance,ptmxmode=666,mode=620" + (",gid=5" if config["many_users"] else "")
    _mount_new("devpts", "dev/pts", options=terminals)
    _mount_new("tmpfs", "dev/shm", options="mode=1777")


def _become_init(config: "BootConfig", volume_folders: dict[str, str]) -> None:
    volumes = mounts.clone_all(volume_folders)
    _mount("root", "root", flags=_BIND | _RECURSIVE)  # an inherited mount cannot become the root
    os.chdir("root")
    _mount_kernel_folders()
    _mount_devices(config)
    _mount_new("tmpfs", "run", options="mode=755")
    _mount_boot_id()
    for target, source in config["shared"].items():
        os.makedirs(f"./{target}")
        _bind_read_only(source, f"./{target}")
    _check(_libc.pivot_root(b".", b"."), "change the root")
    _check(_libc.umount2(b".", _DETACH), "let go of the host's root")
    os.chdir("/")
    _mount("none", "/", flags=_RECURSIVE | _SHARED)  # as systemd does, but not in a container
    for path, volume in volumes.items():
        with contextlib.suppress(OSError):  # The agent reports a volume that is missing.
            mounts.place_mount(volume, path)
    hostname = config["hostname"].encode()
    _check(_libc.sethostname(hostname, len(hostname)), "set the hostname")
    os.setsid()
    with contextlib.suppress(BrokenPipeError):  # nobody waits for a reboot
        os.write(1, b"up\n")
    os.dup2(2, 1)
    os.execve(config["init"], [config["init"]], {"container": "grigri"})


def _restart_clocks() -> None:
    """Have the uptime of this process's children start now, if the kernel has time namespaces."""
    if not os.path.exists("/proc/self/timens_offsets"):
        return
    _unshare(_NEW_TIME)
    with open("/proc/self/timens_offsets", "r+") as offsets:
        inherited = {clock: int(seconds) for clock, seconds, _ in map(str.split, offsets)}
        offsets.seek(0)
        for name, clock in (("monotonic", time.CLOCK_MONOTONIC), ("boottime", time.CLOCK_BOOTTIME)):
            offsets.write(f"{name} {inherited[name] - int(time.clock_gettime(clock))} 0\n")


def _enter_apparmor_namespace() -> None:
    """Where the host's profiles do not attach to a machine's programs. Only root can make it."""
    with contextlib.suppress(OSError):
        os.mkdir(APPARMOR_NAMESPACE)
    with contextlib.suppress(OSError), open("/proc/self/attr/apparmor/current", "w") as label:
        label.write("changeprofile :grigri:unconfined")


def _boot(config: "BootConfig", users: int, hub: int) -> None:
    _enter_apparmor_namespace()
    os.makedirs("cgroup/machine", exist_ok=True)
    os.write(os.open("cgroup/machine/cgroup.procs", os.O_WRONLY), b"0")
    if config["privileged"]:  # only the host's root may overlay the whole of a filesystem
        _mount_disk(config)
        volumes = _mount_volumes(config)
        _copy_devices()
        _enter(users)
    else:
        _enter(users)
        _mount_disk(config)
        volumes = _mount_volumes(config)
    if config["many_users"]:
        os.setgroups([])
    os.setgid(0)
    _connect(config, hub)
    _unshare(_NEW_MOUNTS | _NEW_CGROUP | _NEW_UTS | _NEW_IPC | _NEW_PIDS)
    _restart_clocks()
    _fork(lambda: _become_init(config, volumes))


def _read_config() -> "BootConfig":
    """For each boot, as the paths in it change if the cloud's folder is moved."""
    with open("plan.json") as file:
        config: BootConfig = json.load(file)
    return config


def _wait_for_predecessor(supervisor: int) -> None:
    """Wait for an older supervisor, which cannot read the config and so ends at a reboot."""
    process = _libc.syscall(_PIDFD_OPEN, supervisor, 0)
    os.write(1, b"waiting\n")
    if process >= 0:
        select.select([process], [], [])
    with open("log", errors="replace") as log:
        if log.read().rstrip().endswith(_POWERED_OFF):
            sys.exit()


def supervise(folder: str, older_supervisor: str = "") -> None:
    os.chdir(folder)
    if older_supervisor:
        _wait_for_predecessor(int(older_supervisor))
    os.umask(0o022)
    config = _read_config()
    users, hub = (os.open(f"/proc/{config['hub']}/ns/{n}", os.O_RDONLY) for n in ("user", "net"))
    _check(_libc.prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0), "adopt the machine's init")
    while not os.waitpid(_fork(lambda: _boot(_read_config(), users, hub)), 0)[1]:
        end = os.waitstatus_to_exitcode(os.wait()[1])
        # The kernel reports a reboot in a pid namespace as SIGHUP, and a halt as SIGINT.
        if end == -signal.SIGHUP:
            continue
        if end != 1:  # which has given its own reason
            sys.exit(_POWERED_OFF if end in (0, -signal.SIGINT) else f"systemd ended with {end}")
        return


def upgrade_disk(folder: str) -> None:
    """Do to a disk what its next boot would, and boot nothing."""
    os.chdir(folder)
    os.umask(0o022)
    _mount_disk(_read_config())


if __name__ == "__main__":
    if sys.argv[1] == "--upgrade-disk":
        upgrade_disk(sys.argv[2])
    else:
        supervise(*sys.argv[1:])
