"""Backing up, restoring and upgrading a controller on another host, over a real sshd."""

from tests.support.cli import Grigri
from tests.support.later_release import LATER_SCHEMA, later_release
from tests.support.ssh_host import ssh_host


def test_a_backup_moves_to_another_host_and_a_failed_upgrade_falls_back(fresh, tmp_path, cache):
    backup = tmp_path / "backup"
    fresh("bootstrap", "local", "near", "--add-model", "work")
    fresh("add-secret", "key", "token=hunter2")
    secret = fresh.json("show-secret", "key", "--reveal")
    fresh("create-backup", "--filename", backup)

    far = Grigri(tmp_path / "other", cache)
    with ssh_host(tmp_path / "ssh") as host, host.as_user():
        far("bootstrap", f"manual/{host.destination}", "far")
        assert "destroy-controller" in far.refused("unregister", "far", "--no-prompt")
        far("restore-backup", backup, stdin="far\n")
        assert far.json("show-secret", "key", "--reveal") == secret

        broken = later_release(far, tmp_path / "broken", last_step="1 / 0")
        assert "ZeroDivisionError" in broken.refused("upgrade-controller")
        later = later_release(far, tmp_path / "later")
        later("upgrade-controller")
        assert f"{LATER_SCHEMA}) to" in later("upgrade-controller", "--dry-run")
        assert far.json("show-secret", "key", "--reveal") == secret
