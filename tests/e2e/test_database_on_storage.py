"""Debian's PostgreSQL, with its data on storage, keeps every committed row."""

import os
import re
import signal
import subprocess
import tarfile
from pathlib import Path
from types import SimpleNamespace

from grigri.client import hosted
from tests.support import local_machines
from tests.support.charm_files import METADATA
from tests.support.lxd import lxd_server
from tests.support.services import require
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually

BIN = Path("/usr/lib/postgresql/15/bin")
STORAGE = "storage: {data: {type: filesystem, location: /srv/db}}"
SCRIPT = f"""
case $hook in
install)
    id db || useradd --system db
    chown -R db /srv/db
    [ -d /srv/db/main ] || runuser -u db -- {BIN}/initdb --no-locale --no-sync /srv/db/main
    cat > /etc/systemd/system/db.service <<END
[Service]
User=db
ExecStart={BIN}/postgres -D /srv/db/main -k /tmp -h ''
KillSignal=SIGINT
[Install]
WantedBy=multi-user.target
END
    systemctl enable --now db ;;
data-storage-detaching) systemctl disable --now db ;;
esac
"""
PSQL = f"cd /; runuser -u db -- {BIN}/psql -h /tmp -qAt postgres -c"


def write_programs(path):
    """The host's PostgreSQL, as machines have no route to a mirror."""
    files = [BIN / name for name in ("initdb", "postgres", "psql")]
    files += [BIN.with_name("lib") / name for name in ("plpgsql.so", "dict_snowball.so")]
    linked = subprocess.run(["ldd", *files], capture_output=True, text=True, check=True).stdout
    with tarfile.open(path, "w", dereference=True) as archive:
        for file in {*files, *map(Path, re.findall(r"=> (/\S+)", linked))}:
            archive.add(file, file.parent.resolve() / file.name)
        archive.add("/usr/share/postgresql/15")
        archive.add("/usr/share/zoneinfo/UTC")
    return path


class Database:
    """On a machine that it reaches with no controller, which is 0 at first."""

    def __init__(self, grigri, controller):
        self._grigri, self._home = grigri, grigri.data / "controllers" / controller
        self._rows = 0
        self.follow_to("0")

    def follow_to(self, machine):
        self._grigri.shell(machine, local_machines.SHELL_SERVICE)
        addresses = self._grigri.status()["machines"][machine]["ip-addresses"]
        self._machine = SimpleNamespace(addresses=addresses)

    def shell(self, script):
        try:
            return local_machines.shell(self._machine, script)
        except ConnectionError:  # It is rebooting.
            return ""

    def check_and_add_rows(self):
        eventually(lambda: self.shell(f"{PSQL} 'select 1'") == "1")
        if not self._rows:
            self.shell(f"{PSQL} 'create table rows (n int)'")
        assert self.shell(f"{PSQL} 'select count(*) from rows'") == f"{self._rows}"
        assert self.shell(f"{PSQL} 'insert into rows select generate_series(1, 100)'") == ""
        self._rows += 100

    def reboot_with_no_controller(self):
        os.kill(hosted.pid(self._home), signal.SIGKILL)
        eventually(lambda: hosted.pid(self._home) is None)
        self.shell("touch /run/before; systemctl reboot")
        eventually(lambda: self.shell("test -e /run/before || echo back") == "back")
        self.check_and_add_rows()
        assert hosted.pid(self._home) is None


def deploy_reboot_restore_and_remove(grigri, controller, folder, *flags):
    """Nothing waits for `db` at the end, as the restore puts off its election for a minute."""
    charm = write_shell_charm(folder / "db", SCRIPT, {"metadata.yaml": METADATA + STORAGE})
    grigri("deploy", write_shell_charm(folder / "plain"), "neighbour", "--to", "0")
    grigri("create-backup", "--filename", folder / "without.tgz")
    grigri("deploy", charm, "db", "--to", "0", *flags)
    grigri.wait()
    database = Database(grigri, controller)
    database.check_and_add_rows()
    grigri("create-backup", "--filename", folder / "with.tgz")

    def restore(name):
        grigri("restore-backup", folder / name, "--no-prompt")
        grigri.shell("neighbour/0", "true")  # The agent has seen the restored model.
        database.check_and_add_rows()

    database.reboot_with_no_controller()
    restore("without.tgz")
    assert grigri.json("storage") == {}
    assert database.shell("ls /var/lib/juju/forgotten-units").startswith("unit-db-0-")
    database.reboot_with_no_controller()
    restore("with.tgz")
    assert grigri.shell("db/0", "storage-get -s data/0 location") == "/srv/db\n"

    grigri("remove-unit", "db/0", "--no-prompt")
    eventually(lambda: not grigri.status()["applications"]["db"].get("units"))
    assert database.shell("ls /srv") == ""
    return database


def test_on_the_local_cloud_it_moves_to_the_pool_local_and_outlives_its_machine(fresh, tmp_path):
    require(BIN.exists(), "the package postgresql-15")
    fresh("bootstrap", "local", "local")
    fresh("add-model", "kept")
    fresh("add-machine")
    database = deploy_reboot_restore_and_remove(fresh, "local", tmp_path)
    assert database.shell("cp -a /var/lib/juju/filesystems/data-0 /srv/db") == ""
    fresh("deploy", tmp_path / "db", "heir", "--to", "0", "--storage", "data=local,1G")
    fresh.wait("heir")
    database.check_and_add_rows()
    database.reboot_with_no_controller()

    [storage] = fresh.json("storage")["storage"]
    fresh("remove-machine", "0", "--force", "--no-wait", "--no-prompt")
    eventually(lambda: not fresh.status()["machines"])
    fresh("add-unit", "heir", "--attach-storage", storage)
    fresh.wait("heir")
    database.follow_to(fresh.unit("heir/1")["machine"])
    database.check_and_add_rows()


def test_on_lxd(tmp_path, cache):
    require(BIN.exists(), "the package postgresql-15")
    with lxd_server() as lxd, lxd.network():
        grigri = lxd.grigri(tmp_path / "data", cache)
        grigri("bootstrap", "lxd", "on-lxd", "--here")
        grigri("add-model", "kept")
        grigri("add-machine")
        grigri.wait()
        [name] = lxd.names()
        lxd.lxc("file", "push", write_programs(tmp_path / "db.tar"), f"{name}/var/tmp/")
        lxd.shell(name, "tar -C / --skip-old-files --no-same-owner -xf /var/tmp/db.tar")
        flags = "--storage", "data=200M"
        database = deploy_reboot_restore_and_remove(grigri, "on-lxd", tmp_path, *flags)
        grigri("deploy", tmp_path / "db", "heir", "--to", "0", "--attach-storage", "data/0")
        grigri.wait("heir")
        database.check_and_add_rows()

        grigri("restore-backup", tmp_path / "without.tgz", "--no-prompt")
        destroy = "destroy-controller", "on-lxd", "--destroy-all-models", "--no-prompt"
        assert "volumes that were added after" in grigri.refused(*destroy, "--release-storage")
