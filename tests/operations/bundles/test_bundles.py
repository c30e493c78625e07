import random
from dataclasses import replace

import pytest

from grigri.controller.juju_api.formats.bundle_changes import check_can_follow
from grigri.domain.bundles.bundle import MachineMap
from grigri.domain.charm import Origin, ResourceNeed, StorageNeed
from grigri.domain.errors import Unsupported
from grigri.store.records.offers import Offer
from grigri.wire.applications import RemoveUnits, SetConfig
from grigri.wire.bundles import DeployBundle, DiffBundle, ExportBundle, GivenCharm
from grigri.wire.documents import GetConfig
from grigri.wire.machines import AddMachines, RemoveMachines
from grigri.wire.models import AddModel
from grigri.wire.networks import AddSpace
from grigri.wire.resources import GivenResource
from grigri.wire.status import Status
from grigri.wire.users import AddUser
from tests.support.accounts import add_user
from tests.support.bundles import CHARMS, diff, exported, machines_of
from tests.support.plans import planned
from tests.support.world import DB, PLAIN, WEB

SHOP = """
machines: {0: {constraints: mem=2G}, 1: , 7: }
applications:
  web: {charm: web, num_units: 3, to: [1, "lxd:db"], expose: true, annotations: {x: 1}}
  db: {charm: db, num_units: 2, to: ["lxd:0", new], constraints: cores=2}
  plain: {charm: plain, num_units: 1, to: [db/0], options: {size: 3, note: "1e3"}}
  idle: {charm: plain, num_units: 0}
  sidecar: {charm: sidecar}
relations: [[web, db], [sidecar, web]]
---
applications:
  db:
    offers: {orders: {endpoints: [sql]}}
    exposed-endpoints: {sql: {expose-to-cidrs: [10.0.0.0/8]}}
"""


def test_containers_go_on_new_machines_on_the_bundles_and_beside_units(world, ask):
    text = """
    machines: {"0": }
    applications:
      db: {charm: db, num_units: 1}
      web: {charm: web, num_units: 4, to: [lxd, "lxd:0", "lxd:new", "lxd:db/0"]}
    """
    world.call(ask(text))
    assert machines_of(world, "db") == ["1"]
    assert machines_of(world, "web") == ["2/lxd/0", "0/lxd/0", "3/lxd/0", "1/lxd/0"]


def test_a_last_relation_with_no_such_endpoint_is_named_and_nothing_changes(world, ask):
    error = world.refusal(ask(SHOP.replace("[sidecar, web]]", "[sidecar, web], [web:nope, db]]")))
    assert error == (
        'cannot deploy the bundle: relation "web:nope db": '
        'application "web" has no "nope" relation; use data, juju-info'
    )


def test_every_fault_is_listed_and_none_is_echoed(world, ask):
    text = """
    machines: {0: {constraints: mem=lots}}
    applications:
      plain: {charm: plain, num_units: 1, options: {size: big, colour: red}}
      web: {charm: web, num_units: 1, to: [plain/0], trust: true}
      db: {charm: db, num_units: 1, to: [4]}
      sidecar: {charm: sidecar, num_units: 1}
      a: {charm: plain, num_units: 1, to: [b]}
      b: {charm: plain, num_units: 1, to: [a]}
    saas: {far: {url: default.nothing}}
    relations: [[web, db], [web, ghost], [web, far]]
    """
    error = world.refusal(ask(text))
    assert error.startswith("cannot deploy the bundle: 9 faults: (1) ")
    for cause in ('"lots"', '"big"', '"colour"', "--trust", '"4"', "subordinate", "a/0, b/0"):
        assert cause in error
    assert '"ghost"' in error
    assert "default.nothing" in error


@pytest.mark.slow
def test_deploying_again_changes_nothing_and_says_so(world, ask):
    request = ask(SHOP)
    assert world.call(request).notes[-1] == "Deploy of bundle completed."
    world.settle()
    before = world.dump()
    assert world.call(request).notes == ("No changes to apply.",)
    changed = [name for name, rows in world.dump().items() if rows != before[name]]
    assert changed == ["audit_entries"]


def test_deploying_a_changed_bundle_changes_only_the_difference(world, ask):
    world.call(ask(SHOP))
    changed = SHOP.replace("size: 3", "size: 4").replace("num_units: 0", "num_units: 1")
    notes = world.call(ask(changed, CHARMS | {"web": replace(WEB, summary="new")})).notes
    assert [note for note in notes if note.startswith("-")] == [
        "- refresh web to local:web-1",
        "- set the options of plain: size",
        "- add unit idle/0 to machine 4",
    ]
    assert world.call(GetConfig("plain"))["settings"]["size"]["value"] == 4


def test_a_unit_that_was_removed_comes_back_where_the_bundle_has_it(world, ask):
    request = ask("""
    machines: {0: , 1: , 2: }
    applications:
      db: {charm: db, num_units: 3, to: [0, 1, 2]}
      web: {charm: web, num_units: 3, to: [0, 1, 2]}
    """)
    world.call(request)
    world.call(RemoveUnits(("db/1",)))
    world.settle()
    assert world.call(request).notes[:-1] == ("- add unit db/3 to machine 1",)


BIG_AND_SMALL = """
machines: {0: {constraints: mem=8G}, 1: {constraints: mem=1G}}
applications: {db: {charm: db, num_units: 2, to: [0, 1]}}
"""


@pytest.mark.slow
def test_a_lost_machine_is_made_again_and_the_others_stay(world, ask):
    world.call(request := ask(BIG_AND_SMALL))
    world.call(RemoveMachines(("0",), force=True))
    world.settle()
    assert world.call(request).notes[:-1] == (
        "- add machine 2 (bundle machine 0)",
        "- add unit db/2 to machine 2",
    )
    assert "mem=8192M" in world.machine("2")["constraints"]
    for again in (request, ask(exported(world))):
        outcome = world.call(again)
        assert (outcome.notes, outcome.warnings) == (("No changes to apply.",), ())
    assert diff(world, request.bundle) == {}


SPREAD = """
machines: {0: , 1: , 2: , 3: }
applications:
  db: {charm: db, num_units: 4, to: [1, new, 0, new]}
  web: {charm: web, num_units: 3, to: [db/3, "lxd:2", "lxd:db/1"]}
  plain: {charm: plain, num_units: 2, to: [2, db/0]}
"""


def layout(world):
    """By host: the applications on it, and whether each is in a container."""
    hosts = {machine: [] for machine in world.call(Status())["machines"]}
    for name in ("db", "plain", "web"):
        for machine in machines_of(world, name):
            hosts[machine.partition("/")[0]].append((name, "/" in machine))
    return hosts


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_a_bundle_recovers_from_one_loss_after_another(world, ask, seed):
    world.call(request := ask(SPREAD))
    whole, chance = sorted(layout(world).values()), random.Random(seed)
    for _ in range(4):
        world.call(RemoveMachines(tuple(chance.sample(sorted(layout(world)), 2)), force=True))
        world.settle()
        assert world.call(request).warnings == ()
        assert sorted(layout(world).values()) == whole
    for again in (request, ask(exported(world))):
        outcome = world.call(again)
        assert (outcome.notes, outcome.warnings) == (("No changes to apply.",), ())


def test_two_bundles_keep_their_own_machines_of_one_number(world, ask):
    text = "{machines: {0: , 1: }, applications: {NAME: {charm: db, num_units: 1, to: [0]}}}"
    first, second = (ask(text.replace("NAME", name)) for name in ("one", "two"))
    world.call(first)
    world.call(second)
    world.call(RemoveMachines(("1",), force=True))
    assert world.call(first).notes[:-1] == ("- add machine 4 (bundle machine 1)",)
    assert world.call(second).notes == ("No changes to apply.",)


def test_a_bundle_that_shares_an_application_does_not_take_its_machine(world, ask):
    first = ask("{machines: {0: }, applications: {db: {charm: db, num_units: 1, to: [0]}}}")
    second = ask("""
    machines: {0: }
    applications: {db: {charm: db, num_units: 1}, web: {charm: web, num_units: 1, to: [0]}}
    """)
    world.call(first)
    world.call(second)
    assert (machines_of(world, "db"), machines_of(world, "web")) == (["0"], ["1"])
    for again in (first, second):
        assert world.call(again).notes == ("No changes to apply.",)


def test_a_writer_deploys_a_bundle_but_makes_no_offer_and_grants_nothing(world, ask):
    bob = {"caller": add_user(world, "bob", "write"), "model": "admin:default"}
    world.deploy(DB, name="other", num_units=0)  # so that bob may use the upload
    world.call(ask(db_with("num_units: 1")), **bob)
    assert machines_of(world, "db") == ["0"]
    assert "needs admin access to the model" in world.refusal(ask(offering_to("{}")), **bob)
    world.call(ask(offering_to("{}")))
    assert world.call(ask(offering_to("{}")), **bob).notes == ("No changes to apply.",)
    granting = ask(offering_to("{bob: admin}"))
    assert 'needs admin access to the offer "o"' in world.refusal(granting, **bob)


@pytest.mark.parametrize(
    ("revision", "channel", "cause"),
    [(39, "16/stable", "it follows 14/edge"), (37, "14/edge", "newer than the bundle's 37")],
)
def test_another_channel_or_an_older_revision_takes_force(world, read, revision, channel, cause):
    world.deploy(DB, origin=Origin("db", 38, "14/edge", "amd64"))
    digest = world.upload(replace(DB, summary="other"))
    charms = {"db": GivenCharm(digest, Origin("db", revision, channel, "amd64"))}
    request = DeployBundle(read(db_with("num_units: 1")), charms)
    assert cause in world.refusal(request)
    world.call(replace(request, force=True))
    db = world.call(ExportBundle()).applications["db"]
    assert (db.channel, db.revision) == (channel, revision)


def test_an_overlay_switches_the_charm_and_drops_an_option_that_it_lacks(world, ask):
    text = "applications: {app: {charm: plain, options: {size: 3}}}\n"
    world.call(ask(text))
    overlay = "---\napplications: {app: {charm: db, options: {size: null}}}"
    assert "- refresh app to local:db-0" in world.call(ask(text + overlay)).notes


def test_an_applications_annotations_can_be_removed_and_have_their_limit(world, ask):
    world.call(ask(db_with("annotations: {a: 1, b: 2}")))
    world.call(ask(db_with("annotations: {a: }")))
    assert world.call(ExportBundle()).applications["db"].annotations == {"b": "2"}
    assert "past the limit" in world.refusal(ask(db_with(f"annotations: {{a: {'x' * 2**16}}}")))


def test_an_export_deploys_to_a_new_model_and_exports_the_same(world, ask, read):
    world.call(AddMachines(count=2))
    world.call(RemoveMachines(("0",)))
    world.call(ask(SHOP))
    text = exported(world)
    assert read(text).applications["plain"].options == {"note": "1e3", "size": 3}
    world.call(AddModel("copy"))
    world.call(ask(text), model="copy")
    assert exported(world, "copy") == text
    assert machines_of(world, "plain", "copy") == machines_of(world, "db", "copy")[:1]
    assert world.call(ask(text)).notes == ("No changes to apply.",)


def test_an_overlays_default_base_takes_effect(world, ask):
    text = "series: noble\napplications: {db: {charm: db, num_units: 1}}\n"
    world.call(ask(text + "---\ndefault-base: ubuntu@22.04\n"))
    assert world.machine("0")["base"] == {"name": "ubuntu", "channel": "22.04"}
    assert "the bundle asks for ubuntu@24.04" in world.refusal(ask(text))


def test_machines_are_the_models_own_only_when_they_are_mapped(world, ask):
    world.call(AddMachines(count=3))
    text = "machines: {0: , 1: , 5: }\napplications: {db: {charm: db, num_units: 3, to: [0, 1, 5]}}"
    assert "model does not have" in world.refusal(ask(text, machines=MachineMap({"1": "9"})))
    world.call(ask(text, machines=MachineMap({"1": "2"}, existing=True)))
    assert machines_of(world, "db") == ["0", "2", "3"]
    world.call(ask(text.replace("{db:", "{other:")))
    assert machines_of(world, "other") == ["4", "5", "6"]


def test_trust_is_given_only_to_those_that_ask_and_only_when_granted(world, ask):
    text = "applications: {db: {charm: db, trust: true}, web: {charm: web}}"
    assert "without it" in world.call(ask(text, force=True)).warnings[0]
    assert world.call(ask(text, trust=True)).notes[:-1] == ("- trust db",)


def offering_to(acl):
    return f"applications: {{db: {{charm: db, offers: {{o: {{endpoints: [sql], acl: {acl}}}}}}}}}"


def offer_users(world):
    with world.engine.model(world.uuid) as model:
        return model.one(Offer, "o").users


def test_an_offers_acl_sets_the_access_of_those_that_it_names(world, ask):
    world.call(AddUser("ann", "i" * 32))
    request = ask(offering_to("{Ann: consume}"))
    assert "- grant ann consume access to offer o" in world.call(request).notes
    assert offer_users(world) == {"admin": "admin", "ann": "consume"}
    assert world.call(request).notes == ("No changes to apply.",)
    lower = ask(offering_to("{Ann: read}"))
    acl = diff(world, lower.bundle)["applications"]["db"]["acl"]
    assert acl == {"o": {"ann": {"bundle": "read", "model": "consume"}}}
    world.call(lower)
    assert offer_users(world) == {"admin": "admin", "ann": "read"}
    assert diff(world, lower.bundle) == {}


def test_an_acl_may_name_a_user_with_the_local_domain(world, ask):
    world.call(AddUser("ann", "i" * 32))
    world.call(request := ask(offering_to("{Ann@local: consume}")))
    assert offer_users(world) == {"admin": "admin", "ann": "consume"}
    assert diff(world, request.bundle) == {}


def test_an_acl_is_refused_for_a_bad_level_or_an_unknown_user(world, ask):
    assert '"write" offer access not valid' in world.refusal(ask(offering_to("{admin: write}")))
    problem = 'the acl of offer "o" names "ann", who is no user here'
    assert problem in world.refusal(ask(offering_to("{ann: read}")))
    assert world.call(ask(offering_to("{ann: read}"), force=True)).warnings == (problem,)
    assert offer_users(world) == {"admin": "admin"}


def db_with(entry):
    return f"applications: {{db: {{charm: db, {entry}}}}}"


INSIDE = "{expose-to-cidrs: [10.1.2.3/8]}"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("expose: true", "expose: false"),
        ("trust: true", "trust: false"),
        ("expose: true", f"exposed-endpoints: {{sql: {INSIDE}}}"),
        ("expose: true", f"expose: false, exposed-endpoints: {{'': {INSIDE}}}"),
        ("exposed-endpoints: {sql: {}, '': {}}", f"exposed-endpoints: {{'': {INSIDE}}}"),
        ("exposed-endpoints: {sql: {}}", "exposed-endpoints: {}"),
        ("constraints: mem=2G", "constraints: ''"),
    ],
)
@pytest.mark.slow
def test_what_a_bundle_takes_away_goes_as_its_plan_and_its_difference_say(
    world, ask, before, after
):
    world.call(ask(db_with(before), trust=True))
    request = ask(db_with(after))
    difference = world.call(DiffBundle(request.bundle))
    assert difference.mismatches and planned(world, request).changes
    assert world.call(ask(db_with("num_units: 0"))).notes == ("No changes to apply.",)
    if "exposed-endpoints: {''" not in after or "sql" in before:  # The library can replace a rule.
        with pytest.raises(Unsupported, match="python-libjuju cannot change"):
            check_can_follow(request.bundle, difference)
    world.call(request)
    assert diff(world, request.bundle) == {}
    assert world.call(request).notes == ("No changes to apply.",)
    world.call(AddModel("fresh"))
    world.call(request, model="fresh")
    assert exported(world) == exported(world, "fresh")


def test_a_difference_has_the_bindings_that_a_bundle_would_set(world, ask):
    world.call(AddSpace("inner"))
    world.call(ask(db_with("num_units: 0")))
    request = ask(db_with("bindings: {sql: inner}"))
    bindings = diff(world, request.bundle)["applications"]["db"]["bindings"]
    assert bindings == {"sql": {"bundle": "inner", "model": "alpha"}}
    world.call(request)
    assert diff(world, request.bundle) == {}


def test_a_machines_annotations_are_set_and_exported(world, ask):
    text = "machines: {0: {annotations: {rack: %s}}}\n" + db_with("num_units: 1, to: [0]")
    world.call(ask(text % "a"))
    request = ask(text % "b")
    assert diff(world, request.bundle, annotations=True)["machines"]
    world.call(request)
    assert "rack: b" in exported(world)


def test_what_only_a_removal_could_change_is_named(world, ask):
    world.call(ask("machines: {0: }\n" + db_with("num_units: 2, to: [0, new]")))
    text = "machines: {0: {constraints: mem=8G}}\n" + db_with("num_units: 1, to: [0]")
    made, kept = world.call(ask(text)).warnings
    assert 'machine 0 was not made with the constraints "mem=8G"' in made
    assert '"db" keeps 2 units, where the bundle has 1' in kept
    (moved,) = world.call(ask(db_with("num_units: 2, to: [lxd, new]"))).warnings
    assert 'a unit of "db" stays on machine 0' in moved


@pytest.mark.slow
def test_a_bundle_consumes_and_relates_to_anothers_offer(world, ask):
    world.call(ask(SHOP))
    world.call(AddModel("front"))
    request = ask("""
    saas: {sql: {url: default.orders}}
    applications: {web: {charm: web, num_units: 1}}
    relations: [[web, sql]]
    """)
    world.call(request, model="front")
    world.settle()
    assert world.call(request, model="front").notes == ("No changes to apply.",)
    front = world.call(ExportBundle(), model="front")
    assert front.saas == {"sql": "admin/default.orders"}
    assert front.relations == (("web:data", "sql:sql"),)
    assert "remote-" not in exported(world)


def test_storage_bindings_and_resources_are_set_changed_and_exported(world, ask):
    needs = {"storage": {"data": StorageNeed("filesystem")}}
    charms = {"db": replace(DB, **needs, resources={"seed": ResourceNeed("file", "seed")})}

    def deploy(settings, seed):
        request = ask(f"applications: {{db: {{charm: db, {settings}}}}}", charms)
        request.charms["db"].resources["seed"] = GivenResource(seed)
        return world.call(request).notes

    old, new = world.upload(PLAIN), world.upload(WEB)  # Any upload will do as a resource.
    world.call(AddSpace("inner"))
    deploy("storage: {data: 'rootfs,1G'}", old)
    assert deploy("storage: {data: 'rootfs,1G'}", old) == ("No changes to apply.",)
    assert deploy("storage: {data: 'tmpfs,2G'}, bindings: {sql: inner}", new)[:-1] == (
        "- set the bindings of db",
        "- set the storage of db, for new units",
        "- attach the resources of db: seed",
    )
    stated = ask(db_with(f"storage: {{data: 5G}}, resources: {{seed: 'sha256:{old}'}}"), charms)
    assert diff(world, stated.bundle)["applications"]["db"] == {
        "bindings": {"sql": {"bundle": "alpha", "model": "inner"}},
        "resources": {"seed": {"bundle": f"sha256:{old}", "model": f"sha256:{new}"}},
        "storage": {"data": {"bundle": "5G", "model": "tmpfs,2G"}},
    }
    db = world.call(ExportBundle()).applications["db"]
    assert db.storage == {"data": "tmpfs,2G"}
    assert db.bindings == {"": "alpha", "sql": "inner"}
    assert db.resources == {"seed": f"sha256:{new}"}


def test_a_store_charm_is_exported_by_name_channel_and_revision(world, read):
    world.deploy(DB, origin=Origin("db", 38, "14/edge", "amd64"))
    db = read(exported(world)).applications["db"]
    assert (db.charm, db.channel, db.revision) == ("db", "14/edge", 38)


def test_a_diff_is_empty_until_the_model_or_the_bundle_moves(world, ask, read):
    world.call(ask(SHOP))
    assert diff(world, read(SHOP), annotations=True) == {}
    world.call(SetConfig("idle", {"size": 9}))
    world.call(AddMachines())
    moved = SHOP.replace("[sidecar, web]", "[sidecar, extra]").replace(
        "  idle:", "  extra: {charm: db}\n  idle:"
    )
    assert diff(world, read(moved)) == {
        "applications": {
            "extra": {"missing": "model"},
            "idle": {"options": {"size": {"bundle": 1, "model": 9}}},
        },
        "machines": {"4": {"missing": "bundle"}},
        "relations": {
            "bundle-additions": [["extra", "sidecar"]],
            "model-additions": [["sidecar:host", "web:juju-info"]],
        },
    }
