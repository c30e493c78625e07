"""What a charm author already has: released test tools and charm libraries, through the shim."""

import subprocess
import sys

import jubilant
import pytest

from tests.support.charm_files import METADATA, write_folder
from tests.support.jubilant_juju import driving, vendor

HOOKENV_METADATA = """
name: classic
summary: A charm on charmhelpers
description: Records what hookenv tells it.
provides: {site: {interface: site}}
peers: {cluster: {interface: cluster}}
"""
HOOKENV_DISPATCH = """\
#!/usr/bin/env python3
import os, sys
sys.path.insert(0, "lib")
from charmhelpers.core import hookenv

hooks = hookenv.Hooks()

@hooks.hook("install")
def install():
    hookenv.application_version_set("1.2")

@hooks.hook("leader-elected")
def elected():
    hookenv.leader_set(chief=hookenv.local_unit())

@hooks.hook("site-relation-joined")
def joined():
    address = hookenv.ingress_address(hookenv.relation_id(), hookenv.remote_unit())
    assert address == hookenv.unit_private_ip()
    hookenv.relation_set(url=f"http://{address}:{hookenv.config('port')}")

@hooks.hook("config-changed", "leader-settings-changed")
def report():
    config = hookenv.config()
    if config.changed("port"):
        if config.previous("port"):
            hookenv.close_port(config.previous("port"))
        hookenv.open_port(config["port"])
    hookenv.status_set("active", f"led by {hookenv.leader_get('chief')}")

try:
    hooks.execute([os.environ["JUJU_DISPATCH_PATH"]])
except hookenv.UnregisteredHookError:
    pass
if hookenv.is_leader():
    report()
"""

SUBORDINATE_METADATA = """
name: sidecar
subordinate: true
requires: {site: {interface: site, scope: container}}
"""
SUBORDINATE = """
import ops


class Sidecar(ops.CharmBase):
    def __init__(self, framework):
        super().__init__(framework)
        framework.observe(self.on.collect_unit_status, self.report)

    def report(self, event):
        site = self.model.get_relation("site")
        seen = [f"{u.name} {site.data[u].get('url')}" for u in (site.units if site else ())]
        event.add_status(ops.ActiveStatus(", ".join(seen)))


ops.main(Sidecar)
"""

AUTHORS_TEST = """
import pathlib, subprocess
import jubilant


def test_deploy(juju):
    subprocess.run(["charmcraft", "pack"], check=True)
    juju.deploy(next(pathlib.Path().glob("*.charm")).resolve())
    juju.wait(jubilant.all_active, error=jubilant.any_error, delay=0.3)
    assert juju.version().tuple[:2] == (3, 6)
"""


@pytest.fixture(scope="module")
def site(juju, ops_charm, tmp_path_factory):
    """Two units of the charmhelpers charm, each with a subordinate ops charm."""
    files = {
        "metadata.yaml": HOOKENV_METADATA,
        "config.yaml": "options: {port: {type: int, default: 80}}",
        "dispatch": HOOKENV_DISPATCH,
    }
    classic = write_folder(tmp_path_factory.mktemp("classic"), files)
    vendor(classic / "lib", "charmhelpers", dependencies=False)
    vendor(classic / "lib", "pyyaml")
    juju.deploy(classic, num_units=2)
    juju.deploy(ops_charm(tmp_path_factory.mktemp("sidecar"), SUBORDINATE_METADATA, SUBORDINATE))
    juju.integrate("classic", "sidecar")
    return juju


def settled(juju):
    juju.cli("wait", "--timeout", "150s")
    return juju.status()


def leader_of(units):
    (name,) = (name for name, unit in units.items() if unit.leader)
    return name


def test_each_subordinate_hears_from_its_own_principal_alone(site):
    units = settled(site).apps["classic"].units
    assert len(units) == 2
    for name, unit in units.items():
        (sidecar,) = unit.subordinates.values()
        assert sidecar.workload_status.message == f"{name} http://{unit.public_address}:80"


def test_hookenv_sets_a_version_and_follows_config(site):
    settled(site)
    site.config("classic", {"port": 8080})
    site.cli("wait-for", "application", "classic", "--query", 'workload-version=="1.2"')
    classic = settled(site).apps["classic"]
    assert classic.version == "1.2"
    assert [unit.open_ports for unit in classic.units.values()] == [["8080/tcp"]] * 2


def test_leader_settings_reach_every_unit_and_a_new_leader_takes_over(site):
    units = settled(site).apps["classic"].units
    first = leader_of(units)
    assert {unit.workload_status.message for unit in units.values()} == {f"led by {first}"}

    site.remove_unit(first)
    site.wait(lambda status: len(status.apps["classic"].units) == 1, successes=1)
    status = settled(site)
    heir = leader_of(status.apps["classic"].units)
    assert heir != first
    assert status.apps["classic"].units[heir].workload_status.message == f"led by {heir}"
    assert leader_of(status.get_units("sidecar"))


def test_a_pytest_jubilant_suite_packs_deploys_and_cleans_up(controller, shims, tmp_path):
    files = {
        "charmcraft.yaml": METADATA,
        "hooks/start": "#!/bin/sh\nstatus-set active\n",
        "test_charm.py": AUTHORS_TEST,
    }
    folder = write_folder(tmp_path, files)
    command = [sys.executable, "-m", "pytest", "--juju-model", "authors"]
    command += ["-p", "no:asyncio", "-p", "no:pytest-operator"]  # They are for an older pytest.
    with driving(controller, shims):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert "1 passed" in done.stdout and done.returncode == 0, done.stdout
    assert "authors" not in controller("models")


def test_a_temporary_model_needs_no_controller_beforehand(fresh, shims):
    with driving(fresh, shims), jubilant.temp_model() as juju:
        assert juju.status().model.cloud == "local"
    assert "jubilant-" not in fresh("models")
