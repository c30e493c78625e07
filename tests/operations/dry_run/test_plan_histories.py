"""The plan is the change that is then made, over seeded histories of requests in a simulation.

For a longer search, set PLAN_HISTORIES to how many to run.
"""

import os
import random
from dataclasses import replace

import pytest

from grigri.charms.bundles.reading import read_bundle
from grigri.domain.charm import CharmMeta, StorageNeed
from grigri.domain.errors import GrigriError
from grigri.wire import applications as apps
from grigri.wire import storage
from grigri.wire.bundles import DeployBundle, GivenCharm
from grigri.wire.machines import AddMachines, RemoveMachines
from grigri.wire.models import AddModel, DestroyModel
from grigri.wire.networks import Expose, Unexpose
from tests.support.plan_oracle import comparable, facts, foretold
from tests.support.plans import ask_for_plan
from tests.support.simulated_agent import SimulatedAgent
from tests.support.simulated_volumes import SimulatedVolumes, use_storage_of
from tests.support.world import DB, PLAIN, SIDECAR, WEB

pytestmark = pytest.mark.slow

HISTORIES = {"sqlite": int(os.environ.get("PLAN_HISTORIES", "15")), "postgresql": 1}
STEPS = 30

KEEPER = CharmMeta("keeper", storage={"data": StorageNeed("filesystem", count_max=3)})
CHARMS = {meta.name: meta for meta in (PLAIN, DB, WEB, SIDECAR, KEEPER)}
PAIRS = [("web", "db"), ("sidecar", "web"), ("sidecar", "keeper"), ("sidecar", "plain")]
BUNDLES = [
    """
    applications:
      web: {charm: web, num_units: 1, expose: true}
      db: {charm: db, num_units: 1, to: ["lxd:web/0"]}
      sidecar: {charm: sidecar}
    relations: [[web, db], [sidecar, web]]
    """,
    """
    machines: {0: }
    applications:
      keeper: {charm: keeper, num_units: 1, to: [0], storage: {data: "2"}}
      plain: {charm: plain, num_units: 2, to: [0, "lxd:0"], options: {size: 3}}
      sidecar: {charm: sidecar}
    relations: [[sidecar, keeper]]
    """,
]


class Requests:
    """Requests that mostly name what the model has. Some are refused all the same."""

    def __init__(self, world, folder):
        self.charms = {name: world.upload(meta) for name, meta in CHARMS.items()}
        self.newer = {
            name: world.upload(replace(meta, summary="newer")) for name, meta in CHARMS.items()
        }
        self.bundles = [self._bundle(folder, text) for text in BUNDLES]

    def _bundle(self, folder, text):
        (folder / "bundle.yaml").write_text(text)
        bundle = read_bundle(folder, [], pytest.fail)
        return DeployBundle(bundle, {n: GivenCharm(self.charms[n]) for n in bundle.applications})

    def draw(self, dice, found):
        def some(kind, absent, most=1):
            held = sorted(name for each, name in found if each == kind) or [absent]
            return tuple(dice.sample(held, dice.randint(1, min(most, len(held)))))

        [name], [machine] = some("application", "no"), some("machine", "9")
        keepers = sorted(n for kind, n in found if kind == "unit" and n.startswith("keeper/"))
        keeper, volumes = dice.choice(keepers or ["no/0"]), some("storage", "no/0")
        absent = [each for each in CHARMS if ("application", each) not in found]
        new, pair = dice.choice(absent or [name]), dice.choice(PAIRS)
        to = dice.choice([(), (), (machine,), (f"lxd:{machine}",), ("lxd",)])
        force, destroy = dice.random() < 0.4, dice.random() < 0.5
        pool = dice.choice(["rootfs", "1G"])
        return dice.choice(
            [
                dice.choice(self.bundles),
                apps.Deploy(
                    self.charms[new], to=to, storage={"data": pool} if new == "keeper" else {}
                ),
                apps.Refresh(name, self.newer.get(name, "")),
                apps.AddUnits(name, dice.randint(1, 2), to),
                AddMachines(dice.choice([None, f"lxd:{machine}"])),
                apps.Integrate(*pair),
                apps.SetConfig("plain", {"size": dice.choice("12x")}),
                Unexpose(name) if ("exposure", name) in found else Expose(name),
                storage.AddStorage(keeper, {"data": pool}),
                storage.DetachStorage(volumes),
                storage.AttachStorage(keeper, volumes),
                storage.RemoveStorage(volumes, force),
                apps.RemoveUnits(some("unit", "no/0", 3), force, destroy_storage=destroy),
                apps.RemoveApplications(
                    some("application", "no", 2), force, destroy_storage=destroy
                ),
                apps.RemoveRelation(pair),
                RemoveMachines(some("machine", "9", 2), force),
            ]
        )


def check_plan_comes_true(world, model, request, before):
    """Returns the facts afterwards. A plan that had left a trace would spoil the request."""
    try:
        promise = ask_for_plan(world, request, model=model)
    except GrigriError as refusal:
        with pytest.raises(GrigriError) as real:
            world.call(request, model=model)
        assert str(real.value) == str(refusal)
        return before
    assert world.call(request, model=model).warnings == promise.warnings
    world.settle()
    after = facts(world, model)
    expected = foretold(before, promise.changes + promise.consequences)
    assert comparable(after) == comparable(expected), promise
    return after


def run_history(world, requests, seed):
    """Returns the kinds of request that changed something."""
    dice, model, effective = random.Random(seed), f"history-{seed}", set()
    world.call(AddModel(model))
    found = {}
    for step in range(STEPS):
        request = requests.draw(dice, found) if step else dice.choice(requests.bundles)
        print(f"history {seed}: {request}")  # pytest shows these if the test fails.
        before, found = found, check_plan_comes_true(world, model, request, found)
        effective |= {type(request)} if found != before else set()
    world.call(DestroyModel(force=True, destroy_storage=True), model=model)
    world.settle()
    return effective


def test_the_plan_is_the_change_that_the_request_then_makes(world, tmp_path, monkeypatch):
    monkeypatch.setattr(SimulatedAgent, "checks_view", False)
    use_storage_of("lxd", monkeypatch)
    volumes, requests = SimulatedVolumes(), Requests(world, tmp_path)
    world.cloud.volumes = lambda: volumes
    histories = HISTORIES[world.database.engine.name]
    effective = set().union(*(run_history(world, requests, seed) for seed in range(histories)))
    assert len(effective) >= (15 if histories > 1 else 5), effective
