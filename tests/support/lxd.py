"""A real LXD daemon of the tests' own, in namespaces that have no route out.

    with lxd_server() as lxd:                    # slow: share it among a file's tests
        grigri = lxd.grigri(data, cache)         # the real CLI, in LXD's network, with LXD_DIR
        grigri("bootstrap", "lxd", "test", "--here")
        grigri("add-machine")
        lxd.shell(lxd.names()[0], "hostname")    # also lxd.lxc("list"), lxd.query("/1.0")

The server has a `dir` pool, the bridge `lxdbr0` at GATEWAY, and a Debian 12 image under the alias
that Juju would give it. With `with_lxd=True` that image also holds Debian's LXD, which is off
until `systemctl start lxd`; `lxd.push_image(name)` gives such an inner LXD the plain image.
With `incus=True` the daemon is Debian 13's Incus, which LXD's client can drive too.

`lxd.socket` works from anywhere. Machines' addresses work only under `lxd.enter`, a command
prefix, or in `with lxd.network():`. Nothing can be downloaded there, so deploy charms that are
packed or have no dependencies. Servers share nothing, so any number may run at once. The daemon
and its containers live in one pid namespace, which ends with the block, or with this process.
"""

import contextlib
import ctypes
import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from grigri.clouds.local.cgroups import cgroup_mount
from grigri.domain.cloud import CloudSpec
from tests.support.cli import Grigri
from tests.support.incus import incus_usr
from tests.support.lxd_image import (
    ALIAS,
    ARCH,
    IDLE_BASE,
    image_files,
    write_idle_image,
    write_seeding_metadata,
)
from tests.support.services import require
from tests.support.waiting import eventually

GATEWAY = "10.213.0.1"

_TLS_ADDRESS = "127.0.0.1:8443"
_PROGRAMS = ("lxd", "lxc", "dnsmasq", "nft", "newuidmap", "mmdebstrap", "nsenter", "ip", "openssl")
_CLONE_NEWNET = 0x40000000
_UNSHARE = "unshare --net --mount --pid --ipc --fork --kill-child --mount-proc"
# LXD sees its bridge only in a fresh sysfs, and containers nest only under plain cgroup2.
# Its data is in memory, as it syncs the whole filesystem of each container that stops.
_INIT = """
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t tmpfs tmpfs /run
for busy in database images storage-pools; do
    mount --mkdir -t tmpfs -o mode=711 tmpfs "$LXD_DIR/$busy"
done
mkdir /sys/fs/cgroup/daemon
echo 0 > /sys/fs/cgroup/daemon/cgroup.procs
ip link set lo up
if [ "$INCUS_USR" ]; then
    mount --bind "$INCUS_USR" /usr
    INCUS_DIR=$LXD_DIR /usr/libexec/incus/incusd </dev/null &
else
    lxd </dev/null &
fi
read -r until_the_tests_hang_up
"""
_BRIDGE = {"ipv4.address": f"{GATEWAY}/24", "ipv4.nat": "true", "ipv6.address": "none"}
_DEVICES = {
    "root": {"type": "disk", "path": "/", "pool": "default"},
    "eth0": {"type": "nic", "name": "eth0", "network": "lxdbr0"},
}
_PRESEED = {
    "config": {"images.auto_update_interval": "0"},
    "networks": [{"name": "lxdbr0", "type": "bridge", "config": _BRIDGE}],
    "storage_pools": [{"name": "default", "driver": "dir"}],
    "profiles": [{"name": "default", "devices": _DEVICES}],
}


@dataclass(frozen=True)
class GrigriBesideLxd(Grigri):
    """The command, and so any controller that it starts, in a server's network namespace."""

    enter: tuple[str, ...] = ()
    lxd_dir: Path | None = None

    @property
    def env(self):
        return super().env | {"LXD_DIR": str(self.lxd_dir)}

    @property
    def launcher(self):
        return self.enter


@dataclass(frozen=True)
class LxdServer:
    folder: Path  # its LXD_DIR
    pid: int  # of a process in its network namespace
    commands: list[Grigri] = field(default_factory=list)

    @property
    def socket(self):
        return self.folder / "unix.socket"

    @property
    def enter(self):
        return ("nsenter", f"--net=/proc/{self.pid}/ns/net")

    @contextlib.contextmanager
    def network(self):
        """Put the calling thread, and the threads that it starts, in the server's network."""
        with Path("/proc/thread-self/ns/net").open() as own:
            with Path(f"/proc/{self.pid}/ns/net").open() as other:
                _join_network(other)
            try:
                yield
            finally:
                _join_network(own)

    def grigri(self, data, cache, lxd_dir=None):
        """The real command. The controllers that it makes are ended before the server is."""
        self.commands.append(GrigriBesideLxd(data, cache, None, self.enter, lxd_dir or self.folder))
        return self.commands[-1]

    def run(self, *command, stdin=""):
        """The output of a command that must succeed, in the server's network."""
        env = os.environ | {"LXD_DIR": str(self.folder), "LXD_CONF": str(self.folder / "client")}
        words = [*self.enter, *map(str, command)]
        done = subprocess.run(
            words, env=env, input=stdin, capture_output=True, text=True, timeout=150
        )
        assert done.returncode == 0, f"{command} exited {done.returncode}:\n{done.stderr}"
        return done.stdout

    def lxc(self, *args, stdin=""):
        return self.run("lxc", *args, stdin=stdin)

    def query(self, path):
        return json.loads(self.lxc("query", path))

    def names(self):
        return sorted(url.rpartition("/")[2] for url in self.query("/1.0/instances"))

    def shell(self, instance, script):
        return self.lxc("exec", instance, "--", "sh", "-ec", script)

    def initialise(self):
        self.run("lxd", "init", "--preseed", stdin=json.dumps(_PRESEED))

    def add_idle_image(self):
        """For tests that need an instance of IDLE_BASE to run, and nothing in it to work."""
        image = write_idle_image(self.folder / "idle.tar")
        self.lxc("image", "import", image, "--alias", f"juju/{IDLE_BASE}/{ARCH}")

    def serve_tls(self):
        """Listen on loopback too, and return a cloud whose credential the server trusts."""
        self.lxc("config", "set", "core.https_address", _TLS_ADDRESS)
        identity = self.new_identity()
        self.lxc("config", "trust", "add", "--name", "tests", "-", stdin=identity["client-cert"])
        server = (self.folder / "server.crt").read_text()
        credential = {"auth-type": "certificate", "server-cert": server, **identity}
        return CloudSpec("far", "lxd", endpoint=f"https://{_TLS_ADDRESS}", credential=credential)

    def new_identity(self):
        """A client certificate and its key, which the server has never seen."""
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:secp384r1 -nodes -subj /CN=tests"
        both = self.run("openssl", *request.split(), "-keyout", "-")
        key, begin, certificate = both.partition("-----BEGIN CERTIFICATE-----")
        return {"client-cert": begin + certificate, "client-key": key}

    def push_image(self, instance):
        """Start the LXD inside an instance, and give it the plain image."""
        self.lxc("file", "push", *image_files(), f"{instance}/var/tmp/")
        self.shell(
            instance,
            "systemctl start lxd; cd /var/tmp\n"
            f"lxc image import metadata.tar rootfs.tar --alias {ALIAS}; rm metadata.tar rootfs.tar",
        )


def require_lxd():
    require(
        os.geteuid() == 0 and all(map(shutil.which, _PROGRAMS)),
        "root, and the packages lxd, lxd-client, dnsmasq-base, nftables, uidmap and mmdebstrap",
    )


@contextlib.contextmanager
def lxd_server(*, with_lxd=False, bare=False, incus=False):
    """Run a server. A bare one is as its package leaves it: no pool, no bridge and no image."""
    require_lxd()
    with contextlib.ExitStack() as stack:
        # Not under pytest's folder, which the containers' users could not pass through.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="grigri-lxd-")))
        folder.chmod(0o711)
        server = LxdServer(folder, stack.enter_context(_daemon(folder, incus)))
        stack.callback(lambda: [command.kill_controllers() for command in server.commands])
        server.run("lxd", "waitready", "--timeout", "60")
        if not bare:
            server.initialise()
            metadata, root = image_files(with_lxd=with_lxd)
            if incus:
                metadata = write_seeding_metadata(folder / "metadata.tar")
            server.lxc("image", "import", metadata, root, "--alias", ALIAS)
        yield server


@contextlib.contextmanager
def _daemon(folder, incus):
    cgroup = Path(cgroup_mount(), folder.name)
    cgroup.mkdir()
    script = 'echo 0 > "$1/cgroup.procs"; exec unshare --cgroup sh -ec "$2"'
    with (folder / "daemon.log").open("w") as log:
        holder = subprocess.Popen(
            [*_UNSHARE.split(), "sh", "-ec", script, "sh", cgroup, _INIT],
            env=os.environ
            | {"LXD_DIR": str(folder), "INCUS_USR": str(incus_usr()) if incus else ""},
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        eventually(lambda: (folder / "unix.socket").exists() or holder.poll() is not None)
        assert holder.poll() is None, (folder / "daemon.log").read_text()
        yield holder.pid
    finally:
        holder.communicate()  # Its mounts go with its last process, before the folder is removed.
        eventually(lambda: "populated 0" in (cgroup / "cgroup.events").read_text())
        for path, _, _ in os.walk(cgroup, topdown=False):
            Path(path).rmdir()


def _join_network(namespace):
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), _CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "cannot change network namespace")
