from dataclasses import replace

import pytest

from grigri.domain.cloud_definitions import CloudDefinition, Credential, Region
from grigri.store.records.controller import CloudBinding
from grigri.wire.clouds import (
    AddCloud,
    ListClouds,
    ListCredentials,
    PutCredentials,
    RemoveCloud,
    RemoveCredential,
    UpdateCloud,
)
from grigri.wire.machines import AddMachines
from grigri.wire.models import AddModel, DestroyModel, GetModelConfig

RACK = CloudDefinition(
    "rack",
    "simulated",
    (Region("north"), Region("south", {"endpoint": "south.invalid"})),
    auth_types=("userpass",),
    endpoints={"endpoint": "rack.invalid"},
    region_config={"south": {"update-status-hook-interval": "7m"}},
)


def login(name, password="first"):
    return Credential(name, "userpass", {"username": name, "password": password})


def specs(world):
    with world.engine.controller() as scope:
        return {
            site.name: site.spec for site in scope.find(CloudBinding) if site.spec.name == "rack"
        }


@pytest.fixture
def rack(world):
    world.call(AddCloud(RACK, login("me")))
    return world


def test_models_in_one_region_under_one_credential_share_a_binding(rack):
    rack.call(AddModel("a", "rack"))
    rack.call(AddModel("b", "rack/NORTH", credential="me"))
    rack.call(AddModel("c", "rack/south", offered=login("you")))
    endpoints = {name: spec.endpoint for name, spec in specs(rack).items()}
    assert endpoints == {"rack/north/me": "rack.invalid", "rack/south/you": "south.invalid"}
    assert [held.models for held in rack.call(ListCredentials())] == [("a", "b"), ("c",)]
    assert rack.call(GetModelConfig(), model="c")["update-status-hook-interval"].value == "7m"
    assert "2 credentials" in rack.refusal(AddModel("d", "rack"))


def test_an_update_reaches_every_binding_made_from_it(rack):
    rack.call(AddModel("a", "rack/north"))
    rack.call(AddModel("b", "rack/south"))
    rack.call(PutCredentials({"rack": (login("me", "second"),)}, replace=True))
    rack.call(UpdateCloud(replace(RACK, endpoints={"endpoint": "moved.invalid"})))
    assert {spec.credential["password"] for spec in specs(rack).values()} == {"second"}
    assert specs(rack)["rack/north/me"].endpoint == "moved.invalid"


def test_what_a_model_depends_on_stays_until_the_model_has_gone(rack):
    rack.call(AddModel("a", "rack/south"))
    rack.call(AddMachines(), model="a")
    rack.settle()
    shrunk = UpdateCloud(replace(RACK, regions=RACK.regions[:1]))
    for request in (RemoveCloud("rack"), RemoveCredential("rack", "me"), shrunk):
        assert "is used by the models a" in rack.refusal(request)
    rack.call(DestroyModel(), model="a")
    rack.settle()
    rack.call(RemoveCloud("rack"))
    assert [cloud.name for cloud in rack.call(ListClouds())] == ["simulated"]
    assert (specs(rack), rack.call(ListCredentials())) == ({}, [])


def test_a_refusal_names_its_cause_and_changes_nothing(rack):
    for request, cause in [
        (AddCloud(RACK), "already exists"),
        (AddCloud(replace(RACK, name="a/b")), "invalid cloud name"),
        (UpdateCloud(replace(RACK, type="lxd")), "cannot change"),
        (PutCredentials({"rack": (login("new"), login("me"))}), "already exists"),
        (PutCredentials({"rack": (Credential("key", "oauth1"),)}), "use userpass"),
        (AddModel("a", "rack/west"), 'no region "west"'),
        (AddModel("a", "nowhere"), 'no cloud "nowhere"'),
        (AddModel("a", "rack", credential="you"), 'no credential "you"'),
        (AddModel("a", "rack", {"mode": 3}, offered=login("you")), "mode"),
    ]:
        assert cause in rack.refusal(request)


def test_secrets_leave_the_controller_only_when_asked_for(rack):
    assert rack.call(ListCredentials())[0].credential.attributes == {"username": "me"}
    assert rack.call(ListCredentials(show_secrets=True))[0].credential == login("me")
