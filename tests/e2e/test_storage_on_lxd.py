"""A volume's whole life on a real LXD server."""

from tests.support.charm_files import METADATA
from tests.support.lxd import lxd_server
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually

STORAGE = "storage: {data: {type: filesystem, location: /srv/data}}"
SCRIPT = """
case $hook in
data-storage-*) echo "$JUJU_UNIT_NAME ${hook##*-}" >> "$(storage-get location)/note" ;;
esac
"""


def test_a_volume_carries_its_files_to_a_new_unit_and_ends_with_its_model(tmp_path, cache):
    charm = write_shell_charm(tmp_path / "demo", SCRIPT, {"metadata.yaml": METADATA + STORAGE})
    with lxd_server() as lxd:
        grigri = lxd.grigri(tmp_path / "data", cache)
        grigri("bootstrap", "lxd", "on-lxd", "--here")
        grigri("add-model", "kept")
        grigri("deploy", charm, "--storage", "data=lxd,16M")
        grigri("deploy", write_shell_charm(tmp_path / "plain"), "neighbour")
        grigri.wait()
        assert len(lxd.query("/1.0/storage-pools/default/volumes/custom")) == 1

        grigri("remove-unit", "demo/0", "--no-prompt")
        grigri.wait()
        grigri("add-unit", "demo", "--to", "1", "--attach-storage", "data/0")
        grigri.wait()
        note = grigri.shell("demo/1", "cat /srv/data/note")
        assert note == "demo/0 attached\ndemo/0 detaching\ndemo/1 attached\n"

        grigri("remove-unit", "demo/1", "--force", "--no-wait", "--no-prompt")
        grigri.wait()
        eventually(lambda: grigri.shell("neighbour/0", "ls /srv") == "")
        grigri("add-unit", "demo", "--to", "1", "--attach-storage", "data/0")
        grigri.wait()
        assert grigri.shell("demo/2", "cat /srv/data/note") == f"{note}demo/2 attached\n"

        assert "--destroy-storage" in grigri.refused("destroy-model", "kept", "--no-prompt")
        grigri("destroy-model", "kept", "--no-prompt", "--destroy-storage")
        assert lxd.query("/1.0/storage-pools/default/volumes") == []
