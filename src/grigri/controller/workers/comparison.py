"""Comparing a cloud's instances with the machines: the one place that decides what to release.

The instance poller and `audit` both ask here, and it changes nothing. A machine is read before the
listing to tell whether its instance has vanished, and after it to tell whether an instance is a
stray, so a launch in between is taken for neither. In doubt, an instance is kept.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

from grigri.clouds.protocol import Cloud, Instance
from grigri.controller.engine import Engine
from grigri.controller.timeouts import CALL_SECONDS, with_timeout
from grigri.operations.machines.instances import has_vanished
from grigri.operations.models.models import CONTROLLER_MODEL
from grigri.operations.scope import ControllerScope
from grigri.store.records.machines import KeptInstance, Machine, RetiredToken
from grigri.store.records.models import Model
from grigri.store.records.snapshots import Snapshot
from grigri.store.tables import columns

_HAS_TOKEN = columns(Machine).token.is_not(None)


@dataclass(frozen=True)
class Pairing:
    """A machine that has a launch token, and what the cloud lists under that."""

    model: str
    machine: Machine
    own: Instance | None  # not the recorded one, if the agent runs on another
    vanished: bool = False


@dataclass(frozen=True)
class Stray:
    kind: Literal["orphan", "duplicate", "unknown"]
    instance: Instance
    reason: str
    model: str = ""
    machine: str = ""
    # "doubtful" may hold the machine's agent, and "too early" is so until that agent has started.
    verdict: Literal["release", "doubtful", "too early"] = "release"


@dataclass
class Comparison:
    pairings: list[Pairing] = field(default_factory=list)
    strays: list[Stray] = field(default_factory=list)


def compare(engine: Engine, cloud: Cloud, binding: str, token: str | None = None) -> Comparison:
    """For all of a cloud binding's instances, or for those of one launch."""
    with engine.controller() as scope:
        began = scope.now
        before = _owners(scope, site=binding, hosted=False, **({"token": token} if token else {}))
    listed: defaultdict[str, list[Instance]] = defaultdict(list)
    for instance in with_timeout(
        CALL_SECONDS, partial(cloud.find, token) if token else cloud.instances
    ):
        listed[instance.token].append(instance)
    result, unexplained = Comparison(), dict(listed)
    for each, (uuid, machine) in before.items():
        if [instance.id for instance in listed[each]] in ([], [machine.instance_id]):
            unexplained.pop(each, None)
            _pair(result, uuid, machine, listed[each], began)
    if unexplained:
        with engine.controller() as scope:
            _explain(result, scope, binding, unexplained, began)
    return result


def _owners(scope: ControllerScope, **filters: Any) -> dict[str, tuple[str, Machine]]:
    return {
        machine.token: (uuid, machine)
        for uuid in scope.pluck(Model, lambda m: m.uuid)
        for machine in scope.model(uuid).find(Machine, _HAS_TOKEN, **filters)
        if machine.token
    }


def _explain(
    result: Comparison,
    scope: ControllerScope,
    binding: str,
    listed: dict[str, list[Instance]],
    listed_at: float,
) -> None:
    """A token is stored before its instance can exist, so the store knows all that was listed."""
    owners = _owners(scope, token=list(listed))
    retired = {each.token: each for each in scope.find(RetiredToken, token=list(listed))}
    kept = set(scope.pluck(KeptInstance, lambda k: k.token, token=list(listed)))
    for contents in scope.pluck(Snapshot, lambda s: s.contents, step="restoring"):
        kept.update(contents.tokens)  # Their instances come back before their machines do.
    # The controller's own machine loses its record before its instance.
    is_ending = not scope.exists(Model, name=CONTROLLER_MODEL, life="alive")
    for token, found in listed.items():
        if token in owners:
            uuid, machine = owners[token]
            if machine.site == binding and not machine.hosted:  # Bindings may share an account.
                _pair(result, uuid, machine, found, listed_at)
        elif token in kept:
            continue
        elif launch := retired.get(token):
            reason = "its launch was given up, or its machine removed"
            result.strays += [
                Stray("orphan", each, reason, launch.model_uuid, launch.machine) for each in found
            ]
        elif not is_ending:
            reason = "it is marked as this controller's, which has no record of its launch"
            result.strays += [Stray("unknown", each, reason) for each in found]


def _pair(
    result: Comparison, uuid: str, machine: Machine, found: Sequence[Instance], listed_at: float
) -> None:
    if machine.instance_id is None:  # Its launch is under way, and may yet claim any of them.
        result.pairings.append(Pairing(uuid, machine, None))
        return
    found = [replace(each, id=machine.instance_id) if each.id_is_lost else each for each in found]
    live = [each for each in found if each.state != "releasing"]
    recorded = next((each for each in live if each.id == machine.instance_id), None)
    others = [each for each in live if each is not recorded]
    booted = _with_agent(machine, recorded, others) if others else None
    own = booted or recorded
    vanished = own is None and has_vanished(machine, listed_at)
    result.pairings.append(Pairing(uuid, machine, own, vanished))
    result.strays += [
        Stray("duplicate", each, "the cloud is still releasing it", uuid, machine.id)
        for each in found
        if each.state == "releasing" and each.id != machine.instance_id
    ]
    for each in (each for each in live if each is not own):
        stray = partial(Stray, "duplicate", each, model=uuid, machine=machine.id)
        if own and (booted or (machine.failed and not machine.hostname)):
            result.strays.append(stray(f"the machine's own instance is {own.id}"))
        elif not machine.hostname:
            reason = "it is kept until the machine's agent has started, here or on another"
            result.strays.append(stray(reason, verdict="too early"))
        else:
            reason = (
                f"the agent of machine {machine.id} may run on it, or on {machine.instance_id}; "
                "delete the spare one with the cloud's own tools"
            )
            result.strays.append(stray(reason, verdict="doubtful"))


def _with_agent(
    machine: Machine, recorded: Instance | None, others: Sequence[Instance]
) -> Instance | None:
    """Of several under one token only the first to boot can enrol. Its addresses tell which.

    One that two of them have, such as a container bridge's, tells nothing.
    """
    heard = {a.partition("/")[0] for nic in machine.interfaces.values() for a in nic.addresses}
    claims = [(each, heard.intersection(each.addresses)) for each in others]
    if recorded:
        addresses = recorded.addresses or machine.provider_addresses
        claims.append((recorded, heard.intersection(addresses)))
    holders = Counter(address for _, held in claims for address in held)
    found = [each for each, held in claims if any(holders[address] == 1 for address in held)]
    return found[0] if len(found) == 1 else None
