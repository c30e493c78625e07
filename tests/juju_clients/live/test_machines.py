"""Machines, storage and spaces, through the real client."""

import pytest

RECORDING = "machines"


@pytest.fixture(scope="module", autouse=True)
def worker(session):
    session.grigri("deploy", "./tests/juju_clients/charms/worker")
    session.wait()


def test_pools_are_made_and_removed(session, juju):
    juju("create-storage-pool", "quick", "tmpfs")
    juju("update-storage-pool", "quick", "colour=blue")
    assert juju.json("storage-pools")["quick"]["attrs"] == {"colour": "blue"}
    assert juju.json("storage-pools", "--name", "quick")["quick"]["provider"] == "tmpfs"
    assert "quick" in juju("storage-pools", "--provider", "tmpfs")
    session.observe("storage-pools")
    juju("remove-storage-pool", "quick")
    assert "quick" not in juju.json("storage-pools")


def test_storage_is_added_detached_attached_and_removed(session, juju):
    def state():
        session.wait()
        return juju.json("show-storage", "data/0")["data/0"]["status"]["current"]

    juju("add-storage", "worker/0", "data=rootfs,10M")
    assert state() == "attached"
    assert "data/0" in juju("storage") and "data/0" in juju("storage", "--filesystem")
    assert "data/0" in juju("status", "--storage")
    juju("storage", "--volume")
    assert "attached" in juju.refused("remove-storage", "data/0")
    juju("detach-storage", "data/0", "--force")
    assert state() == "detached"
    juju("attach-storage", "worker/0", "data/0")
    assert state() == "attached"


def test_a_dry_run_names_what_would_go_with_a_machine(juju):
    done = juju.run("remove-machine", "0", "--dry-run")
    assert "will remove unit worker/0" in done.stdout and "storage data/0" in done.stdout
    assert "require `--force`" in done.stderr
    assert "it hosts worker/0" in juju.refused("remove-machine", "0", "--no-prompt")
    assert "not found" in juju.refused("remove-machine", "9", "--dry-run")


def test_storage_is_removed_by_force(session, juju):
    juju("remove-storage", "data/0", "--force")
    session.wait()
    assert "not found" in juju.refused("show-storage", "data/0")
    assert "add-storage" in juju.refused("import-filesystem", "rootfs", "volume-1", "data")


def test_machines_are_added_and_removed(session, juju):
    juju("add-machine", "--constraints", "mem=1G")
    juju("add-machine", "lxd:1")
    session.wait()
    shown = juju.json("show-machine", "1")["machines"]["1"]
    assert "mem=1024M" in shown["constraints"] and list(shown["containers"]) == ["1/lxd/0"]
    assert "1/lxd/0" in juju("machines")
    assert "not in an error state" in juju.run("retry-provisioning", "1").stderr
    juju("retry-provisioning", "--all")
    assert "--storage" in juju.refused("add-machine", "--disks", "rootfs,1G")
    juju("remove-machine", "1/lxd/0", stdin="y\n")
    session.wait()
    assert "retaining" in juju("remove-machine", "1", "--keep-instance", "--no-prompt")
    session.wait()
    assert list(juju.json("machines")["machines"]) == ["0"]
    assert "They agree" in session.observe("audit")


def test_subnets_move_between_spaces(session, juju):
    juju("reload-spaces")
    [cidr] = juju.json("subnets")["subnets"]
    juju("add-space", "inner")
    assert "would have no address" in juju.refused("move-to-space", "inner", cidr)
    assert "moved from alpha to inner" in juju("move-to-space", "inner", cidr, "--force")
    juju("rename-space", "inner", "core")
    assert list(juju.json("subnets", "--space", "core")["subnets"]) == [cidr]
    assert cidr in juju("spaces")
    session.grigri("bind", "worker", "core")
    shown = juju.json("show-space", "core")
    assert (shown["applications"], shown["machine-count"]) == (["worker"], 1)
    assert "used as a binding on: worker" in juju.refused("remove-space", "core")
    juju("remove-space", "core", "--force", stdin="y\n")
    assert "core" not in session.observe("spaces", "--short")
