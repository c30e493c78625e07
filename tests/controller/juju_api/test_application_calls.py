"""The calls about applications, in cases that the recordings of the real client do not reach."""

from dataclasses import replace
from functools import partial

import pytest

from grigri.domain.bases import parse_base
from grigri.domain.charm import CharmMeta, Option, ResourceNeed, StorageNeed
from grigri.domain.errors import Invalid
from grigri.domain.storage import Directive
from grigri.wire.applications import AddUnits, Integrate, SetBase, ShowConfig
from grigri.wire.machines import AddMachines
from grigri.wire.storage import GetStorageDirectives, ListStorage, SetStorageDirectives
from tests.support.accounts import add_user
from tests.support.juju_calls import error_codes, juju_call
from tests.support.world import DB, PLAIN, SIDECAR, WEB

JAMMY, NOBLE = parse_base("ubuntu@22.04"), parse_base("ubuntu@24.04")
STORING = CharmMeta("storing", storage={"data": StorageNeed("filesystem", 1, 3)})


@pytest.fixture
def call(world):
    return partial(juju_call, world, model=world.uuid)


def test_a_new_base_is_for_new_machines_and_subordinates_follow(world):
    world.deploy(replace(PLAIN, bases=(NOBLE, JAMMY)))
    world.deploy(SIDECAR)
    world.call(Integrate("plain", "sidecar"))
    world.call(SetBase("plain", "ubuntu@22.04"))
    world.call(AddUnits("plain"))
    assert [world.machine(each)["base"]["channel"] for each in "01"] == ["24.04", "22.04"]
    assert world.base_of("sidecar") == "22.04"
    assert "it is a subordinate" in world.refusal(SetBase("sidecar", "ubuntu@24.04"))


def test_a_base_that_a_subordinate_lacks_needs_force(world):
    world.deploy(PLAIN)
    world.deploy(replace(SIDECAR, bases=(NOBLE,)))
    world.call(Integrate("plain", "sidecar"))
    assert '"sidecar"' in world.refusal(SetBase("plain", "ubuntu@22.04"))
    world.call(SetBase("plain", "ubuntu@22.04", force=True))
    assert world.base_of("plain") == "22.04"


def test_a_directive_keeps_what_a_change_leaves_out_and_is_for_new_units(world):
    world.deploy(STORING, storage={"data": "rootfs,20M"})
    world.call(SetStorageDirectives("storing", {"data": "2"}))
    assert world.call(GetStorageDirectives("storing")) == {"data": Directive("rootfs", 2, 20)}
    world.call(AddUnits("storing"))
    holders = [each.attachment.unit for each in world.call(ListStorage())]
    assert holders == ["storing/0", "storing/1", "storing/1"]


@pytest.mark.parametrize("directives", [{"data": "4"}, {"data": "nowhere"}, {"other": "1"}])
def test_a_directive_that_does_not_fit_is_refused(world, directives):
    world.deploy(STORING)
    assert "cannot change the storage" in world.refusal(SetStorageDirectives("storing", directives))


def test_a_dry_run_of_a_removal_changes_nothing_and_needs_write_access(world, call):
    world.deploy(STORING)
    add_user(world, "reader", "read")
    params = {"applications": [{"application-tag": "application-storing", "dry-run": True}]}
    before = world.dump()
    [result] = call("Application.DestroyApplication", params)["results"]
    assert result["info"] == {
        "destroyed-units": [{"tag": "unit-storing-0"}],
        "destroyed-storage": [{"tag": "storage-data-0"}],
        "detached-storage": [],
    }
    assert world.dump() == before
    [refused] = call("Application.DestroyApplication", params, user="reader")["results"]
    assert refused["error"]["code"] == "unauthorized access"


def test_a_unit_is_resolved_though_another_is_refused(world, call):
    world.failing_hooks.add(("plain/1", "install"))
    world.deploy(PLAIN, num_units=2)
    world.settle()
    entities = [{"tag": each} for each in ("unit-plain-0", "machine-0", "unit-plain-1")]
    reply = call("Application.ResolveUnitErrors", {"tags": {"entities": entities}})
    assert error_codes(reply) == ["", "not valid", None]
    world.settle()
    unit = world.status()["applications"]["plain"]["units"]["plain/1"]
    assert unit["workload-status"]["current"] != "error"


def test_a_config_is_read_though_another_tag_is_wrong(world, call):
    world.deploy(PLAIN)
    entities = [{"tag": "machine-0"}, {"tag": "application-plain"}]
    wrong, found = call("Application.GetConfig", {"entities": entities})["Results"]
    assert (wrong["error"]["code"], found["config"]["size"]["value"]) == ("not valid", 1)


def test_sequences_have_the_keys_that_the_client_reads(world, call):
    world.deploy(PLAIN, name="my-app", num_units=2)
    world.call(AddMachines("lxd:1"))
    expected = {"machine": 2, "application-my-app": 2, "machine-1/lxd": 1}
    assert call("ModelConfig.Sequences", {})["sequences"] == expected


def test_a_models_charms_and_their_endpoints_are_listed(world, call):
    world.deploy(DB)
    world.deploy(WEB)
    assert call("Charms.List", {})["charm-urls"] == ["local:db-0", "local:web-0"]
    assert call("Charms.List", {"names": ["web"]})["charm-urls"] == ["local:web-0"]
    relations = call("Application.CharmRelations", {"application": "db"})["charm-relations"]
    assert relations == ["juju-info", "ring", "sql"]


def test_a_store_charm_cannot_be_placed_on_two_architectures(world, call):
    placements = {"placements": [{"application": "plain", "charm-url": "ch:other"}]}
    world.call(AddMachines(constraints="arch=amd64"))
    world.call(AddMachines(constraints="arch=arm64"))
    world.deploy(PLAIN, to=("0",))
    assert call("Charms.CheckCharmPlacement", placements) == {"results": [{}]}
    world.call(AddUnits("plain", to=("1",)))
    [result] = call("Charms.CheckCharmPlacement", placements)["results"]
    assert "amd64 and arm64" in result["error"]["message"]


def test_annotations_report_failures_in_jujus_forms(world, call):
    world.deploy(PLAIN)
    changes = [{"entity": f"application-{x}", "annotations": {"a": "b"}} for x in ("plain", "no")]
    [failure] = call("Annotations.Set", {"annotations": changes})["results"]
    assert failure["error"]["code"] == "not found"
    entities = [{"tag": each["entity"]} for each in changes]
    found, missing = call("Annotations.Get", {"entities": entities})["results"]
    assert (found["annotations"], missing["error"]["error"]["code"]) == ({"a": "b"}, "not found")


def test_a_bundles_changes_in_the_older_form(call, world):
    world.deploy(DB, name="first", num_units=0)
    bundle = "applications: {second: {charm: 'local:db-0', num_units: 1, expose: true}}"
    changes = call("Bundle.GetChanges", {"yaml": bundle})["changes"]
    assert [(each["method"], each["args"]) for each in changes] == [
        ("addCharm", ["local:db-0", "noble", ""]),
        ("deploy", ["$addCharm-0", "noble", "second", {}, "", {}, {}, {}, 0, ""]),
        ("expose", ["$deploy-1", None]),
        ("addUnit", ["$deploy-1", None]),
    ]


def test_what_would_change_the_outcome_is_refused(world, call):
    world.deploy(replace(PLAIN, resources={"seed": ResourceNeed("file", "seed")}))
    with pytest.raises(Invalid, match="branch"):
        call("Application.Get", {"application": "plain", "branch": "trial"})
    seed = {"name": "seed", "origin": "store", "revision": 2}
    announced = {"tag": "application-plain", "url": "local:plain-0", "resources": [seed]}
    with pytest.raises(Invalid, match="has no revisions"):
        call("Resources.AddPendingResources", announced)


def test_trust_is_the_applications_even_if_its_charm_has_such_an_option(world, call):
    world.deploy(replace(PLAIN, options={"trust": Option("string", "own")}))

    def held():
        config = world.call(ShowConfig("plain"))
        return config.trust.value, config.settings["trust"].value

    call(
        "Application.SetConfigs", {"args": [{"application": "plain", "config": {"trust": "true"}}]}
    )
    assert held() == (True, "own")
    reset = {"application": "plain", "options": ["trust"]}
    call("Application.UnsetApplicationsConfig", {"args": [reset]})
    assert held() == (False, "own")
