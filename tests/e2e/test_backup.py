"""Backups, restores and upgrades, under a unit that goes on running."""

import os
import shutil
import signal
import stat
import time
from pathlib import Path

from grigri.client import hosted
from grigri.clouds.local.cloud import cloud_name
from grigri.installer.backups import read_backup
from grigri.store.migrations import HEAD
from grigri.wire.backups import backup_name
from tests.support.charm_files import METADATA
from tests.support.later_release import AGENT_MARK, LATER_SCHEMA, later_release
from tests.support.sandboxes import leftovers
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually

OPTIONS = "options: {word: {type: string, default: first}}"
SCRIPT = """
echo $hook >> /srv/hooks
word=$(config-get word)
case $hook-$word in
    config-changed-reboot) juju-reboot ;;
    start-reboot) word=rebooted ;;
esac
status-set active $word
"""


def deploy(grigri, folder):
    grigri("deploy", write_shell_charm(folder / "charm", SCRIPT, {"config.yaml": OPTIONS}))
    grigri.wait()


def word(grigri):
    return grigri.unit("demo/0")["workload-status"]["message"]


def runs_hooks(grigri, value):
    grigri("config", "demo", f"word={value}")
    grigri.wait()
    return word(grigri) == value


def timeless(document):
    if not isinstance(document, dict):
        return document
    return {k: timeless(v) for k, v in document.items() if k not in ("since", "controller")}


def holdings(grigri):
    secret = grigri.json("show-secret", "key", "--reveal")
    return timeless(grigri.status()), grigri.json("config", "demo"), secret


def kill(folder):
    os.kill(hosted.pid(folder), signal.SIGKILL)
    eventually(lambda: hosted.pid(folder) is None)


def test_a_backup_is_restored_in_each_way_and_its_unit_goes_on(fresh, tmp_path, postgresql):
    homes = fresh.data / "controllers"
    deploy(fresh, tmp_path)
    fresh("add-secret", "key", "token=hunter2")
    assert "said so" in fresh("create-backup", "said so", cwd=tmp_path)
    (backup,) = tmp_path.glob("juju-backup-????????-??????.tar.gz")
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    before, link = holdings(fresh), cloud_name(homes / "local/cloud")
    assert runs_hooks(fresh, "after-the-backup")
    fresh("refresh", "demo", "--path", tmp_path / "charm")
    fresh.wait()
    asked = fresh.run("restore-backup", backup).stderr
    assert '"demo" goes back from local:demo-1 to local:demo-0' in asked

    # Into an empty controller of another name, while the old one still runs.
    fresh("bootstrap", "local", "new")
    fresh("restore-backup", backup, stdin="local\nnew\n")
    fresh.wait()
    assert holdings(fresh) == before and word(fresh) == "first"
    assert list(fresh.json("controllers")["controllers"]) == ["new"]
    assert [hosted.pid(folder) for folder in fresh.data.glob("retired/local-*")] == [None]

    # The old name is free again, and what takes it leaves the moved machine alone.
    fresh("bootstrap", "local", "local", "--no-switch", "--add-model", "work")
    assert "aborted" in fresh.refused("restore-backup", backup, "-c", "local", stdin="no\n")
    fresh("kill-controller", "local", "--no-prompt")

    # With its database and its key lost.
    kill(homes / "new")
    for lost in (*homes.glob("new/controller.db*"), homes / "new/secrets.key"):
        lost.unlink()
    assert "restore-backup" in fresh.refused("status")
    fresh("restore-backup", backup, "--no-prompt")
    assert runs_hooks(fresh, "second")

    # In place, onto PostgreSQL.
    fresh("restore-backup", backup, "-y", "--database", postgresql.new_database())
    fresh.wait()
    assert holdings(fresh) == before and not (homes / "new/controller.db").exists()

    # From PostgreSQL, with the controller killed, into one that does not exist yet.
    fresh("create-backup", "--filename", backup)
    kill(homes / "new")
    fresh("restore-backup", backup, "-y", "-c", "last")
    fresh("config", "demo", "word=reboot")
    eventually(lambda: word(fresh) == "rebooted", timeout=120)
    assert fresh.shell("demo/0", "grep -cx install /srv/hooks") == "1\n"

    assert cloud_name(homes / "last/cloud") == link
    fresh("kill-controller", "last", "--no-prompt")
    assert not Path("/sys/class/net", link).exists() and not leftovers(homes / "last/cloud")


def test_storage_that_a_later_backup_lists_again_takes_its_location_back(fresh, tmp_path):
    storage = "storage: {data: {type: filesystem, location: /srv/db}}"
    charm = write_shell_charm(tmp_path / "db", "true", {"metadata.yaml": METADATA + storage})

    def deploy_with(note):
        fresh("deploy", charm, "db", "--to", "0")
        fresh.wait()
        fresh.shell("0", f"echo {note} > /srv/db/note")

    fresh("bootstrap", "--add-model", "work")
    fresh("add-machine")
    fresh.wait()
    fresh("create-backup", "--filename", tmp_path / "without")
    deploy_with("first")
    fresh("create-backup", "--filename", tmp_path / "with")
    fresh("restore-backup", tmp_path / "without", "-y")
    eventually(lambda: "unit-db" not in fresh.shell("0", "ls /var/lib/juju/agents"))
    deploy_with("second")
    fresh("restore-backup", tmp_path / "with", "-y")
    eventually(lambda: fresh.shell("0", "cat /srv/db/note") == "first\n")
    fresh.wait()
    assert fresh.shell("0", "grep -c ' /srv/db ' /etc/fstab") == "1\n"
    assert fresh.shell("0", "cat /var/lib/juju/filesystems/data-1???/note") == "second\n"


def test_a_refused_restore_changes_nothing(fresh, tmp_path):
    fresh("bootstrap", "local", "local", "--add-model", "work")
    backup, cut = tmp_path / "backup", tmp_path / "cut"
    fresh("create-backup", "--filename", backup)
    cut.write_bytes(backup.read_bytes()[:-10])
    pid = fresh.controller_pid()
    assert "damaged" in fresh.refused("restore-backup", cut)
    assert "cannot write" in fresh.refused("create-backup", "--filename", tmp_path / "no/file")
    assert fresh.controller_pid() == pid

    nowhere = f"postgresql:///none?host={tmp_path}"
    to_nowhere = ("restore-backup", backup, "-y", "-c", "new", "--database", nowhere)
    assert "database failed" in fresh.refused(*to_nowhere)
    assert [folder.name for folder in fresh.data.glob("controllers/*")] == ["local"]
    assert fresh.status()["model"]["name"] == "work"


def test_a_restore_names_each_controller_that_it_would_undo_and_asks(fresh, tmp_path):
    fresh("bootstrap", "local", "live", "--add-model", "work")
    fresh("create-backup", "--filename", backup := tmp_path / "backup")
    fresh("add-model", "later")
    fresh("bootstrap", "local", "other", "--no-switch")
    pid = fresh.controller_pid("live")
    for target, fates in {
        "live": ['"live" is rolled back; it loses the models admin/later'],
        "drill": ['"live" is stopped for good', "admin/later"],
        "other": ['"live" is stopped for good', '"other" is overwritten'],
    }.items():
        done = fresh.run("restore-backup", backup, "-c", target)
        assert done.returncode == 1 and "pass --no-prompt" in done.stderr
        assert all(fate in done.stderr for fate in fates), done.stderr
    assert "aborted" in fresh.refused("restore-backup", backup, "-c", "drill", stdin="drill\n")
    assert fresh.controller_pid("live") == pid
    assert {folder.name for folder in fresh.data.glob("controllers/*")} == {"live", "other"}


def test_what_a_restore_replaces_is_kept_and_outlasts_the_controller(fresh, tmp_path):
    home = fresh.data / "controllers/local"
    fresh("bootstrap", "local", "local", "--add-model", "work")
    taken = [tmp_path / backup_name(time.time() + second) for second in range(120)]
    for file in taken:
        file.write_text("another controller's")
    fresh("create-backup", cwd=tmp_path)
    assert {file.read_text() for file in taken} == {"another controller's"}
    (backup,) = set(tmp_path.glob("juju-backup-*")) - set(taken)

    (home / "backups").write_text("in the way")
    assert "cannot first back up" in fresh.refused("restore-backup", backup, "-y")
    (home / "backups").unlink()

    kill(home)
    (home / "backups").mkdir()
    (home / "backups/.grigri-0123456789ab.part").write_text("of a restore that was killed")
    (home / "secrets.key").unlink()
    assert "put secrets.key back" in fresh.refused("status")
    assert not (home / "secrets.key").exists()
    fresh("restore-backup", backup, "-y")
    assert fresh.status()["model"]["name"] == "work"
    assert [file.suffix for file in home.glob("backups/*")] == [".gz"]

    kill(home)
    (home / "secrets.key").write_bytes(bytes(32))
    fresh("restore-backup", backup, "-y")
    assert [file.suffix for file in home.glob("backups/*")] == [".gz", ".gz"]

    kill(home)
    (home / "controller.db").write_bytes(b"damaged" * 1000)
    (home / "controller.db-wal").unlink(missing_ok=True)
    fresh("restore-backup", backup, "-y")
    kill(home)
    (home / "secrets.key").write_bytes(bytes(32))
    assert "is gone, but" in fresh.refused("kill-controller", "local", "--no-prompt")
    assert list(fresh.data.glob("backups/local/unreadable-*/controller.db"))


def test_a_database_that_outlived_its_host_is_backed_up_before_a_restore(
    fresh, tmp_path, postgresql
):
    url = postgresql.new_database()
    fresh("bootstrap", "local", "local", "--database", url)
    fresh("create-backup", "--filename", backup := tmp_path / "backup")
    fresh("add-model", "later")
    kill(fresh.data / "controllers/local")
    shutil.rmtree(fresh.data)
    assert "--no-prompt" in fresh.refused("restore-backup", backup, "--database", url)
    fresh("restore-backup", backup, "--database", url, "--no-prompt")
    (kept,) = fresh.data.glob("controllers/local/backups/*")
    assert "admin/later" in read_backup(kept).models


def test_an_upgrade_migrates_after_a_backup_and_agents_follow(fresh, tmp_path):
    home = fresh.data / "controllers/local"
    deploy(fresh, tmp_path)
    later, pid = later_release(fresh, tmp_path / "later"), hosted.pid(home)
    try:
        assert f"(store format {HEAD}) to" in later("upgrade-controller", "--dry-run")
        assert hosted.pid(home) == pid

        later("upgrade-controller")
        assert len([*fresh.data.glob("backups/local/*"), *home.glob("backups/*")]) == 2
        eventually(lambda: "restarting as the controller's" in later("debug-log", "--replay"))
        assert runs_hooks(later, "upgraded")
        assert later.shell("0", f'grep -rlF "{AGENT_MARK}" /var/lib/juju --include "*.pyz"')
        assert "no upgrades available" in later("upgrade-model")

        assert "newer than this client" in fresh.refused("upgrade-controller")
        kill(home)
        store = [home / "controller.db", home / "controller.db-wal"]
        untouched = [file.read_bytes() for file in store]
        assert f'format "{LATER_SCHEMA}"' in fresh.refused("status")
        assert [file.read_bytes() for file in store] == untouched
    finally:
        later.kill_controllers()
