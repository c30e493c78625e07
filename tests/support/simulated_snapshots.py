"""A simulated cloud's snapshots. A machine's disk is its simulated agent's journals."""

from copy import deepcopy
from dataclasses import replace

from grigri.clouds.snapshots import Drift
from grigri.store.tables import metadata
from grigri.wire.model_snapshots import AwaitSnapshot


class SimulatedSnapshots:
    def __init__(self, world):
        self.world, self.cloud = world, world.cloud
        self.saved = {}  # by snapshot, and then by instance id
        self.halted = set()
        self.drifts = []
        self.collections = 0
        self.at_step = lambda _name: None  # It may raise.
        self.cloud.snapshots = lambda: self

    def check(self, tokens, volumes):
        pass

    def save(self, snapshot, tokens, volumes):
        self._halt(tokens, "save")
        self.saved[snapshot] = {
            name: (instance, agent, deepcopy((agent.records, agent.charms)), name in self.halted)
            for name, instance in self._instances(tokens).items()
            for agent in [self.world.agents[name]]
        }
        self.at_step("saved")

    def restore(self, snapshot, tokens=(), volumes=()):
        self._halt(tokens, "restore")
        for name in self._instances(tokens):
            del self.cloud.running[name]
        self.at_step("emptied")
        for name, (instance, agent, disk, was_on) in self.saved[snapshot].items():
            self.cloud.running[name], self.world.agents[name] = instance, agent
            agent.records, agent.charms = deepcopy(disk)
            self.cloud.off.add(name)
            (self.halted.add if was_on else self.halted.discard)(name)
        self.at_step("restored")

    def resume(self, tokens):
        self.at_step("before resume")
        for name, instance in self._instances(tokens).items():
            if name in self.halted:
                self.halted.remove(name)
                self.cloud.off.remove(name)
                self.cloud.restarts[name] += 1
                self.cloud.running[name] = replace(instance, state="running", message="Running")
        self.at_step("resumed")

    def delete(self, snapshot):
        self.at_step("before delete")
        self.saved.pop(snapshot, None)
        self.at_step("deleted")

    def ids(self):
        return list(self.saved)

    def size(self, snapshot):
        return 2**20 * len(self.saved[snapshot])

    def drift(self, snapshot):
        return self.drifts if snapshot in self.saved else [Drift("its disks are gone", "", True)]

    def collect(self):
        self.collections += 1

    def _instances(self, tokens):
        return {name: each for name, each in self.cloud.running.items() if each.token in tokens}

    def _halt(self, tokens, call):
        self.at_step(f"before {call}")
        for name in self._instances(tokens).keys() - self.cloud.off:
            self.cloud.power_off(name)
            self.halted.add(name)
        self.at_step("halted")


def finish(world, request, **options):
    """Make a request about a snapshot and let it end. Returns why it has failed, if it has."""
    change = world.call(request, **options)
    world.settle()
    progress = world.call(AwaitSnapshot(change.id))
    assert not progress.pending
    return "; ".join(progress.failures)


def state_of(world):
    """The rows of "default" that a restore must bring back, less those that a reboot changes."""
    moving = {"due", "settled", "agent", "status", "instance_status", "stopped_at", "time"}
    going_on = {"change_entries", "log_entries", "status_events", "counters", "jobs"}
    with world.database.read() as session:
        return {
            name: sorted(
                repr({key: value for key, value in row.items() if key not in moving})
                for row in session.connection.execute(
                    table.select().where(table.c.model == world.uuid)
                ).mappings()
            )
            for name, table in metadata.tables.items()
            if "model" in table.c and name not in going_on
        }
