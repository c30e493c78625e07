"""The Terraform provider's machines of a chosen base, and on a host that exists."""

import os

import pytest

from tests.juju_clients.terraform.workspace import Workspace, environment
from tests.support.local_machines import HOST_BASE
from tests.support.ssh_host import TRACES, ssh_host
from tests.support.waiting import eventually

pytestmark = pytest.mark.parametrize("provider", ["TEST_PROVIDER_1", "TEST_PROVIDER_2"])


def applied(session, terraform, **arguments):
    """Add a machine, and return grigri's status of it."""
    model = session.site.identifiers()["models"]["admin/default"]
    machine = {"model_uuid": model, "wait_for_hostname": True, **arguments}
    terraform.write("machine.tf", {"resource": {"juju_machine": {"it": machine}}})
    terraform.apply()
    assert terraform.plan() == {}
    number = terraform.state()["juju_machine.it"]["machine_id"]
    return session.site.grigri.json("status")["machines"][number]


def test_a_machine_keeps_its_base_where_the_hosts_system_runs_instead(session, provider):
    terraform = Workspace(session, f"base-{provider}", provider, **environment(session.site))
    base = applied(session, terraform, base="ubuntu@22.04")["base"]
    assert f"{base['name']}@{base['channel']}" == str(HOST_BASE)
    terraform.apply("-destroy")


def test_a_host_becomes_a_machine_and_cleans_itself_once_destroyed(session, provider):
    name = f"ssh-{provider}"
    with session.site.network.entered(), ssh_host(session.folder / f"{name}-host") as host:
        path = f"{host.folder / 'bin'}{os.pathsep}{os.defpath}"
        terraform = Workspace(session, name, provider, PATH=path, **environment(session.site))
        key = host.folder / "id"
        files = {"private_key_file": str(key), "public_key_file": f"{key}.pub"}
        machine = applied(session, terraform, ssh_address=host.destination, **files)
        assert machine["instance-id"] == f"manual:{host.address}"
        terraform.apply("-destroy")
        eventually(lambda: host.shell(TRACES) == "")
