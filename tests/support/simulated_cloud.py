"""A simulated cloud in memory, which fails, loses replies and lands launches late on demand."""

import itertools
from collections import Counter, deque
from dataclasses import replace

from grigri.clouds.protocol import Instance, PassingFailure
from grigri.domain.bases import DEFAULT_BASE, Runtime
from grigri.domain.errors import Invalid


class Crash(BaseException):
    """The controller is killed here: nothing that catches an Exception sees it."""


class SimulatedCloud:
    idempotent = False
    hosts_containers = True
    can_stop = signals_shutdown = True

    def __init__(self):
        self.running = {}  # instances by id
        self.specs = {}  # what each was launched with
        self.launches = 0
        self.most_at_once = 0
        # What the coming launches do in turn: raise an exception, or one of the words below.
        self.faults = deque()
        self.release_faults = deque()
        self.power_faults = deque()
        self.off = set()  # the ids of the instances whose agents do not run
        self.slow_to_stop = False  # whether only `power_off`, or force, ends a shutdown
        self.restarts = Counter()  # by instance id
        self._late = []
        self._numbers = itertools.count(1)

    def check(self, wish):
        if wish.directive and not wish.directive.startswith("zone="):
            raise Invalid(f"unknown placement directive {wish.directive}", cure="use zone=")
        return []

    def runtime(self, base):
        base = base or DEFAULT_BASE
        return Runtime(base, base.python, "amd64")

    def controller_addresses(self, public):
        return ["127.0.0.1:1"]

    def launch(self, spec):
        self.launches += 1
        fault = self.faults.popleft() if self.faults else None
        if isinstance(fault, BaseException):
            raise fault
        if fault in ("late", "crash-and-late"):
            self._late.append(spec)
            raise Crash if fault == "crash-and-late" else PassingFailure("timed out")
        instance = self._create(spec)
        if fault == "lost-reply":
            raise PassingFailure("connection reset")
        if fault == "crash-after":
            raise Crash
        return instance

    def land_late_launches(self):
        while self._late:
            self._create(self._late.pop())

    def _create(self, spec):
        number = next(self._numbers)
        address = f"10.0.{number // 250}.{number % 250 + 1}"
        instance = Instance(f"i-{number}", spec.token, "running", "Running", (address,))
        self.running[instance.id], self.specs[instance.id] = instance, spec
        self.most_at_once = max(self.most_at_once, len(self.running))
        return instance

    def find(self, token):
        return [each for each in self.running.values() if each.token == token]

    def instances(self):
        return list(self.running.values())

    def release(self, instance_id, token=None):
        if self.release_faults:
            raise self.release_faults.popleft()
        self.running.pop(instance_id, None)

    def stop_instance(self, instance_id, token, *, force=False):
        if self.power_faults:
            raise self.power_faults.popleft()
        if instance_id in self.running and (
            force or (self.signals_shutdown and not self.slow_to_stop)
        ):
            self.power_off(instance_id)

    def power_off(self, instance_id):
        self.off.add(instance_id)
        stopped = replace(self.running[instance_id], state="stopped", message="Stopped")
        self.running[instance_id] = stopped

    def start_instance(self, instance_id, token):
        """As in a public cloud, it gets a new address in front of its own."""
        if self.power_faults:
            raise self.power_faults.popleft()
        if (found := self.running.get(instance_id)) and found.state == "stopped":
            self.off.discard(instance_id)
            self.restarts[instance_id] += 1
            addresses = f"192.0.2.{self.restarts.total()}", found.addresses[-1]
            self.running[instance_id] = replace(
                found, state="running", message="Running", addresses=addresses
            )

    def open(self):
        pass

    def clear(self):
        self.running.clear()
