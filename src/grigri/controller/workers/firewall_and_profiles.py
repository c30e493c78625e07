"""The firewaller and the LXD profile updater: two jobs that keep an instance in step.

Each reads what the machine's units call for, and applies it through the provider. A failure is
shown as a warning in the machine's status.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from grigri.clouds.protocol import Cloud, Firewalled, PermanentFailure, Profiled
from grigri.controller.engine import Engine
from grigri.controller.timeouts import CALL_SECONDS, with_timeout
from grigri.domain.errors import GrigriError
from grigri.domain.lxd_profile import LxdProfile
from grigri.domain.ports import IngressRule
from grigri.operations.machines.launches import runs_unrecorded
from grigri.operations.machines.profiles import PROFILE, profile_of
from grigri.operations.networking.firewalls import FIREWALL, ingress_of
from grigri.operations.scope import ModelScope
from grigri.operations.status_history import record_warning
from grigri.store.records.applications import Unit
from grigri.store.records.controller import CloudBinding
from grigri.store.records.machines import Machine

T = TypeVar("T")

_WHILE_LAUNCHING = 5.0


def apply_profiles(engine: Engine, uuid: str, name: str) -> float | None:
    def apply(cloud: Cloud, machine: Machine, profile: LxdProfile) -> None:
        if isinstance(cloud, Profiled) and machine.instance_id:
            cloud.set_profile(machine.instance_id, profile)

    with suppress(PermanentFailure):  # It is the charm's to change, which asks for the job again.
        return _apply_to_instance(engine, uuid, name, PROFILE, profile_of, apply)
    return None


def apply_firewall(engine: Engine, uuid: str, name: str) -> float | None:
    def apply(cloud: Cloud, machine: Machine, rules: tuple[IngressRule, ...]) -> None:
        if isinstance(cloud, Firewalled) and machine.token:
            cloud.set_ingress(machine.token, rules)

    # Never given up: a port that should be closed must not stay open.
    return _apply_to_instance(engine, uuid, name, FIREWALL, ingress_of, apply)


def _apply_to_instance(
    engine: Engine,
    uuid: str,
    name: str,
    what: str,
    read: Callable[[ModelScope, str], T],
    apply: Callable[[Cloud, Machine, T], None],
) -> float | None:
    """The cloud's refusal is raised, once the machine's status shows it."""
    with engine.model(uuid) as model:
        machine = model.get(Machine, name)
        # A removal may be stuck for long, with units that still serve.
        if machine is None or not (machine.life == "alive" or model.exists(Unit, machine=name)):
            return None
        wanted, binding = read(model, name), model.one(CloudBinding, machine.site)
    if machine.instance_id is None:
        # The next launch reads what is wanted itself, but one in flight may have read it earlier.
        launching = machine.status.state == "pending" or runs_unrecorded(machine)
        return engine.database.clock() + _WHILE_LAUNCHING if launching else None
    failure = None
    try:
        with_timeout(CALL_SECONDS, lambda: apply(engine.cloud(binding.spec), machine, wanted))
    except GrigriError as error:
        failure = error
    if failure or what in machine.troubles:
        with engine.model(uuid, writes=True) as model:
            record_warning(model, name, what, str(failure or ""))
    if failure:
        raise failure
    return None
