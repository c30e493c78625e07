"""A simulated cloud in memory, which fails, loses replies and lands launches late on demand."""

import itertools
from collections import deque

from grigri.clouds.protocol import Instance, PassingFailure
from grigri.domain.bases import DEFAULT_BASE, Runtime
from grigri.domain.errors import Invalid


class Crash(BaseException):
    """The controller is killed here: nothing that catches an Exception sees it."""


class SimulatedCloud:
    idempotent = False
    hosts_containers = True

    def __init__(self):
        self.running = {}  # instances by id
        self.specs = {}  # what each was launched with
        self.launches = 0
        self.most_at_once = 0
        # What the coming launches do in turn: raise an exception, or one of the words below.
        self.faults = deque()
        self.release_faults = deque()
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

    def open(self):
        pass

    def clear(self):
        self.running.clear()
