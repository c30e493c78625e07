"""A simulated cloud that fails, loses replies, lands launches late and lists them later still.

`Cloud` is the truth, and `Provider` is how one controller process sees it: each call is two steps.
"""

import itertools
from dataclasses import dataclass, replace

from grigri.clouds.protocol import Instance, LaunchSpec, PassingFailure, PermanentFailure, ZoneFull
from tests.support.simulated_cloud import SimulatedCloud

LONGEST_LAG = 30


class ProviderBug(Exception):
    """An exception of no kind that the controller knows."""


@dataclass(eq=False)
class Server:
    instance: Instance
    spec: LaunchSpec
    listed_from: float
    lag: float
    boots_at: float | None
    ingress: frozenset
    recorded: bool = False  # whether it became its machine's, which has not failed since
    used: bool = False  # whether the controller has accepted its agent
    off_at: float | None = None  # the end of a shutdown that has begun
    restarts: int = 0

    @property
    def is_off(self):
        return self.instance.state == "stopped"

    @property
    def machine(self):
        return self.spec.model_uuid, self.spec.machine


class Cloud:
    def __init__(self, run):
        self._run, random = run, run.random
        self.idempotent = random.random() < 0.3
        self.reuses_ids = random.random() < 0.4
        self.hosts_containers = random.random() < 0.5
        self.zones = ("a", "b")[: random.randrange(3)]
        self.boot_times = 0, 0, 0.5, 4
        self.servers = {}  # by instance id
        self.volumes = {}  # the instance that each is attached to, if any
        self.in_flight = []  # of (when it lands, its spec)
        self._ghosts = []  # of (until when it is listed, an instance that has gone)
        self._spent = set()  # the tokens of instances that have gone
        self._numbers = itertools.count(1)

    def launch(self, spec):
        run = self._run
        if run.strikes("late_launch"):
            self.in_flight.append((run.now + run.random.choice((0.5, 3, 20, 70)), spec))
            raise PassingFailure("timed out")
        kinds = ("refused", "full", "failed", "incomplete", "dud")
        flaw = run.random.choice(kinds) if run.strikes("bad_launch") else None
        if flaw == "refused":
            raise PermanentFailure("quota exceeded")
        if flaw == "full" and spec.zone and not self.launched_with(spec.token):
            raise ZoneFull("no capacity")
        server = self._create(spec, flaw)
        if server.instance.state == "incomplete":
            raise PassingFailure("the launch was cut short")
        return server.instance

    def land(self):
        for landing in [each for each in self.in_flight if each[0] <= self._run.now]:
            self.in_flight.remove(landing)
            # As with EC2's ClientToken, a key that has been used stays used.
            if not (self.idempotent and landing[1].token in self._spent):
                self._create(landing[1], None)
        for server in self.servers.values():
            if server.off_at is not None and server.off_at <= self._run.now:
                server.instance, server.off_at = replace(server.instance, state="stopped"), None
                self._run.note(f"cloud: {server.instance.id} is off")
                self._run.agents.on_power_off(server)

    def stop(self, instance_id, token, force):
        for server in self.launched_with(token):
            is_asked = server.off_at is not None and not force
            if server.instance.id == instance_id and not (server.is_off or is_asked):
                server.off_at = self._run.now + self._run.random.choice((0, 0, 3, 70)) * (not force)
        self.land()

    def start(self, instance_id, token):
        for server in self.launched_with(token):
            if server.instance.id == instance_id and server.is_off:
                server.instance = replace(server.instance, state="running")
                server.restarts += 1

    def launched_with(self, token):
        return [server for server in self.servers.values() if server.spec.token == token]

    def _create(self, spec, flaw):
        run = self._run
        boots_at = run.now + run.random.choice(self.boot_times)
        for server in self.launched_with(spec.token):
            if server.instance.state == "incomplete":
                server.instance = replace(server.instance, state="running")
                server.boots_at = boots_at
                return server
            if self.idempotent:
                return server
        number = next(self._numbers)
        free = (f"i-{n}" for n in itertools.count(1 if self.reuses_ids else number))
        name = next(each for each in free if each not in self.servers)
        state = flaw if flaw in ("failed", "incomplete") else "running"
        instance = Instance(name, spec.token, state, addresses=(f"10.0.0.{number}",))
        lag = run.random.choice((1, 5, LONGEST_LAG)) if run.strikes("stale_listing") else 0
        boots = state == "running" and flaw != "dud"
        server = self.servers[name] = Server(
            instance, spec, run.now + lag, lag, boots_at if boots else None, frozenset(spec.ingress)
        )
        run.note(f"cloud: {name} is {flaw or state} for machine {spec.machine}, listed in {lag}s")
        return server

    def listed(self):
        return [each for each in self.servers.values() if each.listed_from <= self._run.now]

    def listing(self):
        ghosts = [instance for until, instance in self._ghosts if self._run.now < until]
        return [server.instance for server in self.listed()] + ghosts

    def find(self, token):
        return [instance for instance in self.listing() if instance.token == token]

    def release(self, instance_id, token):
        server = self.servers.get(instance_id)
        if server and token in (None, server.spec.token):
            self._run.invariants.on_release(server)
            self.destroy(server)

    def destroy(self, server):
        name = server.instance.id
        del self.servers[name]
        self._spent.add(server.spec.token)
        self._ghosts.append((self._run.now + server.lag, server.instance))
        self.volumes |= {volume: None for volume, on in self.volumes.items() if on == name}
        self._run.note(f"cloud: {name} is gone")

    def set_ingress(self, token, rules):
        for server in self.launched_with(token):
            server.ingress = frozenset(rules)

    def attach(self, spec, instance_id):
        self.volumes.setdefault(spec.name, None)
        server = self.servers.get(instance_id)
        if server is None or spec.token not in ("", server.spec.token):
            raise PermanentFailure(f"there is no instance {instance_id}")
        self.volumes[spec.name] = instance_id
        return "/dev/simulated"

    def detach(self, name, instance_id):
        if self.volumes.get(name) == instance_id:
            self.volumes[name] = None

    def forget_volume(self, name):
        self.volumes.pop(name, None)


class Provider:
    can_stop = signals_shutdown = True
    check = SimulatedCloud.check
    runtime = SimulatedCloud.runtime
    controller_addresses = SimulatedCloud.controller_addresses

    def __init__(self, run, process):
        self._run, self._cloud, self._process = run, run.cloud, process
        self.idempotent = run.cloud.idempotent
        self.hosts_containers = run.cloud.hosts_containers

    def _call(self, what, act, *arguments):
        run = self._run
        self._process.step(f"before {what}")
        if run.strikes("cloud_fault"):
            raise run.random.choice((PassingFailure, PassingFailure, ProviderBug))(f"{what} failed")
        try:
            result = act(*arguments)
        finally:
            self._process.step(f"after {what}")
        if run.strikes("lost_reply"):
            raise PassingFailure(f"the reply to {what} was lost")
        return result

    def launch(self, spec):
        def act():
            self._run.invariants.on_launch(self._process, spec)
            return self._cloud.launch(spec)

        return self._call(f"launch {spec.machine} {spec.token[:4]}", act)

    def find(self, token):
        return self._call(f"find {token[:4]}", self._cloud.find, token)

    def instances(self):
        return self._call("list", self._cloud.listing)

    def release(self, instance_id, token=None):
        self._call(f"release {instance_id}", self._cloud.release, instance_id, token)

    def stop_instance(self, instance_id, token, *, force=False):
        self._call(f"stop {instance_id}", self._cloud.stop, instance_id, token, force)

    def start_instance(self, instance_id, token):
        self._call(f"start {instance_id}", self._cloud.start, instance_id, token)

    def zones(self, _wish):
        return self._cloud.zones

    def set_ingress(self, token, rules):
        self._call(f"set ingress {token[:4]}", self._cloud.set_ingress, token, rules)

    def volumes(self):
        return self

    def attach(self, spec, instance_id):
        return self._call(f"attach to {instance_id}", self._cloud.attach, spec, instance_id)

    def detach(self, name, instance_id):
        self._call(f"detach from {instance_id}", self._cloud.detach, name, instance_id)

    def names(self):
        return self._call("list volumes", lambda: list(self._cloud.volumes))

    def destroy(self, name):
        self._call("destroy volume", self._cloud.forget_volume, name)

    def disown(self, name):
        self._call("disown volume", self._cloud.forget_volume, name)
