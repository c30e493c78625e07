"""The power job: has a machine's cloud stop or start its instance, until the cloud agrees.

A step counts only if the machine has not moved on while the cloud was asked. A container that its
host's agent made is switched by that agent, and this job only says what it waits for.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from grigri.clouds.protocol import Cloud, Instance, PermanentFailure, Stoppable
from grigri.controller.engine import Engine
from grigri.controller.timeouts import CALL_SECONDS, with_timeout
from grigri.controller.workers.failures import cause_of
from grigri.controller.workers.instance_poller import instance_status, poll_soon
from grigri.operations.machines import power
from grigri.operations.machines.instances import ObservedInstance
from grigri.operations.machines.stopped import is_refused
from grigri.operations.scope import ModelScope
from grigri.store.records.controller import CloudBinding
from grigri.store.records.machines import Machine

_FIRST_PAUSE, _LONGEST_PAUSE = 0.2, 15.0
_PAUSE_AFTER_REFUSAL = 60.0


def switch_power(engine: Engine, uuid: str, name: str) -> float | None:
    """A job: take one machine a step towards off or on. Returns when to look at it again."""
    with engine.model(uuid, writes=True) as model:
        if (machine := power.switching(model, name)) is None:
            return None
        obstacle, binding = power.obstacle(model, machine), model.one(CloudBinding, machine.site)
        if obstacle or (machine.hosted and not is_refused(machine)):
            machine = power.record_progress(model, machine, obstacle)
    if not (obstacle or machine.hosted):
        switch = _Switch(engine, uuid, engine.cloud(binding.spec))
        machine = switch.step(machine)
        if machine.power == "booting":
            poll_soon(engine, binding.name)  # An address may come only with the boot.
    if machine.power in ("on", "off", "booting"):
        return None
    now = engine.database.clock()
    if is_refused(machine):
        return now + _PAUSE_AFTER_REFUSAL
    return now + min(max((now - machine.status.since) / 4, _FIRST_PAUSE), _LONGEST_PAUSE)


@dataclass(frozen=True)
class _Switch:
    engine: Engine
    uuid: str
    cloud: Cloud

    def step(self, machine: Machine) -> Machine:
        if machine.power in ("draining", "off"):
            return self._look(machine)
        if machine.power == "starting" and (machine := self._look(machine)).power != "starting":
            return machine
        try:
            if not isinstance(cloud := self.cloud, Stoppable):
                raise PermanentFailure("its cloud can no longer power a machine off and on")
            with_timeout(CALL_SECONDS, partial(_ask, cloud, machine))
        except PermanentFailure as refusal:
            return self._commit(machine, partial(power.record_refusal, cause=cause_of(refusal)))
        if is_refused(machine):
            machine = self._commit(machine, power.record_progress)
        machine = self._look(machine)
        if machine.power == "stopping" and not cloud.signals_shutdown:
            return self._commit(machine, power.hand_to_agent)
        return machine

    def _look(self, machine: Machine) -> Machine:
        """One that has vanished or failed is left to the instance poller."""
        own = _instance_of(machine, partial(self.cloud.find, machine.token or ""))
        if own and own.state == "incomplete":  # So `find` may call one that is off, for a launch.
            own = _instance_of(machine, self.cloud.instances)
        if own and own.state == "stopped":
            return self._commit(machine, partial(power.record_instance_off, seen=_observed(own)))
        if own and own.state == "running":
            return self._commit(machine, partial(power.record_instance_on, seen=_observed(own)))
        if machine.power in ("draining", "off") or is_refused(machine):
            return machine
        said = (
            f"its instance is {own.message or own.state}" if own else "its instance is not listed"
        )
        return self._commit(machine, partial(power.record_progress, doing=said))

    def _commit(self, before: Machine, step: Callable[[ModelScope, Machine], object]) -> Machine:
        with self.engine.model(self.uuid, writes=True) as model:
            machine = power.switching(model, before.id)
            if machine and (machine.power, machine.stopped_at) == (before.power, before.stopped_at):
                step(model, machine)
                return model.one(Machine, before.id)
        return before


def _ask(cloud: Stoppable, machine: Machine) -> None:
    """Also of an instance that is off already, so that its cloud keeps it so."""
    instance, token = machine.instance_id or "", machine.token or ""
    if machine.is_halted:
        cloud.stop_instance(instance, token, force=machine.power == "killing")
    else:
        cloud.start_instance(instance, token)


def _instance_of(machine: Machine, listing: Callable[[], list[Instance]]) -> Instance | None:
    launched = (each for each in with_timeout(CALL_SECONDS, listing) if each.token == machine.token)
    return next((i for i in launched if i.id == machine.instance_id or i.id_is_lost), None)


def _observed(instance: Instance) -> ObservedInstance:
    return ObservedInstance(*instance_status(instance), instance.addresses)
