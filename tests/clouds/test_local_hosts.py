"""The local cloud on hosts unlike this one: for an ordinary user, and with programs missing.

Each host is a set of namespaces with no route out. Its "outside" is a web server and a name
server on its own loopback device.
"""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from grigri.clouds.local.cgroups import cgroup_mount, end_cgroup
from grigri.clouds.local.programs import find_program
from tests.support.local_machines import INSTALL_PACKAGE, cloud_in, context_in, launch_spec, shell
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
FETCH = (
    'python3 -c "import sys, urllib.request as r; '
    'print(r.urlopen(sys.argv[1], timeout=20).read().decode().strip())"'
)
FETCH_OUTSIDE = f"{FETCH} http://archive.test/page"
SERVE = f"""
hostname > /srv/name
systemd-run --quiet python3 -m http.server --directory /srv 80
until {FETCH} http://localhost/name 2>/dev/null; do sleep 0.1; done
"""


def copy_code(folder):
    for package in ("src/grigri", "tests/support"):
        shutil.copytree(ROOT / package, folder / package.removeprefix("src/"))
    subprocess.run(["chmod", "-R", "a+rX", folder], check=True)


class Host:
    def __init__(self, folder, cgroup):
        self.folder, self.cgroup = folder, cgroup
        self.steps = [
            f"echo $$ > {cgroup}/shell/cgroup.procs",
            "ip link set lo up",
            "ip address add 198.51.100.7/32 dev lo",
            f"/usr/bin/python3 -c {shlex.quote(OUTSIDE)} >/dev/null 2>&1",
        ]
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

    def allow_tun(self):
        """As udev does."""
        self.steps += ["mount -t tmpfs none /dev/net", "mknod -m 666 /dev/net/tun c 10 200"]

    def delegate_cgroup(self):
        for path in (self.cgroup, self.cgroup / "cgroup.procs"):
            os.chown(path, NOBODY, NOBODY)

    def run(self, *scripts, user=0):
        data = self.folder / "home/data"
        become = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
        drive = ["/usr/bin/python3", "-m", "tests.support.local_machines", str(data), *scripts]
        script = "\n".join([*self.steps, shlex.join(become + drive)])
        done = subprocess.run(
            ["unshare", "--mount", "--net", "sh", "-ec", script],
            cwd=self.folder,
            env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": str(data.parent)},
            capture_output=True,
            text=True,
        )
        assert leftovers(context_in(data).folder) == []
        return done

    def boot(self, *scripts, user=0):
        done = self.run(*scripts, user=user)
        assert done.returncode == 0, done.stderr
        seen = json.loads(done.stdout)
        return seen["outputs"], " ".join(seen["warnings"])


@pytest.fixture
def host():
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


def test_slirp4netns_is_a_full_way_out(host):
    require(find_program("slirp4netns"), "slirp4netns")
    assert host.boot(FETCH_OUTSIDE) == (["from outside"], "")


def test_with_nothing_installed_machines_still_reach_names_and_the_web(host):
    host.uninstall("slirp4netns")
    outputs, warnings = host.boot(FETCH_OUTSIDE)
    assert outputs == ["from outside"]
    assert "no way out but DNS, HTTP and HTTPS" in warnings


def test_a_host_with_its_own_var_filesystem_lends_it_to_machines(host):
    host.steps += ["mount -t tmpfs none /var", "echo separate > /var/mark"]
    outputs, _ = host.boot("cat /var/mark; echo changed > /var/mark; cat /var/mark")
    assert outputs == ["separate\nchanged"]


def test_an_ordinary_user_with_one_id_installs_packages_and_runs_services(host):
    host.delegate_cgroup()
    host.uninstall("newuidmap", "slirp4netns")
    second = f"{FETCH} http://$FIRST/name; {FETCH_OUTSIDE}; {INSTALL_PACKAGE}"
    outputs, warnings = host.boot(SERVE, second, user=NOBODY)
    assert outputs == ["machine-0", "machine-0\nfrom outside\nactive"]
    assert "install uidmap" in warnings


def test_subordinate_ids_give_an_ordinary_users_machines_users_of_their_own(host):
    require(find_program("newuidmap") and find_program("slirp4netns"), "uidmap and slirp4netns")
    host.allow_tun()
    host.delegate_cgroup()
    for table in ("/etc/subuid", "/etc/subgid"):
        host.replace(table, "nobody:3000000:65536")
    as_probe = "systemd-run --quiet --wait --uid=probe touch /home/probe/file"
    script = f"useradd -m probe; {as_probe}; stat -c %U /home/probe/file ~ubuntu; {FETCH_OUTSIDE}"
    replace = "rm /usr/bin/yes; echo new > /usr/bin/x; mv /usr/bin/x /usr/bin/tac; cat /usr/bin/tac"
    outputs, warnings = host.boot(script + INSTALL_PACKAGE, replace, user=NOBODY)
    assert outputs == ["probe\nubuntu\nfrom outside\nactive", "new"]
    assert warnings == ""


def test_an_ordinary_user_with_no_cgroup_is_told_how_to_get_one(host):
    assert "loginctl enable-linger" in host.run("true", user=NOBODY).stderr


def test_in_a_login_session_machines_run_in_scopes_of_the_users_systemd(host):
    """The host with systemd is itself a machine, and the code reaches it beside the socket."""
    data = host.folder / "outer"
    copy_code(context_in(data).agent_socket.parent)
    session = """
        umount --lazy /proc/sys /proc/sysrq-trigger 2>/dev/null || true  # as on a real host
        rm -f /usr/bin/newuidmap /usr/bin/slirp4netns
        mount -t tmpfs none /mnt
        uid=$(id -u ubuntu)
        systemctl set-environment XDG_RUNTIME_DIR=/run/user/$uid  # as logind does
        systemctl start user@$uid
        cd /run/grigri
        XDG_RUNTIME_DIR=/run/user/$uid HOME=/home/ubuntu \\
            setpriv --reuid=ubuntu --regid=ubuntu --clear-groups \\
            python3 -m tests.support.local_machines /mnt/data 'hostname; cat /proc/1/comm'
        find /sys/fs/cgroup -name 'grigri-*.scope'
    """
    cloud = cloud_in(data)
    try:
        seen = shell(cloud.launch(launch_spec("desktop")), session)
    finally:
        cloud.clear()
    assert seen.startswith("{"), seen
    assert json.loads(seen)["outputs"] == ["machine-0\nsystemd"]
