"""The real client deploys an application onto storage that another has left."""

import pytest

from tests.support.shell_charms import write_shell_charm

BLOG = "./tests/juju_clients/charms/blog"


@pytest.fixture
def holder(session, juju):
    def holder(storage="posts/0"):
        session.wait()
        shown = juju.json("show-storage", storage)[storage]
        return list(shown.get("attachments", {}).get("units", {}))

    return holder


def test_deploy_attaches_detached_storage(session, juju, holder):
    (theme := session.folder / "theme.txt").write_text("dark")
    juju("deploy", BLOG, "--storage", "posts=rootfs,10M", f"--resource=theme={theme}")
    assert holder() == ["blog/0"]
    again = ("deploy", BLOG, "heir", "--to", "0", "--attach-storage", "posts/0")
    assert "is attached to blog/0" in juju.refused(*again)
    juju("detach-storage", "posts/0")
    assert holder() == []
    juju(*again)
    assert holder() == ["heir/0"]
    assert list(juju.json("storage")["storage"]) == ["posts/0"]


def test_so_does_a_deploy_from_the_store(session, juju, holder):
    metadata = "name: demo\nsummary: s\ndescription: d\n"
    metadata += "storage: {pages: {type: filesystem, multiple: {range: 0-1}}}\n"
    charm = write_shell_charm(session.folder / "demo", files={"metadata.yaml": metadata})
    session.grigri("deploy", charm, "--to", "0", "--storage", "pages=rootfs,10M")
    assert holder("pages/1") == ["demo/0"]
    juju("detach-storage", "pages/1")
    assert holder("pages/1") == []
    juju("deploy", "ch:blog", "stored", "--to", "0", "--attach-storage", "pages/1")
    assert holder("pages/1") == ["stored/0"]
