"""A manual host makes a real LXD container. The host is itself an instance of the tests' LXD."""

import os
import shlex

from tests.support.lxd import lxd_server
from tests.support.lxd_image import ALIAS
from tests.support.shell_charms import write_shell_charm
from tests.support.ssh_host import new_key, set_up_user
from tests.support.waiting import eventually


def start_host(lxd, user):
    """Returns its address, once the user can log in there as root."""
    lxd.lxc("launch", ALIAS, "host", "--config", "security.nesting=true")
    lxd.shell("host", "until systemctl is-system-running --wait | grep -q 'ing\\|ded'; do :; done")
    key = shlex.quote(new_key(user / "id"))
    lxd.shell("host", f"mkdir -p /root/.ssh; echo {key} > /root/.ssh/authorized_keys")
    lxd.shell("host", "ssh-keygen -A; systemctl restart ssh")
    address = eventually(lambda: lxd.shell("host", "hostname -I").split())[0]
    host_key = lxd.shell("host", "cat /etc/ssh/ssh_host_ed25519_key.pub")
    (user / "known_hosts").write_text(f"{address} {host_key}")
    lxd.push_image("host")
    return address


def test_a_unit_runs_in_a_container_that_goes_with_the_controller(tmp_path, cache, monkeypatch):
    set_up_user(tmp_path / "user")
    monkeypatch.setenv("PATH", str(tmp_path / "user/bin"), prepend=os.pathsep)
    with lxd_server(with_lxd=True) as lxd:
        address = start_host(lxd, tmp_path / "user")
        grigri = lxd.grigri(tmp_path / "data", cache)
        grigri("add-machine", f"ssh:root@{address}")
        grigri("deploy", write_shell_charm(tmp_path / "charm"), "--to", "lxd:0")
        grigri.wait()
        unit = grigri.unit("demo/0")
        assert (unit["machine"], unit["workload-status"]["current"]) == ("0/lxd/0", "active")
        lxd.shell("host", "lxc init --empty bystander")
        assert len(lxd.shell("host", "lxc list -f csv -c n").split()) == 2
        grigri.kill_controllers()
        assert lxd.shell("host", "lxc list -f csv -c n") == "bystander\n"
