"""From any model, `deploy --prune` of any valid bundle leaves no difference and loses no data."""

import random
from contextlib import suppress
from dataclasses import replace

import pytest
import yaml

from grigri.domain.bundles.bundle import MachineMap
from grigri.domain.charm import CharmMeta, Endpoint, Option, ResourceNeed, StorageNeed
from grigri.domain.errors import GrigriError
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine
from grigri.store.records.relations import Relation
from grigri.store.records.storage import Storage
from grigri.wire.annotations import SetAnnotations
from grigri.wire.applications import (
    AddUnits,
    Deploy,
    Integrate,
    Refresh,
    RemoveApplications,
    RemoveRelation,
    RemoveUnits,
    SetConfig,
)
from grigri.wire.machines import AddMachines, RemoveMachines, SetConstraints
from grigri.wire.models import AddModel
from grigri.wire.networks import AddSpace, Bind, Expose, SetTrust
from grigri.wire.offers import AddOffer, Consume
from grigri.wire.resources import AttachResources, GivenResource
from grigri.wire.secrets import AddSecret, RevokeSecret
from grigri.wire.storage import AddStorage
from tests.support.bundles import drift
from tests.support.plans import ask_for_plan
from tests.support.simulated_agent import SimulatedAgent
from tests.support.simulated_volumes import SimulatedVolumes, use_storage_of
from tests.support.world import DB, SIDECAR, WEB, endpoints

SEEDS = range(24)
OPTIONS = {"size": Option("int", 1), "note": Option("string"), "login": Option("secret")}
SPARE = {"data": StorageNeed("filesystem", count_min=0, count_max=3)}
FRONT = CharmMeta(
    "web",
    options=OPTIONS,
    endpoints=endpoints(Endpoint("data", "requirer", "sql", limit=1)),
    resources={"theme": ResourceNeed("file", "theme")},
)
CHARMS = {
    "db": replace(DB, options=OPTIONS, storage=SPARE),
    "web": FRONT,
    "sidecar": replace(SIDECAR, options=OPTIONS),
}
APPLICATIONS = {"db": "db", "store": "db", "web": "web", "api": "web", "sidecar": "sidecar"}


@pytest.fixture
def volumes(world, monkeypatch):
    monkeypatch.setattr(SimulatedAgent, "checks_view", False)
    use_storage_of("lxd", monkeypatch)
    simulated = SimulatedVolumes()
    world.cloud.volumes = lambda: simulated
    world.call(AddSpace("inner"))
    world.call(AddSecret("password", {"value": "eA=="}))
    world.call(AddModel("other"))
    for meta in (DB, WEB):
        world.call(Deploy(world.upload(meta), num_units=0), model="other")
    world.call(AddOffer("db", ("sql",), "far"), model="other")
    return simulated


def some(dice, choices, chance=0.3):
    return {key: dice.choice(values) for key, values in choices.items() if dice.random() < chance}


def draw_bundle(dice):
    machines = {
        number: some(dice, {"constraints": ["mem=2G", "cores=2"], "annotations": [{"rack": "a"}]})
        for number in dice.sample(range(4), dice.randint(0, 3))
    }
    applications, places = {}, ["new", "lxd", *machines, *(f"lxd:{each}" for each in machines)]
    for name in dice.sample(list(APPLICATIONS), dice.randint(1, 4)):
        entry = applications[name] = draw_application(dice, name, places)
        places += [name, f"{name}/0", f"lxd:{name}"] if entry.get("num_units") else []
    saas = some(dice, {"far": [{"url": "other.far"}]})
    providers = [name for name in ("db", "store", "far") if name in applications | saas]
    relations = [
        [name, dice.choice(providers)]
        for name in ("web", "api")
        if name in applications and providers and dice.random() < 0.7
    ]
    if "sidecar" in applications:
        hosts = [name for name in applications if name != "sidecar"]
        relations += [["sidecar", name] for name in hosts if dice.random() < 0.5]
    document = {"machines": machines, "applications": applications, "saas": saas}
    return yaml.safe_dump(document | {"relations": relations})


def draw_application(dice, name, places):
    charm = APPLICATIONS[name]
    options = some(dice, {"size": [1, 2], "note": ["a", None], "login": ["password"]})
    entry = {"charm": charm, "options": options}
    entry |= some(dice, {"trust": [True, False], "annotations": [{"x": "1"}, {"y": "2"}]})
    if charm == "sidecar":
        return entry
    count = dice.randint(0, 3)
    entry |= {"num_units": count, "to": dice.choices(places, k=dice.randint(0, count))}
    endpoint = "sql" if charm == "db" else "data"
    entry |= some(
        dice,
        {
            "constraints": ["mem=1G", "cores=2", ""],
            "bindings": [{"": "inner"}, {endpoint: "inner"}, {"": "inner", endpoint: "alpha"}],
            "exposed-endpoints": [{"": {}}, {endpoint: {"expose-to-cidrs": ["10.1.2.3/8"]}}],
        },
    )
    if charm == "db":
        # A container cannot have the cloud's volumes.
        directives = ["rootfs,1G"] + ["lxd,1G", "lxd,2048M"] * (not entry["to"])
        offers = [{each: {"endpoints": ["sql"]}} for each in (name, f"{name}-too")]
        entry |= some(dice, {"storage": [{"data": each} for each in directives]}, 0.4)
        entry |= some(dice, {"offers": offers})
    return entry


def change_by_hand(world, dice):
    """One request, which may well be refused."""
    with world.engine.model(world.uuid) as model:
        name = dice.choice(sorted(a.name for a in model.find(Application)) or ["db"])
        unit = dice.choice(sorted(u.name for u in model.find(Unit)) or ["db/0"])
        machine = dice.choice(sorted(m.id for m in model.find(Machine)) or ["0"])
        relation = dice.choice(sorted(r.id for r in model.find(Relation)) or [0])
    new = dice.choice(list(APPLICATIONS))
    to = dice.choice([(), (machine,), (f"lxd:{machine}",), ("lxd",)])
    charm = CHARMS[APPLICATIONS.get(name, "db")]
    requests = [
        *[AddUnits(name, to=to), RemoveUnits((unit,)), Integrate(name, new)] * 3,
        Deploy(world.upload(CHARMS[APPLICATIONS[new]]), new, to=to),
        Refresh(name, world.upload(replace(charm, summary="edited"))),
        RemoveApplications((name,)),
        RemoveRelation((str(relation),)),
        AddMachines(placement=dice.choice([None, "lxd", f"lxd:{machine}"])),
        RemoveMachines((machine,), force=True),
        SetConfig(name, {"size": 7, "note": "by hand"}),
        SetConstraints("mem=3G", name),
        SetTrust(name, trust=True),
        Expose(name, cidrs=("192.168.0.0/16",)),
        SetAnnotations("application", {"by": "hand"}, name),
        SetAnnotations("machine", {"by": "hand"}, machine),
        Bind(name, {dice.choice(["", "sql", "data"]): "inner"}, force=True),
        AddStorage(unit, {"data": dice.choice(["rootfs,1G", "lxd,1G"])}),
        AttachResources(name, {"theme": GivenResource(world.upload(DB))}),
        AddOffer(name, ("sql",), dice.choice(["db", "store", "extra"])),
        Consume("other.far", dice.choice(["far", "near"])),
        Integrate(name, "other.far"),
        RevokeSecret("password", (name,)),
    ]
    with suppress(GrigriError):
        world.call(dice.choice(requests))
    with suppress(GrigriError):
        if dice.random() < 0.2:
            world.call(Integrate("web", f"default.{dice.choice(['db', 'extra'])}"), model="other")


def stored(world):
    """The unit of each storage, but for what a change by hand has doomed already."""
    with world.engine.model(world.uuid) as model:
        living = {each.name for each in model.find(Unit, life="alive")}
        kept = model.find(Storage, fate="keep")
        return {each.id: each.unit for each in kept if each.is_volume or each.unit in living}


def prune(world, request):
    """Follows the cures that a valid bundle may be given. Returns the request that worked."""
    try:
        world.call(request)
    except GrigriError as error:
        if "run 'grigri wait'" in str(error) and world.step():
            world.settle()
            return prune(world, request)
        if "leave that machine out of the map" in str(error) and request.machines.existing:
            return prune(world, replace(request, machines=MachineMap()))
        assert "add --destroy-storage" in str(error) and not request.destroy_storage, error
        return prune(world, replace(request, destroy_storage=True))
    return request


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_a_pruning_deploy_makes_any_model_equal_to_any_bundle(world, volumes, ask, seed):
    dice = random.Random(seed)
    text = draw_bundle(dice)
    for _ in range(3):
        machines = MachineMap(existing=dice.random() < 0.2)
        request = ask(text, CHARMS, machines=machines, prune=True, trust=True, force=True)
        before = stored(world)
        request = prune(world, request)
        assert drift(world, request) == {}
        assert world.call(request).notes == ("No changes to apply.",)
        world.settle()
        assert drift(world, request) == {}
        assert not ask_for_plan(world, request).changes
        after = stored(world)
        if request.destroy_storage:
            with world.engine.model(world.uuid) as model:
                units = {None, *(each.name for each in model.find(Unit))}
            before = {key: unit for key, unit in before.items() if unit in units}
        assert before.keys() <= after.keys()

        for _ in range(dice.randint(2, 10)):
            change_by_hand(world, dice)
            if dice.random() < 0.15:
                world.settle()
        text = dice.choice([text, draw_bundle(dice)])
