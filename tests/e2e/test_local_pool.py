"""The pool `local` for a user who is not root."""

import os

import pytest

from tests.support.charm_files import METADATA
from tests.support.ordinary_user import ordinary_user
from tests.support.sandboxes import require_sandboxes
from tests.support.services import require
from tests.support.shell_charms import write_shell_charm

STORAGE = "storage: {data: {type: filesystem, location: /srv/data, multiple: {range: 0-1}}}"


@pytest.mark.parametrize(("subordinate_ids", "owner"), [(True, "4321:1234"), (False, "0:0")])
def test_an_ordinary_users_volume_moves_and_ends_as_told(subordinate_ids, owner):
    require_sandboxes()
    require(os.geteuid() == 0, "root, to stand in for another user")
    with ordinary_user(subordinate_ids=subordinate_ids) as grigri:
        folder = grigri.data.with_name("demo")
        charm = write_shell_charm(folder, files={"metadata.yaml": METADATA + STORAGE})
        try:
            grigri("bootstrap", "local", "local")
            grigri("add-model", "kept")
            grigri("deploy", charm, "-n", "2")
            grigri("add-storage", "demo/0", "data=local")
            grigri.wait()
            write = (
                f"cd /srv/data; echo kept > note; chown {owner} . note; chmod 700 .; chmod 40 note"
            )
            grigri.shell("demo/0", write)

            def check(unit):
                grigri.wait()
                seen = grigri.shell(unit, "cd /srv/data; stat -c '%a %u:%g' . note; cat note")
                assert seen == f"700 {owner}\n40 {owner}\nkept\n"

            grigri("detach-storage", "data/0")
            grigri.wait()
            grigri("attach-storage", "demo/1", "data/0")
            check("demo/1")
            grigri("remove-machine", "1", "--force", "--no-wait", "--no-prompt")
            grigri.wait()
            grigri("deploy", charm, "heir", "--to", "lxd:0", "--attach-storage", "data/0")
            check("heir/0")

            fate = "--destroy-storage" if subordinate_ids else "--release-storage"
            grigri("destroy-model", "kept", "--no-prompt", fate)
            assert list(grigri.data.glob("controllers/local/cloud/volumes/*")) == []
        finally:
            grigri.kill_controllers()
        kept = grigri.data.glob("released-storage/*/content/note")
        assert [each.read_text() for each in kept] == ([] if subordinate_ids else ["kept\n"])
