"""Hosts unlike this one, for the local cloud: with an ordinary user, or with things missing.

Each host is a set of namespaces with no route out. Its "outside" is a web server and a name
server on its own loopback device.
"""

import contextlib
import json
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from grigri.clouds.local.cgroups import cgroup_mount, end_cgroup
from tests.support.local_machines import context_in
from tests.support.ordinary_user import NOBODY
from tests.support.sandboxes import leftovers, require_sandboxes
from tests.support.services import require

ROOT = Path(__file__).parents[2]

OUTSIDE = r"""
import http.server, os, socket, threading
names = socket.socket(type=socket.SOCK_DGRAM)
names.bind(("127.0.0.53", 53))
web = http.server.HTTPServer(("198.51.100.7", 80), http.server.SimpleHTTPRequestHandler)
if os.fork():
    os._exit(0)
threading.Thread(target=web.serve_forever).start()
while True:
    query, asker = names.recvfrom(512)
    question = query[12 : query.index(0, 12) + 5]
    wants_v4 = question[-3] == 1
    head = query[:2] + bytes([0x81, 0x80, 0, 1, 0, wants_v4, 0, 0, 0, 0])
    answer = bytes([0xC0, 12, 0, 1, 0, 1, 0, 0, 0, 9, 0, 4, 198, 51, 100, 7])
    names.sendto(head + question + answer * wants_v4, asker)
"""


def _device_steps(folder, name, mode):
    """Commands that put a node with another mode in the place of one of the host's."""
    number = Path("/dev", name).stat().st_rdev
    return [
        f"mkdir -p {folder}; mount -t tmpfs none {folder}",
        f"mknod -m {mode} {folder}/node c {os.major(number)} {os.minor(number)}",
        f"mount --bind {folder}/node /dev/{name}",
    ]


def copy_code(folder):
    for package in ("src/grigri", "tests/support"):
        shutil.copytree(ROOT / package, folder / package.removeprefix("src/"))
    subprocess.run(["chmod", "-R", "a+rX", folder], check=True)


class Host:
    def __init__(self, folder, cgroup):
        self.folder, self.cgroup = folder, cgroup
        self.data = folder / "home/data"
        self.steps = [
            f"echo $$ > {cgroup}/shell/cgroup.procs",
            "ip link set lo up",
            "ip address add 198.51.100.7/32 dev lo",
            f"/usr/bin/python3 -c {shlex.quote(OUTSIDE)} >/dev/null 2>&1",
        ]
        self.last_steps = []
        self.replace("/etc/resolv.conf", "nameserver 127.0.0.53")
        (folder / "page").write_text("from outside")

    def replace(self, path, text):
        (self.folder / Path(path).name).write_text(f"{text}\n")
        self.steps.append(f"mount --bind {Path(path).name} {path}")

    def uninstall(self, *names):
        self.steps += [
            "mkdir upper work",
            "mount -t overlay -o lowerdir=/usr,upperdir=upper,workdir=work none /usr",
            *(f"rm -f /usr/bin/{name}" for name in names),
        ]

    def set_mode(self, device, mode):
        self.steps += _device_steps(self.folder / "nodes" / device, device, mode)

    def give_subordinate_ids(self):
        for table in ("/etc/subuid", "/etc/subgid"):
            self.replace(table, "nobody:3000000:65536")

    def delegate_cgroup(self):
        for path in (self.cgroup, self.cgroup / "cgroup.procs"):
            os.chown(path, NOBODY, NOBODY)

    def run(self, *scripts, user=0, root="/", driver="local_machines"):
        become = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
        drive = ["/usr/bin/python3", "-m", f"tests.support.{driver}"]
        drive += [str(self.data), str(root), *scripts]
        script = "\n".join([*self.steps, shlex.join(become + drive), *self.last_steps])
        done = subprocess.run(
            ["unshare", "--mount", "--net", "sh", "-ec", script],
            cwd=self.folder,
            env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": str(self.data.parent)},
            capture_output=True,
            text=True,
        )
        assert leftovers(context_in(self.data).folder) == []
        return done

    def boot(self, *scripts, **options):
        done = self.run(*scripts, **options)
        assert done.returncode == 0, done.stderr
        seen = json.loads(done.stdout)
        return seen["outputs"], " ".join(seen["warnings"])


@contextlib.contextmanager
def simulated_host():
    require_sandboxes()
    require(os.geteuid() == 0, "root, to stand in for other hosts and users")
    with tempfile.TemporaryDirectory(prefix="grigri-test-", dir="/tmp") as name:
        folder = Path(name)
        copy_code(folder)
        (folder / "home").mkdir()
        os.chown(folder / "home", NOBODY, NOBODY)
        cgroup = cgroup_mount() / folder.name
        (cgroup / "shell").mkdir(parents=True)
        yield Host(folder, cgroup)
        end_cgroup(cgroup)
