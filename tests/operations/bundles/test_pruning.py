"""What `deploy --prune` removes, what it keeps, and when it refuses."""

from dataclasses import replace

import pytest

from grigri.domain.bundles.bundle import MachineMap
from grigri.domain.bundles.difference import relation_differences
from grigri.domain.charm import Endpoint, Origin, StorageNeed
from grigri.store.records.applications import Application
from grigri.wire.access import DisableCommands
from grigri.wire.applications import AddUnits, Deploy, Integrate, RemoveUnits, SetConfig
from grigri.wire.bundles import DeployBundle, GetFingerprint, GivenCharm
from grigri.wire.machines import AddMachines, StartMachines, StopMachines
from grigri.wire.models import AddModel
from grigri.wire.networks import AddSpace
from grigri.wire.offers import AddOffer
from grigri.wire.rollouts import PauseRollout
from grigri.wire.storage import ListStorage
from tests.support import rollouts
from tests.support.accounts import add_user
from tests.support.bundles import CHARMS, diff, drift, exported, machines_of
from tests.support.plans import planned
from tests.support.simulated_volumes import KEEPER, SimulatedVolumes, deploy_keeper, use_storage_of
from tests.support.work import assert_linear, work_of
from tests.support.world import DB, PLAIN, SIDECAR, WEB, endpoints

ONLY_PLAIN = "applications: {plain: {charm: plain}}"


def db(entry, machines=""):
    return f"machines: {{{machines}}}\napplications: {{db: {{charm: db, {entry}}}}}"


def units_of(world, application):
    return list(world.status()["applications"][application]["units"])


def lead(world, unit):
    with world.engine.model(world.uuid, writes=True) as model:
        model.update(model.one(Application, unit.partition("/")[0]), leader=unit)


def test_the_plan_lists_all_that_goes_and_the_model_ends_as_a_new_one_would(world, ask):
    world.call(AddSpace("inner"))
    before = """
    machines: {0: }
    applications:
      db: {charm: db, num_units: 2, offers: {orders: {endpoints: [sql]}}, bindings: {sql: inner}}
      web: {charm: web, num_units: 1, expose: true, trust: true, annotations: {a: b}}
      plain: {charm: plain, num_units: 1, options: {size: 3}, constraints: mem=2G}
      old: {charm: plain, num_units: 1, to: [lxd]}
    relations: [[web, db]]
    """
    world.call(ask(before, trust=True))
    after = """
    applications:
      db: {charm: db, num_units: 1}
      web: {charm: web, num_units: 1}
      plain: {charm: plain}
    """
    request = ask(after, prune=True)
    assert set(planned(world, request).changes) == {
        "set db binding of sql: inner -> alpha",
        'set plain constraints: mem=2048M -> ""',
        "set plain size: 3 -> 1",
        "set web trust: true -> false",
        "set web annotation a: b -> (unset)",
        "unexpose web",
        "remove application old",
        "remove relation web:data db:sql",
        "remove offer orders",
        *(f"remove unit {name}" for name in ("db/1", "old/0", "plain/0")),
        *(f"remove machine {name}" for name in ("0", "3", "4", "4/lxd/0", "5")),
    }
    world.call(request)
    world.call(AddModel("fresh"))
    world.call(request, model="fresh")
    assert exported(world) == exported(world, "fresh")


def test_the_leader_is_the_last_unit_to_go(world, ask):
    world.call(ask(db("num_units: 3")))
    lead(world, "db/2")
    world.call(request := ask(db("num_units: 2"), prune=True))
    assert units_of(world, "db") == ["db/0", "db/2"]
    assert world.call(request).notes == ("No changes to apply.",)


def test_the_unit_that_goes_is_the_one_whose_machine_left_the_bundle(world, ask):
    world.call(ask(db("num_units: 3, to: [0, 1, 2]", "0: , 1: , 2: ")))
    lead(world, "db/1")
    world.call(ask(db("num_units: 2, to: [0, 2]", "0: , 2: "), prune=True))
    assert units_of(world, "db") == ["db/0", "db/2"]


def test_a_unit_that_is_only_elsewhere_stays(world, ask):
    world.call(ask(db("num_units: 1")))
    (warning,) = world.call(ask(db("num_units: 1, to: [lxd]"), prune=True)).warnings
    assert "stays on machine 0" in warning and units_of(world, "db") == ["db/0"]


def test_a_machine_with_other_constraints_is_replaced_unless_it_was_mapped(world, ask):
    world.call(ask(db("num_units: 1, to: [0]", "0: ")))
    request = ask(db("num_units: 1, to: [0]", "0: {constraints: mem=8G}"), prune=True)
    mapped = replace(request, machines=MachineMap(existing=True))
    assert "--map-machines names machine 0 for 0, but machine 0 was not" in world.refusal(mapped)
    assert world.call(request).warnings == (
        'db/0 is replaced by a new unit, as machine 0 was not made with the constraints "mem=8G"',
    )
    assert machines_of(world, "db") == ["1"] and drift(world, request) == {}


def test_a_mapped_machine_stays_as_one_application_gives_way_to_another(world, ask):
    world.deploy(PLAIN)
    text = db("num_units: 1, to: [7]", "7: ")
    world.call(ask(text, prune=True, machines=MachineMap({"7": "0"})))
    assert machines_of(world, "db") == world.machine_ids() == ["0"]


def test_a_new_machine_is_not_mistaken_for_an_existing_one_of_its_number(world, ask):
    text = db("num_units: 2, to: [1, 2]", "1: {constraints: mem=1G}, 2: {constraints: mem=2G}")
    world.call(request := ask(text, prune=True, machines=MachineMap(existing=True)))
    assert machines_of(world, "db") == ["0", "1"] and drift(world, request) == {}
    assert world.call(request).notes == ("No changes to apply.",)


def test_an_idle_machine_that_goes_with_a_unit_added_by_hand_is_made_again(world, ask):
    world.call(request := ask(db("num_units: 1, to: [0]", "0: , 1: "), prune=True))
    world.call(AddUnits("db", to=("1",)))
    world.settle()
    world.call(request)
    world.settle()
    assert world.machine_ids() == ["0", "2"] and drift(world, request) == {}


def test_an_idle_machine_is_still_recognised_once_the_only_unit_is_on_it(world, ask):
    world.call(request := ask(db("num_units: 1", "0: "), prune=True))
    world.call(AddUnits("db", to=("0",)))
    world.call(RemoveUnits(("db/0",)))
    for _ in range(2):
        assert world.call(request).notes == ("No changes to apply.",)


def test_storage_that_cannot_outlive_its_unit_goes_only_when_told(world, ask):
    world.deploy(KEEPER)
    request = ask(ONLY_PLAIN, prune=True, force=True)
    assert world.refusal(request) == (
        "cannot deploy the bundle: storage data/0 of keeper/0 cannot outlive its unit; "
        "keep the unit in the bundle, or add --destroy-storage to lose the data"
    )
    world.settle()
    request = replace(request, destroy_storage=True)
    assert "destroy storage data/0" in planned(world, request).changes
    world.call(request)
    world.settle()
    assert world.call(ListStorage()) == []


def test_a_subordinates_storage_is_not_lost_with_its_relation(world, ask):
    charms = CHARMS | {"sidecar": replace(SIDECAR, storage=KEEPER.storage)}
    text = "applications: {plain: {charm: plain, num_units: 1}, sidecar: {charm: sidecar}}\n"
    world.call(ask(text + "relations: [[plain, sidecar]]", charms))
    world.settle()
    assert "data/0 of sidecar/0" in world.refusal(ask(text, charms, prune=True))


def test_storage_that_a_dying_unit_was_to_leave_is_not_lost_with_its_machine(world, ask):
    world.deploy(KEEPER)
    world.deploy(DB, to=("0",))
    world.settle()
    world.call(RemoveUnits(("keeper/0",)))
    assert "data/0 of keeper/0" in world.refusal(ask(ONLY_PLAIN, prune=True))


def test_the_volume_of_a_unit_that_never_started_is_destroyed_when_told(world, ask, monkeypatch):
    deploy_keeper(world, monkeypatch)
    world.call(ask(ONLY_PLAIN, prune=True, destroy_storage=True))
    world.settle()
    assert world.call(ListStorage()) == []


@pytest.mark.parametrize(("destroy", "left"), [(False, [None]), (True, [])])
def test_a_volume_is_detached_unless_it_is_to_be_destroyed(world, ask, monkeypatch, destroy, left):
    volumes = deploy_keeper(world, monkeypatch)
    world.settle()
    world.call(ask(ONLY_PLAIN, prune=True, destroy_storage=destroy))
    world.settle()
    assert list(volumes.held.values()) == left and world.machine_ids() == []


def test_a_unit_with_a_volume_is_not_replaced_by_an_empty_one_unasked(world, ask, monkeypatch):
    deploy_keeper(world, monkeypatch)
    text = """
    machines: {0: {constraints: mem=8G}}
    applications: {keeper: {charm: keeper, num_units: 1, to: [0], storage: {data: 1G}}}
    """
    request = ask(text, {"keeper": KEEPER}, prune=True)
    for refused in (request, replace(request, destroy_storage=True)):
        assert "a new unit would not have this one's storage" in world.refusal(refused)
    assert "- detach storage data/0" in world.call(replace(request, force=True)).notes


def test_an_offer_with_consumers_takes_force_and_any_offer_takes_admin(world, ask):
    world.deploy(DB, num_units=0)
    world.call(AddOffer("db", ("sql",)))
    request = ask(db("num_units: 0"), prune=True)
    bob = {"caller": add_user(world, "bob", "write"), "model": "admin:default"}
    assert "needs admin access" in world.refusal(request, **bob)
    world.call(AddModel("front"))
    world.call(Deploy(world.upload(WEB)), model="front")
    world.call(Integrate("web", "default.db"), model="front")
    world.settle()
    for refused in (request, ask(ONLY_PLAIN, prune=True)):
        assert 'offer "db": it is used by 1 consumer' in world.refusal(refused)
    world.call(replace(request, force=True))
    world.settle()
    assert world.hook_names("web/0")[-1] == "data-relation-broken"


def test_a_name_that_is_taken_until_a_removal_ends_is_refused_with_the_cure(world, ask):
    world.call(AddModel("back"))
    world.call(Deploy(world.upload(DB), num_units=0), model="back")
    world.call(AddOffer("db", ("sql",)), model="back")
    world.deploy(DB)
    world.settle()
    request = ask("saas: {db: {url: back.db}}\n" + ONLY_PLAIN, prune=True)
    assert "run 'grigri remove-application db' first" in world.refusal(request)


def test_a_relation_replaces_another_under_a_limit_of_one_and_waits_for_its_end(world, ask):
    single = replace(WEB, endpoints=endpoints(Endpoint("data", "requirer", "sql", limit=1)))
    text = """
    applications: {web: {charm: web, num_units: 1}, old: {charm: db}, new: {charm: db}}
    relations: [[web, %s]]
    """
    world.call(ask(text % "old", CHARMS | {"web": single}))
    world.settle()
    world.hooks.clear()
    world.call(ask(text % "new", CHARMS | {"web": single}, prune=True))
    world.settle()
    assert [(each.kind, each.remote_application) for each in world.hooks["web/0"]][:2] == [
        ("relation-broken", "old"),
        ("relation-created", "new"),
    ]


def test_disabled_removals_stop_only_a_prune_that_removes(world, ask):
    world.call(ask(db("num_units: 1")))
    world.call(DisableCommands("remove-object", "frozen"))
    world.call(ask(db("num_units: 2"), prune=True))
    assert 'disabled for model "admin/default": "frozen"' in world.refusal(
        ask(db("num_units: 1"), prune=True)
    )


def test_a_plan_is_refused_after_a_change_by_a_user_but_not_after_hooks(world, ask):
    world.deploy(PLAIN)
    world.settle()
    for change in (SetConfig("plain", {"size": 2}), AddMachines(), AddUnits("plain")):
        request = ask(ONLY_PLAIN, prune=True, fingerprint=world.call(GetFingerprint()))
        world.call(change)
        assert "the model has changed since the plan was made" in world.refusal(request)
    request = replace(request, fingerprint=world.call(GetFingerprint()))
    world.settle()
    assert "- remove unit plain/1" in world.call(request).notes


def test_a_charm_can_be_refreshed_while_an_earlier_prune_is_ending(world, ask):
    world.call(ask(db("num_units: 1")))
    world.settle()
    world.call(ask(db("num_units: 0"), prune=True))
    edited = ask(db("num_units: 1"), {"db": replace(DB, summary="edited")}, prune=True)
    assert "- refresh db to local:db-1" in world.call(edited).notes


def test_a_bundle_that_went_back_takes_its_charm_back(world, read):
    world.deploy(DB, origin=Origin("db", 38, "14/edge", "amd64"))
    older = GivenCharm(
        world.upload(replace(DB, summary="old")), Origin("db", 37, "14/edge", "amd64")
    )
    request = DeployBundle(read(db("num_units: 1")), {"db": older}, prune=True)
    assert "- refresh db to ch:amd64/db-37" in world.call(request).notes


def test_the_comparison_sees_an_edited_charm_and_storage_but_not_their_spelling(world, ask):
    charms = {"db": replace(DB, storage={"data": StorageNeed("filesystem")})}
    world.call(first := ask(db("storage: {data: 'tmpfs,2G'}"), charms))
    respelled = ask(db("storage: {data: '2048M,1,tmpfs'}"), charms)
    assert drift(world, respelled) == {}
    assert world.call(respelled).notes == ("No changes to apply.",)
    request = ask(db(""), {"db": replace(charms["db"], summary="edited")}, prune=True)
    old, new = (f"local:db@sha256:{each.charms['db'].digest}" for each in (first, request))
    assert drift(world, request)["applications"]["db"] == {
        "charm": {"bundle": new, "model": old},
        "storage": {"data": {"bundle": None, "model": "tmpfs,2G"}},
    }
    world.call(request)
    assert drift(world, request) == {}


def test_a_relation_without_endpoints_means_the_one_that_deploy_would_make(world, ask):
    both = replace(SIDECAR, endpoints=SIDECAR.endpoints | WEB.endpoints)
    text = "applications: {db: {charm: db}, sidecar: {charm: sidecar}}\nrelations: [[sidecar, db]]"
    world.call(request := ask(text, CHARMS | {"sidecar": both}, prune=True))
    world.call(Integrate("sidecar:host", "db"))
    extra = [["db:juju-info", "sidecar:host"]]
    assert diff(world, request.bundle) == {"relations": {"model-additions": extra}}
    assert world.call(request).notes[0] == "- remove relation sidecar:host db:juju-info"


def test_a_charm_whose_name_in_the_store_is_another_is_no_difference(world, read):
    bundle = read("applications: {db: {charm: acme-db}}")
    given = GivenCharm(world.upload(DB), Origin("acme-db", 3, "stable", "amd64"))
    world.call(request := DeployBundle(bundle, {"db": given}, prune=True))
    assert drift(world, request) == {}
    assert world.call(request).notes == ("No changes to apply.",)


def test_a_rollout_carries_on_when_a_prune_removes_the_unit_whose_turn_it_is(world, ask):
    rollouts.deploy(world)
    rollouts.roll(world)
    text = "applications: {plain: {charm: plain, num_units: 1}}"
    world.call(request := ask(text, {"plain": rollouts.NEXT}, prune=True))
    assert rollouts.finish(world).state == "completed"
    assert units_of(world, "plain") == ["plain/0"] and drift(world, request) == {}
    assert rollouts.upgrades(world, 0) == 1


def test_a_paused_rollout_is_a_difference_that_a_prune_does_not_pass_over(world, ask):
    rollouts.deploy(world)
    rollouts.roll(world)
    world.call(PauseRollout("plain"))
    text = "applications: {plain: {charm: plain, num_units: 3}}"
    request = ask(text, {"plain": rollouts.NEXT}, prune=True)
    paused = {"rollout": {"bundle": None, "model": "paused"}}
    assert drift(world, request) == {"applications": {"plain": paused}}
    assert "'grigri refresh plain --resume'" in world.refusal(request)
    assert world.call(replace(request, prune=False)).warnings == (
        'the rollout of "plain" is paused, so its units may not run the bundle\'s charm',
    )


def test_a_stopped_machine_stays_stopped_and_its_unit_goes_only_once_it_runs(world, ask):
    world.call(ask(db("num_units: 2")))
    world.settle()
    world.call(StopMachines(("1",)))
    world.settle()
    assert world.call(ask(db("num_units: 2"), prune=True)).notes == ("No changes to apply.",)
    request = ask(db("num_units: 1"), prune=True)
    assert "run 'grigri start-machine 1' first" in world.refusal(request)
    world.call(StartMachines(("1",)))
    world.settle()
    world.call(request)
    world.settle()
    assert world.machine_ids() == ["0"]


def test_a_volume_of_the_pool_local_outlives_the_prune_and_serves_again(world, ask, monkeypatch):
    use_storage_of("local", monkeypatch)
    volumes = SimulatedVolumes()
    world.cloud.volumes = lambda: volumes
    text = "applications: {keeper: {charm: keeper, num_units: %d, storage: {data: local}}}"
    for count in (1, 0):
        world.call(request := ask(text % count, {"keeper": KEEPER}, prune=True))
        world.settle()
        assert drift(world, request) == {}
    assert list(volumes.held.values()) == [None] and world.machine_ids() == []
    world.call(AddUnits("keeper", attach_storage=("data/0",)))
    world.settle()
    assert list(volumes.held.values()) == ["i-2"]


def test_the_work_of_comparing_relations_grows_with_their_number():
    def work(count):
        ours = [(f"web{n}", f"new{n}") for n in range(count)]
        theirs = [(f"web{n}:data", f"old{n}:sql") for n in range(count)]
        return work_of(lambda: relation_differences(ours, theirs))

    assert_linear(work(10), work(100))
