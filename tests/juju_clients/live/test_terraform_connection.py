"""Each way in the manual to point the Terraform provider at a controller."""

import os

import pytest

from tests.juju_clients.terraform.workspace import Workspace, connection, environment


def by_shim(session):
    grigri, shims = session.site.grigri, session.folder / "shims"
    grigri("juju-shim", shims)
    return {}, {"PATH": f"{shims}:{os.environ['PATH']}", "GRIGRI_DATA": grigri.data}


def by_variables(session):
    return {}, environment(session.site)


def by_block(session):
    return connection(session.site), {}


@pytest.mark.parametrize("provider", ["TEST_PROVIDER_1", "TEST_PROVIDER_2"])
@pytest.mark.parametrize("way", [by_shim, by_variables, by_block])
def test_the_provider_finds_the_controller(session, provider, way):
    block, variables = way(session)
    terraform = Workspace(session, f"{way.__name__}-{provider}", provider, **variables)
    model = {"juju_model": {"it": {"name": "default", "owner": "admin"}}}
    terraform.write("main.tf", {"provider": {"juju": block}, "data": model})
    terraform.apply()
    uuid = session.site.identifiers()["models"]["admin/default"]
    assert terraform.state()["data.juju_model.it"]["uuid"] == uuid
