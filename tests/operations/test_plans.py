"""Dry runs, in a simulation. The oracle reads only what users can: status, config and storage."""

import re

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from grigri.controller.authentication import OWNER, UserCaller
from grigri.controller.dry_runs import PLANNED_ROUTES, plan
from grigri.controller.routes import ROUTES
from grigri.domain.charm import CharmMeta, StorageNeed
from grigri.domain.errors import Denied, GrigriError
from grigri.operations.plans.wording import WORDING
from grigri.store.records.controller import User
from grigri.store.tables import layout, metadata
from grigri.wire import applications as apps
from grigri.wire.access import DisableCommands, GrantModel
from grigri.wire.machines import AddMachines, RemoveMachines
from grigri.wire.models import AddModel, DestroyModel, SetModelConfig
from grigri.wire.networks import Expose
from grigri.wire.secrets import AddSecret, UpdateSecret
from grigri.wire.status import Status
from grigri.wire.storage import ListStorage
from tests.support.world import DB, PLAIN, SIDECAR, WEB

KEEPER = CharmMeta("keeper", storage={"data": StorageNeed("filesystem", minimum_size_mib=8)})
CHARMS = (PLAIN, DB, WEB, SIDECAR, KEEPER)
PLANNED = {route.request: route for route in PLANNED_ROUTES}

# Bookkeeping, parts of what a plan does name, and what no planned request writes.
UNWORDED_TABLES = """
answers audit_entries blob_chunks blobs charms clouds consumers controller controller_settings
counters credentials health_checks heartbeats jobs leases log_allowances log_entries machine_keys
mirror_marks nodes operations presences relation_members relation_sides retired_tokens
retired_volumes saas secret_consumers sites status_events unit_states uploads
"""
# These change no model or, the last two, work on a provider outside any transaction.
UNPLANNED_ROUTES = """
add-cloud add-user destroy-controller disable-user enable-destroy-controller enable-ha enable-user
grant-clouds log-in log-out put-credentials register remove-cloud remove-credential remove-user
reset-password revoke-clouds set-controller-config set-model-defaults set-password update-cloud
audit introduce-host
"""


def planned(world, request, caller=OWNER, model="default"):
    before, announced = world.dump(), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(world.database.feed, "publish", announced.append)
        try:
            return plan(world.engine, PLANNED[type(request)], caller, model, request)
        finally:
            assert world.dump() == before
            assert not announced


def facts(world, model):
    """What is in the model, each worded as a plan words its coming."""
    status, found = world.call(Status(), model=model), set()
    for host, machine in status["machines"].items():
        found |= {f"machine {name}" for name in (host, *machine.get("containers", ()))}
    for name, application in status["applications"].items():
        found.add(f"application {name}")
        found |= {f"exposure {name}"} if application["exposed"] else set()
        for others in application.get("relations", {}).values():
            ends = [{name, other["related-application"]} for other in others]
            found |= {f"relation {' '.join(sorted(pair))}" for pair in ends}
        for unit, details in application.get("units", {}).items():
            found.add(f"unit {unit} on {details['machine']}")
            found |= {f"unit {each} beside {unit}" for each in details.get("subordinates", ())}
    found |= {f"storage {n}" for n in world.call(ListStorage(), model=model).get("storage", ())}
    if "plain" in status["applications"]:
        size = world.call(apps.GetConfig("plain"), model=model)["settings"]["size"]["value"]
        found.add(f"size {size}")
    return found


def foretold(before, lines):
    """The facts as the lines would leave them. A line that changes none of them is an error."""
    found = set(before)
    for line in lines:
        earlier = set(found)
        match line.split():
            case ["add", "machine" | "application" | "storage" as kind, name, *_]:
                found |= {f"{kind} {name}"} | ({"size 1"} if name == "plain" else set())
            case ["add", "unit", name, "on", machine]:
                found.add(f"unit {name} on {machine}")
            case ["add", "a", "unit", "of", name, "beside", principal]:
                found.add(f"unit {name}/N beside {principal}")
            case [verb, "relation", *ends]:
                pair = " ".join(sorted({end.partition(":")[0] for end in ends}))
                (found.add if verb == "add" else found.remove)(f"relation {pair}")
            case ["remove" | "destroy", kind, name]:
                found -= {each for each in found if each.split()[:2] == [kind, name]}
                found -= {f"exposure {name}"}
                found -= {each for each in found if name == "plain" and each.startswith("size")}
            case ["set", "plain", "size:", old, "->", new]:
                found.remove(f"size {old}")
                found.add(f"size {new}")
            case ["set", name, "exposure", *_]:
                found.add(f"exposure {name}")
        assert found != earlier, line
    return found


def unnumbered(found):
    return {re.sub(r"sidecar/\d+", "sidecar/N", each) for each in found}


def requests(world, found):
    def named(kind, absent):
        held = sorted(each.split()[1] for each in found if each.startswith(f"{kind} "))
        return st.sampled_from([*held, absent])

    names, units, machines = (
        named("application", "no"),
        named("unit", "no/0"),
        named("machine", "9"),
    )
    charms = st.sampled_from(CHARMS).map(world.upload)
    places = st.just(()) | st.tuples(machines | st.just("lxd"))
    pairs = st.sampled_from([("web", "db"), ("sidecar", "web"), ("sidecar", "db"), ("db", "plain")])
    return st.one_of(
        st.builds(apps.Deploy, charms, to=places),
        st.builds(apps.AddUnits, names, st.integers(1, 2), places),
        st.builds(AddMachines, st.none() | machines.map("lxd:{}".format)),
        pairs.map(lambda pair: apps.Integrate(*pair)),
        st.builds(apps.SetConfig, st.just("plain"), st.sampled_from([{"size": n} for n in "12x"])),
        st.builds(Expose, names),
        st.builds(apps.RemoveUnits, st.tuples(units), st.booleans()),
        st.builds(apps.RemoveApplications, st.tuples(names), st.booleans()),
        st.builds(apps.RemoveRelation, pairs),
        st.builds(RemoveMachines, st.tuples(machines), st.booleans()),
    )


def check_plan_comes_true(world, model, request):
    before = facts(world, model)
    try:
        promise = planned(world, request, model=model)
    except GrigriError as refusal:
        assert world.refusal(request, model=model) == str(refusal)
        return
    assert world.call(request, model=model).warnings == promise.warnings
    world.settle()
    expected = foretold(before, promise.changes + promise.consequences)
    assert unnumbered(facts(world, model)) == unnumbered(expected)


def test_the_plan_is_the_change_that_the_request_then_makes(world):
    # Shrinking would build a model for each try, and take minutes.
    @settings(max_examples=3, phases=[Phase.generate])
    @given(st.data())
    def check(data):
        world.call(AddModel(model := f"m{next(world.numbers)}"))
        for meta in (WEB, DB, SIDECAR, KEEPER, PLAIN):
            world.call(apps.Deploy(world.upload(meta)), model=model)
        for other in ("db", "sidecar"):
            world.call(apps.Integrate("web", other), model=model)
        world.settle()
        for _ in range(12):
            check_plan_comes_true(world, model, data.draw(requests(world, facts(world, model))))
        world.call(DestroyModel(True), model=model)
        world.settle()

    check()


def test_a_removal_tells_what_will_follow_from_it(world):
    world.deploy(KEEPER)
    world.deploy(SIDECAR)
    world.call(apps.Integrate("keeper", "sidecar"))
    world.settle()
    promise = planned(world, apps.RemoveUnits(("keeper/0",)))
    assert promise.changes == ("remove unit keeper/0", "remove unit sidecar/0")
    assert promise.consequences == ("remove machine 0", "destroy storage data/0")


def test_a_plan_shows_no_secret_or_credential(world):
    world.call(AddSecret("old", {"word": "c2VzYW1l"}))
    for request, line in [
        (AddSecret("new", {"word": "c2VzYW1l"}), "add secret new"),
        (UpdateSecret("old", {"word": "b3RoZXI="}), "add revision 2 of secret old"),
        (
            SetModelConfig({"http-proxy": "http://me:sesame@proxy"}),
            'set model http-proxy: "" -> http://***@proxy',
        ),
    ]:
        assert planned(world, request).changes == (line,)


def test_a_plan_needs_the_access_of_its_request_and_obeys_its_blocks(world):
    with world.engine.controller(writes=True) as scope:
        scope.insert(User("reader", "hash"))
    world.call(GrantModel("reader", "read"))
    with pytest.raises(Denied, match="needs write access"):
        planned(world, AddMachines(), UserCaller("reader"), "admin:default")
    world.call(DisableCommands("all", "frozen"))
    with pytest.raises(GrigriError, match="frozen"):
        planned(world, AddMachines())


def test_every_kind_of_record_has_words_or_is_known_to_need_none():
    worded = {layout(kind).table.name for kind in WORDING}
    assert metadata.tables.keys() - worded == set(UNWORDED_TABLES.split())


def test_every_change_that_a_user_can_ask_for_has_a_plan_or_is_known_to_have_none():
    writing = [each for each in ROUTES if each.writes and each.access not in ("agent", "boot")]
    unplanned = {each.request.route() for each in writing if each.request not in PLANNED}
    assert unplanned == set(UNPLANNED_ROUTES.split())
