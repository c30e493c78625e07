"""Jobs that bring a running instance in step with its units: LXD profiles and firewall rules."""

from collections.abc import Callable
from typing import TypeVar

from grigri.clouds.protocol import Cloud, Firewalled, PassingFailure, Profiled
from grigri.controller.engine import Engine
from grigri.controller.timeouts import CALL_SECONDS, within
from grigri.domain.errors import GrigriError
from grigri.domain.ingress import IngressRule
from grigri.domain.lxd_profile import LxdProfile
from grigri.operations.history import record_warning
from grigri.operations.machines.launches import runs_unrecorded
from grigri.operations.machines.profiles import PROFILE, profile_of
from grigri.operations.networking.firewalls import FIREWALL, ingress_of
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Unit
from grigri.store.records.controller import CloudBinding
from grigri.store.records.machines import Machine

T = TypeVar("T")

_AGAIN_AFTER = 5.0
_AGAIN_AFTER_REFUSAL = 60.0


def apply_profiles(engine: Engine, uuid: str, name: str) -> float | None:
    def apply(cloud: Cloud, machine: Machine, profile: LxdProfile) -> None:
        if isinstance(cloud, Profiled) and machine.instance_id:
            cloud.set_profile(machine.instance_id, profile)

    failure = _adjust(engine, uuid, name, PROFILE, profile_of, apply)
    return engine.database.clock() + _AGAIN_AFTER if isinstance(failure, PassingFailure) else None


def apply_firewall(engine: Engine, uuid: str, name: str) -> float | None:
    def apply(cloud: Cloud, machine: Machine, rules: tuple[IngressRule, ...]) -> None:
        if isinstance(cloud, Firewalled) and machine.token:
            cloud.set_ingress(machine.token, rules)

    if (failure := _adjust(engine, uuid, name, FIREWALL, ingress_of, apply)) is None:
        return None
    # Never given up: a port that should be closed must not stay open.
    pause = _AGAIN_AFTER if isinstance(failure, PassingFailure) else _AGAIN_AFTER_REFUSAL
    return engine.database.clock() + pause


def _adjust(
    engine: Engine,
    uuid: str,
    name: str,
    what: str,
    read: Callable[[ModelScope, str], T],
    apply: Callable[[Cloud, Machine, T], None],
) -> GrigriError | None:
    """Returns the failure, if there was one. The machine's status shows it too."""
    with engine.model(uuid) as model:
        machine = model.get(Machine, name)
        # A removal may be stuck for long, with units that still serve.
        if machine is None or not (machine.life == "alive" or model.exists(Unit, machine=name)):
            return None
        wanted, binding = read(model, name), model.one(CloudBinding, machine.site)
    if machine.instance_id is None:
        # The next launch reads what is wanted itself, but one in flight may have read it earlier.
        launching = machine.status.state == "pending" or runs_unrecorded(machine)
        return PassingFailure("it is launching") if launching else None
    failure = None
    try:
        within(CALL_SECONDS, lambda: apply(engine.cloud(binding.spec), machine, wanted))
    except GrigriError as error:
        failure = error
    if failure or what in machine.troubles:
        with engine.model(uuid, writes=True) as model:
            record_warning(model, name, what, str(failure or ""))
    return failure
