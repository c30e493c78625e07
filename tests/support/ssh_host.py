"""A disposable host with a real sshd, and a user's ssh setup that is not the real ~/.ssh.

    with ssh_host(folder) as host, host.as_user():
        grigri("add-machine", f"ssh:{host.destination}")

The host is a sandbox of a local cloud of its own. It has the user `keeper`, who may use sudo, and
no `ubuntu`. ssh ignores $HOME, so `as_user` puts an `ssh` and an `scp` on PATH that name a config.
"""

import contextlib
import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from grigri.clouds.protocol import Instance
from grigri.hosting.manual_hosts import CLEANER
from tests.support.local_machines import SHELL_SERVICE, cloud_in, launch_spec, shell
from tests.support.sandboxes import require_sandboxes
from tests.support.services import require

USER = "keeper"
# Lists what grigri has left on a host.
TRACES = f"""
ls -d /var/lib/juju /var/log/juju /var/lib/grigri-claim /usr/bin/juju-exec {CLEANER} \\
    /etc/systemd/system/jujud* /etc/systemd/system/*/jujud* /etc/sudoers.d/*grigri* \\
    /etc/systemd/system/grigri-storage* /etc/systemd/system/*/grigri-storage* /var/log/grigri* \\
    2>/dev/null || true
grep -s juju /etc/fstab || true
grep -hs grigri /home/*/.ssh/authorized_keys || true
grep -ls '[a]gent.pyz\\|[l]eft-running' /proc/[0-9]*/cmdline || true
"""

_SET_UP = """
userdel --remove ubuntu 2>/dev/null
rm -f /etc/sudoers.d/* /etc/ssh/ssh_host_* /etc/ssh/sshd_config.d/*
rm -f /etc/apt/sources.list /etc/apt/*.d/*  # so that its first boot asks no archive
useradd --create-home --shell /bin/bash --password '*' {user}
echo '{user} ALL=(ALL) NOPASSWD:ALL' > /etc/sudoers.d/{user}
install -d -m 700 -o {user} /home/{user}/.ssh
echo {key} | install -m 600 -o {user} /dev/stdin /home/{user}/.ssh/authorized_keys
ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key
printf '%s\\n' 'PasswordAuthentication no' 'KbdInteractiveAuthentication no' \\
    'HostKey /etc/ssh/ssh_host_ed25519_key' 'Subsystem sftp internal-sftp' > /etc/ssh/sshd_config
systemctl enable --now ssh
"""

_CONFIG = """\
IdentityFile "{folder}/id"
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile "{folder}/known_hosts"
GlobalKnownHostsFile /dev/null
"""


@dataclass(frozen=True)
class SshHost:
    instance: Instance
    folder: Path  # the user's: `config`, `id`, `id.pub` and `known_hosts`

    @property
    def address(self):
        return self.instance.addresses[0]

    @property
    def destination(self):
        return f"{USER}@{self.address}"

    def shell(self, script):
        """Run a script as root, without ssh, and return what it printed."""
        return shell(self.instance, script)

    def known_hosts_line(self):
        return f"{self.address} {self.shell('cat /etc/ssh/ssh_host_ed25519_key.pub')}\n"

    def trust(self):
        """Make the host's present key the only one that the user knows."""
        (self.folder / "known_hosts").write_text(self.known_hosts_line())

    @contextlib.contextmanager
    def as_user(self):
        """Have this process, and those that it starts, use the user's ssh setup."""
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PATH", str(self.folder / "bin"), prepend=os.pathsep)
            yield


def new_key(path, comment="someone@somewhere"):
    """Make a key pair, and return its public line."""
    command = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", comment, "-f", path]
    subprocess.run(command, check=True)
    return Path(f"{path}.pub").read_text().strip()


def require_sshd():
    require(Path("/usr/sbin/sshd").exists() and shutil.which("sudo"), "openssh-server and sudo")


@contextlib.contextmanager
def ssh_host(folder):
    with ssh_hosts(folder, ["manual-host"]) as [host]:
        yield host


@contextlib.contextmanager
def ssh_hosts(folder, names, first_boot=""):
    """Hosts on one network, with one user. Each runs the script `first_boot`."""
    require_sandboxes()
    require(os.geteuid() == 0, "root, to reach a sandbox over the network")
    require_sshd()
    user = Path(folder, "user")
    set_up_user(user)
    script = _SET_UP.format(user=USER, key=shlex.quote(new_key(user / "id")))
    script += first_boot + SHELL_SERVICE
    cloud = cloud_in(Path(folder, "host"))
    cloud.open()
    try:
        hosts = [SshHost(cloud.launch(launch_spec(name, script)), user) for name in names]
        (user / "known_hosts").write_text("".join(host.known_hosts_line() for host in hosts))
        yield hosts
    finally:
        cloud.clear()


def set_up_user(folder):
    """Write a user's ssh config, and the programs in `bin` that read it."""
    (folder / "bin").mkdir(parents=True)
    (folder / "config").write_text(_CONFIG.format(folder=folder))
    for name in ("ssh", "scp"):
        real = shlex.join([shutil.which(name, path=os.defpath), "-F", str(folder / "config")])
        (folder / "bin" / name).write_text(f'#!/bin/sh\nexec {real} "$@"\n')
        (folder / "bin" / name).chmod(0o755)
