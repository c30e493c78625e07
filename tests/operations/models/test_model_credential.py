"""A model changes its credential only for one that reaches its machines; and models for others."""

import pytest

from grigri.clouds.protocol import PassingFailure
from grigri.domain.cloud_definitions import Credential
from grigri.store.records.jobs import Job
from grigri.wire.access import ReadAuditLog
from grigri.wire.clouds import CheckCredential, ListCredentials, PutCredentials, RemoveCredential
from grigri.wire.machines import AddMachines
from grigri.wire.models import AddModel, SetModelCredential, ShowModel
from tests.support.accounts import add_user
from tests.support.simulated_cloud import SimulatedCloud

ONE, TWO = (Credential(name, "userpass", {"password": name}) for name in ("one", "two"))
STRANGER = Credential("stranger", "userpass", {"password": "of another account"})


@pytest.fixture(autouse=True)
def accounts(world, monkeypatch):
    """`STRANGER`'s password opens an account that has no instances."""

    def cloud(spec):
        is_stranger = spec.credential.get("password") == STRANGER.attributes["password"]
        return SimulatedCloud() if is_stranger else world.cloud

    monkeypatch.setattr(world.engine, "cloud", cloud)


def use(credential):
    return SetModelCredential("simulated", credential.name, credential)


def test_machines_move_with_their_model_and_free_the_old_credential(world):
    world.call(use(ONE))
    world.call(AddMachines())
    world.settle()
    world.call(use(TWO))
    world.call(RemoveCredential("simulated", "one"))
    with world.engine.model(world.registration.models["controller"]) as model:
        assert model.exists(Job, kind="survey", subject="simulated/one/two")
    world.settle()
    assert world.call(ShowModel()).credential == "two"
    assert world.machine("0")["juju-status"]["current"] == "started"
    assert (world.cloud.launches, len(world.cloud.running)) == (1, 1)


def test_the_audit_log_names_the_credential_and_hides_its_content(world):
    world.call(use(ONE))
    arguments = world.call(ReadAuditLog())[-1].arguments
    assert arguments == {"cloud": "simulated", "credential": "one", "offered": "one"}


def test_a_credential_of_another_account_is_refused(world):
    world.call(use(ONE))
    world.call(AddMachines())
    world.settle()
    assert "does not show it machine 0" in world.refusal(use(STRANGER))
    [check] = world.call(CheckCredential("simulated", Credential("one", "x", STRANGER.attributes)))
    assert (check.model, "machine 0" in check.fault) == ("default", True)


def test_it_waits_for_a_launch_whose_outcome_is_not_known(world):
    world.cloud.faults.append(PassingFailure("timed out"))
    world.call(AddMachines())
    world.run_jobs()
    assert "machine 0 is being launched" in world.refusal(use(ONE))


def test_it_must_be_a_known_one_for_the_models_cloud(world):
    assert "not on" in world.refusal(SetModelCredential("other", "one", ONE))
    assert 'no credential "two"' in world.refusal(SetModelCredential("simulated", "two"))


def test_empty_names_no_credential(world):
    world.call(use(ONE))
    world.call(SetModelCredential("simulated", "empty"))
    assert world.call(ShowModel()).credential == ""


def test_new_models_follow_the_controllers_model(world):
    world.call(use(ONE), model="controller")
    assert world.call(AddModel("next")).model.credential == "one"


def test_a_superuser_adds_a_model_with_its_owners_credential(world):
    bob = add_user(world, "bob")
    model = world.call(AddModel("his", offered=ONE, owner="Bob@local")).model
    assert (model.owner, model.credential_owner, list(model.users)) == ("bob", "bob", ["bob"])
    assert world.call(ListCredentials()) == []
    assert [each.models for each in world.call(ListCredentials(), caller=bob)] == [("his",)]


def test_nobody_reads_or_changes_anothers_credential(world):
    bob = add_user(world, "bob")
    world.call(PutCredentials({"simulated": (ONE,)}, owner="bob"))
    changed = {"simulated": (Credential("one", "userpass"),)}
    assert "only bob may" in world.refusal(PutCredentials(changed, True, "bob"))
    assert "only its owner" in world.refusal(ListCredentials(True, "bob"))
    for request in (
        AddModel("hers", owner="admin"),
        ListCredentials(owner="admin"),
        PutCredentials(changed, owner="admin"),
    ):
        assert "superuser" in world.refusal(request, caller=bob)
    assert 'user "eve" not found' in world.refusal(AddModel("hers", owner="eve"))
