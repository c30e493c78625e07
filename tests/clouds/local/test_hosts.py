"""The local cloud on hosts unlike this one: for an ordinary user, and with programs missing."""

import json

import pytest

from grigri.clouds.local.layers import Lower
from grigri.clouds.local.programs import find_program
from tests.support.local_machines import INSTALL_PACKAGE, cloud_in, context_in, launch_spec, shell
from tests.support.ordinary_user import NOBODY
from tests.support.services import require
from tests.support.simulated_hosts import copy_code, simulated_host

pytestmark = pytest.mark.slow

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


@pytest.fixture
def host():
    with simulated_host() as host:
        yield host


def test_slirp4netns_is_a_full_way_out(host):
    require(find_program("slirp4netns"), "slirp4netns")
    assert host.boot(FETCH_OUTSIDE) == (["from outside"], "")


def test_with_nothing_installed_machines_still_reach_names_and_the_web(host):
    host.uninstall("slirp4netns")
    outputs, warnings = host.boot(f"{FETCH_OUTSIDE}; RES_OPTIONS=use-vc getent hosts machine-0.")
    assert outputs[0].split()[:2] == ["from", "outside"]
    assert outputs[0].split()[3:] == ["machine-0"]
    assert "no way out but DNS, HTTP and HTTPS" in warnings


def test_a_host_with_its_own_var_filesystem_lends_it_to_machines(host):
    host.steps += ["mount -t tmpfs none /var", "echo separate > /var/mark"]
    outputs, _ = host.boot("cat /var/mark; echo changed > /var/mark; cat /var/mark")
    assert outputs == ["separate\nchanged"]


def test_a_machine_changes_no_device_of_the_hosts(host):
    devices = {"net/tun": 600, "fuse": 600, "zero": 666}
    for name, mode in devices.items():
        host.set_mode(name, mode)
    change = "cd /dev; chmod 640 net/tun fuse zero; chown ubuntu zero; stat -c %a zero"
    host.last_steps.append("cd /dev; stat -c '%a %U' net/tun fuse zero >&2")
    done = host.run(change)
    assert json.loads(done.stdout)["outputs"] == ["640"]
    assert done.stderr.splitlines() == [f"{mode} root" for mode in devices.values()]


def test_an_ordinary_user_with_one_id_installs_packages_and_runs_services(host):
    host.delegate_cgroup()
    host.uninstall("newuidmap", "slirp4netns")
    second = f"{FETCH} http://$FIRST/name; {FETCH_OUTSIDE}; {INSTALL_PACKAGE}"
    outputs, warnings = host.boot(SERVE, second, user=NOBODY)
    assert outputs == ["machine-0", "machine-0\nfrom outside\nactive"]
    assert "install uidmap" in warnings


def test_subordinate_ids_give_an_ordinary_users_machines_users_of_their_own(host):
    require(find_program("newuidmap") and find_program("slirp4netns"), "uidmap and slirp4netns")
    host.set_mode("net/tun", 666)  # as udev does
    host.delegate_cgroup()
    host.give_subordinate_ids()
    as_probe = "systemd-run --quiet --wait --uid=probe touch /home/probe/file"
    script = f"useradd -m probe; {as_probe}; stat -c %U /home/probe/file ~ubuntu; {FETCH_OUTSIDE}"
    replace = "rm /usr/bin/yes; echo new > /usr/bin/x; mv /usr/bin/x /usr/bin/tac; cat /usr/bin/tac"
    outputs, warnings = host.boot(script + INSTALL_PACKAGE, replace, user=NOBODY)
    assert outputs == ["probe\nubuntu\nfrom outside\nactive", "new"]
    assert warnings == ""


def test_an_ordinary_user_is_given_one_command_for_all_that_the_host_lacks(host):
    host.uninstall("newuidmap", "slirp4netns")
    host.set_mode("net/tun", 666)
    host.set_mode("fuse", 600)
    host.replace("/etc/subuid", "other:100000:65536")
    host.replace("/etc/subgid", "nobody:100000:65536")
    causes, _, command = host.run("true", user=NOBODY).stderr.strip().rpartition("; run: ")
    assert all(each in causes for each in ("cgroup", "uidmap", "subuid", "slirp4netns", "fuse"))
    assert command == (
        "sudo sh -c 'apt-get update; apt-get -y install uidmap slirp4netns"
        f" && loginctl enable-linger {NOBODY} && echo {NOBODY}:165536:65536 >> /etc/subuid"
        " && chmod 666 /dev/fuse'"
    )


def test_in_a_login_session_machines_run_in_scopes_of_the_users_systemd(host, monkeypatch):
    """The host with systemd is itself a machine, and the code reaches it beside the socket."""
    monkeypatch.setattr(Lower, "needs_mask", False)  # Linux stacks only two overlays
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
            python3 -m tests.support.local_machines /mnt/data / 'hostname; cat /proc/1/comm'
        find /sys/fs/cgroup -name 'grigri-*.scope'
    """
    cloud = cloud_in(data)
    try:
        seen = shell(cloud.launch(launch_spec("desktop")), session)
    finally:
        cloud.clear()
    assert seen.startswith("{"), seen
    assert json.loads(seen)["outputs"] == ["machine-0\nsystemd"]
