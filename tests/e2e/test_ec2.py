"""The real command line on EC2's stand-in, whose instances are booted by cloud-init in LXD."""

import pytest

from tests.support.charm_files import METADATA, zipped
from tests.support.ec2 import ZONES, ec2_stand_in
from tests.support.ec2.access import CREDENTIAL
from tests.support.guests import Guests
from tests.support.lxd_fixtures import lxd_on_its_network  # noqa: F401
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def ec2(lxd):
    with ec2_stand_in(Guests(lxd)) as stand_in:
        yield stand_in


@pytest.fixture(scope="module")
def grigri(lxd, ec2, tmp_path_factory, cache):
    folder = tmp_path_factory.mktemp("ec2")
    command = lxd.grigri(folder / "data", cache)
    ec2.introduce(command, folder)
    command("bootstrap", "standin", "on-ec2", "--here")
    yield command
    log = (command.data / "controllers/on-ec2/controller.log").read_text()
    command.kill_controllers()
    assert "Traceback" not in log and CREDENTIAL["secret-key"] not in log, log


def test_a_charm_goes_active_is_exposed_and_leaves_nothing(lxd, ec2, grigri, tmp_path):
    grigri("add-model", "story")
    charm = write_shell_charm(tmp_path / "demo", "open-port 80/tcp; status-set active")
    grigri("deploy", charm, "--base", "debian@12", "--to", f"zone={ZONES[1]}")
    grigri.wait()
    assert grigri.unit("demo/0")["workload-status"]["current"] == "active"
    machine = grigri.status()["machines"]["0"]
    assert f"availability-zone={ZONES[1]}" in machine["hardware"]

    def open_to_all():
        rules = ec2.ingress(machine["instance-id"])
        return {port for _, port, source in rules if source == "0.0.0.0/0"}

    assert open_to_all() == {22}
    grigri("expose", "demo")
    eventually(lambda: open_to_all() == {22, 80})
    grigri("unexpose", "demo")
    eventually(lambda: open_to_all() == {22})

    grigri("destroy-model", "story", "--no-prompt")
    eventually(lambda: ec2.leftovers() == [])
    assert lxd.names() == []


def test_ebs_has_jujus_pools_and_refuses_attributes_that_cannot_work(grigri):
    grigri("add-model", "pools")
    pools = grigri.json("storage-pools")
    assert pools["ebs-ssd"] == {"provider": "ebs", "attrs": {"volume-type": "ssd"}}
    assert "needs iops" in grigri.refused("create-storage-pool", "fast", "ebs", "volume-type=io2")
    grigri("create-storage-pool", "fast", "ebs", "volume-type=io2", "iops=3000")
    assert "built in" in grigri.refused("remove-storage-pool", "ebs-ssd")


def test_the_arch_constraint_chooses_the_stores_revision(grigri, tmp_path):
    for revision, arch in ((10, "amd64"), (11, "arm64"), (12, "s390x")):
        manifest = f"bases: [{{name: ubuntu, channel: '24.04', architectures: [{arch}]}}]"
        files = {"metadata.yaml": METADATA, "manifest.yaml": manifest, "dispatch": "#!/bin/sh\n"}
        (tmp_path / f"demo_r{revision}.charm").write_bytes(zipped(files).getvalue())
    grigri("add-model", "arm", "--config", f"charmhub-url={tmp_path}")

    def planned(*flags):
        return grigri("deploy", "demo", "--dry-run", *flags)

    assert "amd64/demo-10" in planned()
    assert "arm64/demo-11" in planned("--constraints", "arch=arm64")
    grigri("set-model-constraints", "arch=arm64")
    assert "arm64/demo-11" in planned()
    assert "amd64/demo-10" in planned("--constraints", "arch=amd64")
    assert "packed for amd64, not arm64" in grigri.refused("deploy", tmp_path / "demo_r10.charm")
