"""ssh and scp to a machine that cloud-init booted, whose host keys only its agent can report."""

import os

from tests.support.lxd import lxd_server
from tests.support.ssh_host import new_key, set_up_user


def test_the_client_gets_in_unaided_and_keys_from_the_boot_can_be_removed(
    tmp_path, cache, monkeypatch
):
    set_up_user(tmp_path / "user")
    monkeypatch.setenv("PATH", str(tmp_path / "user/bin"), prepend=os.pathsep)
    with lxd_server() as lxd:
        grigri = lxd.grigri(tmp_path / "data", cache)
        grigri("bootstrap", "lxd", "test", "--here")
        grigri("add-model", "keys")
        grigri("add-ssh-key", new_key(tmp_path / "early", "early"))
        grigri("add-machine")
        grigri.wait()
        grigri("remove-ssh-key", "early")
        grigri("scp", "0:.ssh/authorized_keys", tmp_path / "keys")
        assert (tmp_path / "keys").read_text().split()[2:] == ["grigri:grigri-client-key"]
        assert grigri("ssh", "0", "sudo", "hostname").split() == lxd.names()
