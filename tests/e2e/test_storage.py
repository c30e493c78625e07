"""An ops charm's storage, through Jubilant."""

import jubilant

from tests.support.jubilant_juju import ops_charm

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
