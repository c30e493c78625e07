"""An ops charm's storage, through Jubilant, and storage that lies inside other storage."""

import jubilant

from tests.support.jubilant_juju import ops_charm
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually

METADATA = """
name: keeper
storage:
  data: {type: filesystem, location: /srv/data}
  cache: {type: filesystem, multiple: {range: 0-2}}
"""
SOURCE = """
    import ops

    class Keeper(ops.CharmBase):
        def __init__(self, framework):
            super().__init__(framework)
            framework.observe(self.on.data_storage_attached, self.write)
            framework.observe(self.on.install, self.install)

        def write(self, event):
            (event.storage.location / "note").write_text("kept")

        def install(self, _):
            [data] = self.model.storages["data"]
            self.unit.status = ops.ActiveStatus((data.location / "note").read_text())
            self.model.storages.request("cache")

    ops.main(Keeper)
"""


def test_storage_is_there_before_install_and_can_be_added_and_removed(juju, tmp_path):
    juju.deploy(ops_charm(tmp_path / "keeper", METADATA, SOURCE), storage={"cache": "tmpfs,0,8M"})
    status = juju.wait(
        lambda s: [e.status.current for e in s.storage.storage.values()] == ["attached"] * 2,
        error=jubilant.any_error,
    )
    assert status.apps["keeper"].units["keeper/0"].workload_status.message == "kept"
    kind = juju.exec("stat -f -c %T /var/lib/juju/storage/cache/1", unit="keeper/0")
    assert kind.stdout.strip() == "tmpfs"
    assert "/srv/data" in juju.cli("status", "--storage")
    juju.cli("remove-storage", "--force", "cache/1")
    juju.wait(lambda s: list(s.storage.storage) == ["data/0"], error=jubilant.any_error)


NESTED = """
name: nested
storage:
  certs: {type: filesystem, location: /srv/common/certs}
  common: {type: filesystem, location: /srv/common, multiple: {range: 0-1}}
"""


def test_storage_inside_storage_stays_in_sight_whatever_the_outer_one_does(grigri, tmp_path):
    def files():
        grigri.wait()
        return grigri.shell("nested/0", "cd /srv/common; find . -type f | sort").split()

    charm = ops_charm(tmp_path / "nested", NESTED, "import ops; ops.main(ops.CharmBase)")
    grigri("deploy", charm)
    grigri.wait()
    grigri.shell("nested/0", "touch /srv/common/certs/inner /run/before")

    grigri("add-storage", "nested/0", "common")
    assert files() == ["./certs/inner"]
    grigri.shell("nested/0", "touch /srv/common/outer")

    grigri.run("exec", "--unit", "nested/0", "--", "systemctl reboot")  # It may cut its own task.
    ask = ("exec", "--unit", "nested/0", "--", "test -e /run/before || echo back")
    eventually(lambda: grigri.run(*ask).stdout == "back\n")
    assert files() == ["./certs/inner", "./outer"]

    grigri("remove-storage", "--force", "common/1")
    assert files() == ["./certs/inner"]
    assert list(grigri.json("storage")["storage"]) == ["certs/0"]


def test_no_storage_id_is_given_again_however_often_a_backup_is_restored(fresh, tmp_path):
    charm = write_shell_charm(tmp_path / "keeper", files={"metadata.yaml": METADATA})
    fresh("bootstrap", "local", "local")
    fresh("add-model", "kept")
    fresh("create-backup", "--filename", tmp_path / "empty.tgz")
    given = set()
    for _ in range(2):
        fresh("restore-backup", tmp_path / "empty.tgz", "--no-prompt")
        fresh("deploy", charm)
        given |= fresh.json("storage")["storage"].keys()
    assert given == {"data/1000", "data/1001"}
