"""A disposable host that boots a real systemd, and on which grigri itself runs local machines.

A machine of the local cloud cannot be one, as it has no filesystem that could hold an overlay. This
host's root is an overlay of the real one, and `/home` and `/srv` are plain folders. It has no route
out, and of the system's services it starts only the journal, D-Bus and the login manager.
"""

import contextlib
import os
import shlex
import stat
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from grigri.clouds.local.cgroups import Job
from tests.support.cli import PROGRAM, Grigri
from tests.support.sandboxes import require_sandboxes
from tests.support.services import require
from tests.support.waiting import eventually

USER = "keeper"
_NEEDED = {Path(sys.base_prefix), Path(sys.prefix), Path(__file__).parents[2]} - {Path("/usr")}
_LENT = [str(path) for path in _NEEDED if _NEEDED.isdisjoint(path.parents)]

_SYSTEM = "bin dev etc home proc root run sbin srv sys tmp usr var"
_UNUSED = ("usr/include", "usr/local", "usr/share/doc", "usr/share/locale", "usr/share/man")

_FIRST_BOOT = f"""
rm -rf etc/systemd/system/* etc/systemd/user/* etc/fstab var/lib/systemd/linger
find usr/lib/systemd/system/*.target.wants usr/lib/systemd/user/*.target.wants -type l \\
    ! -name 'systemd-journald*' ! -name 'dbus.*' ! -name systemd-logind.service \\
    ! -name systemd-user-sessions.service -delete
tr -d - < /proc/sys/kernel/random/uuid > etc/machine-id
chroot . useradd --no-create-home --home-dir /home/{USER} --shell /bin/sh {USER}
chroot . install -d -o {USER} /home/{USER} /srv/{USER}
"""

# The second proc is for machines: they may mount their own only where one is wholly visible.
_BOOT = f"""
cd "$1"; shift
mount -t overlay overlay -o lowerdir=/,upperdir=disk,workdir=work root
cd root
for folder in home srv; do mount --bind ../$folder $folder; done
mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
mount -t sysfs -o ro sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
for folder in dev run tmp; do mount -t tmpfs -o mode=755 tmpfs $folder; done
chmod 1777 tmp
for path; do
    mkdir -p ".$path"; mount --bind -o ro "$path" ".$path"
    while path=${{path%/*}}; [ "$path" ]; do chmod o+x ".$path"; done
done
mkdir dev/.proc; mount -t proc proc dev/.proc
cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty dev
if [ ! -d home/{USER} ]; then {_FIRST_BOOT} fi
pivot_root . .
umount -l .
cd /
mount --make-rshared /
echo up
exec setpriv --bounding-set=-sys_module,-sys_time,-sys_rawio,-mac_admin \\
    env -i container=test /lib/systemd/systemd --unit=multi-user.target >&2
"""


class SystemdHost:
    def __init__(self, folder):
        self._folder = folder
        self._job = Job("grigri-test-host", folder)

    def boot(self):
        namespaces = ["--mount", "--net", "--uts", "--ipc", "--cgroup", "--pid", "--fork"]
        script = ["sh", "-ec", _BOOT, "sh", str(self._folder), *_LENT]
        self._job.start(["env", "PATH=/usr/sbin:/usr/bin", "unshare", *namespaces, *script])
        eventually(self._init)
        eventually(lambda: self.run("systemctl is-active multi-user.target").returncode == 0)

    def reboot(self):
        """All namespaces are made afresh, and nothing outlasts it but the disks."""
        self.run("systemctl reboot")
        eventually(lambda: not self._job.running, timeout=170)
        self.boot()

    def end(self):
        self._job.stop()

    def run(self, script, user="root", stdin=""):
        """An ordinary user gets a login session of their own."""
        shell = ["su", "--login", user, "-c"] if user != "root" else ["sh", "-c"]
        join = ["sh", "-c", 'echo $$ > "$0/init.scope/cgroup.procs"; exec "$@"', self._job.cgroup]
        enter = ["nsenter", f"--target={self._init()}", "--all", "systemd-run", "--scope", "-q"]
        return subprocess.run(
            [*join, *enter, *shell, 'eval "$SCRIPT"' if user == "root" else script],
            env={"PATH": "/usr/sbin:/usr/bin", "HOME": "/root", "SCRIPT": script},
            input=stdin,
            capture_output=True,
            text=True,
            timeout=170,
        )

    def shell(self, script, user="root"):
        done = self.run(script, user)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def grigri(self, data, user="root"):
        return _GrigriOnHost(Path(data), Path(f"{data}-cache"), host=self, user=user)

    def _init(self):
        with contextlib.suppress(OSError):
            for pid in (self._job.cgroup / "init.scope/cgroup.procs").read_text().split():
                if f"NSpid:\t{pid}\t1\n" in Path("/proc", pid, "status").read_text():
                    return pid
        return None


@dataclass(frozen=True, kw_only=True)
class _GrigriOnHost(Grigri):
    host: SystemdHost
    user: str

    def run(self, *args, stdin="", cwd=None):
        variables = (f"{k}={v}" for k, v in self.env.items() if k.startswith(("GRIGRI_", "CHARM")))
        line = shlex.join(["env", *variables, PROGRAM, *map(str, args)])
        return self.host.run(line, self.user, stdin)


def _hide_unused(disk):
    """Root's machines search all of an overlaid host for private files, at each boot."""
    others = [each.name for each in Path("/").iterdir() if each.name not in _SYSTEM.split()]
    for name in (*_UNUSED, *(name for name in others if not name.startswith("lib"))):
        (disk / name).parent.mkdir(0o755, exist_ok=True)
        os.mknod(disk / name, stat.S_IFCHR)  # a whiteout


@contextlib.contextmanager
def systemd_host(folder):
    require_sandboxes()
    require(os.geteuid() == 0, "root, to boot a host with a systemd of its own")
    require(any(Path("/usr/lib").glob("*/security/pam_systemd.so")), "libpam-systemd")
    for name in ("root", "disk", "work", "home", "srv"):
        (folder / name).mkdir(0o755)
    _hide_unused(folder / "disk")
    host = SystemdHost(folder)
    try:
        host.boot()
        yield host
    finally:
        host.end()
