"""100,000 units in ten models on one controller, under simulated agents.

`python -m benchmarks.scale.ten_models UNITS` takes another size, for tuning.
"""

import sys
from collections.abc import Iterator
from contextlib import ExitStack

from benchmarks.frame import Figure, Series, timed
from benchmarks.scale.rig import running_rig
from benchmarks.scale.steps import STEPS, measure
from grigri.wire.status import Status

UNITS = 100_000
_MODELS = 10
# Each agent holds one of the controller's open files, of which a host may allow only 20,000.
_ON_A_MACHINE = 10
_AGENTS_IN_A_PROCESS = 2500
_BASELINE_UNITS = 100


def ten_models(units: int = UNITS) -> Iterator[Figure]:
    small = measure(_BASELINE_UNITS, ["one-unit"], postgresql=False)
    agents = units // _ON_A_MACHINE
    processes = 1 + (agents - 1) // _AGENTS_IN_A_PROCESS
    with running_rig(fleet_processes=processes) as rig, ExitStack() as stack:
        clients = [stack.enter_context(rig.add_model(f"part-{n}")) for n in range(_MODELS)]
        filling = timed(lambda: [rig.fill(c, units // _MODELS, _ON_A_MACHINE) for c in clients])
        assert rig.fleet.hooks_run("start") == units
        rig.deploy(clients[0], "one", [0])
        change = STEPS["one-unit"](rig, clients[0], units)["one-unit"]
        for client in clients:  # No agent has been lost, and status counts in the peak.
            machines = client.call(Status())["machines"].values()
            assert all(each["juju-status"]["current"] == "started" for each in machines)
        memory = rig.peak_megabytes()
    size = f"{units:,} units on {agents:,} machines"
    yield Figure(Series(f"peak resident memory, {size}", [memory]), unit="MB", at_most=4000)
    yield Figure(
        Series(f"one-unit change, {size}", change),
        Series(f"the same with {_BASELINE_UNITS} units", small["one-unit"]),
        times_at_most=2,
    )
    yield Figure(Series("deploying them, a model at a time", [filling]))


if __name__ == "__main__":
    for figure in ten_models(int(sys.argv[1])):
        print(*figure.lines(), sep="\n")
