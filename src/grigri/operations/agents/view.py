"""The agent's watcher: its view of its machine. Whatever changes that view must wake it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from hashlib import sha256
from operator import attrgetter
from typing import NamedTuple

import msgspec

from grigri.domain.cloud import PowerSwitch
from grigri.domain.config import effective_config
from grigri.domain.names import machine_hostname
from grigri.domain.tasks import UNFINISHED
from grigri.operations.agents.relation_views import relation_news, relation_views
from grigri.operations.applications.revisions import as_run_at
from grigri.operations.controller.nodes import nodes_fingerprint
from grigri.operations.controller_settings import limits_for_agents
from grigri.operations.machines.profiles import profile_of
from grigri.operations.machines.ssh_keys import machine_config
from grigri.operations.marks import Changed, changed_since
from grigri.operations.networking.spaces import bound_addresses
from grigri.operations.route import route
from grigri.operations.scope import AgentScope, KeepWaiting, ModelScope
from grigri.operations.secrets.lifecycle import secrets_views
from grigri.operations.storage.views import doomed_storage, storage_views
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine
from grigri.store.records.tasks import Task
from grigri.wire.agent import Watch
from grigri.wire.view import (
    CharmView,
    ContainerView,
    MachineView,
    ModelView,
    RelationView,
    Resolution,
    TaskView,
    UnitView,
    View,
)

_SWITCHES: dict[str, PowerSwitch] = {"stopping": "stop", "killing": "kill"}


@route(access="agent", writes=False)
def watch(model: AgentScope, request: Watch) -> View | KeepWaiting[View]:
    machine = model.caller
    # An agent that has outlived a restore starts afresh.
    since = request.since if model.record.restored <= request.since <= model.revision else 0
    # Ordered here: SQLite would rather read all the model's rows in order than sort a machine's.
    units = sorted(model.find(Unit, machine=machine.id), key=attrgetter("created", "name"))
    last_change = max((unit.due for unit in units), default=0)
    is_due = not since or max(last_change, machine.due) > since
    if request.agent_digest != model.context.agent_digest:
        since = 0  # Another release's agent would take what news leaves out for gone.
        is_due |= bool(request.agent_digest)  # It has come from a node of that release.
    changed = [unit for unit in units if unit.due > since]
    tasks = dict(
        model.pluck(Task, lambda t: (t.id, t.status), machine=machine.id, status=UNFINISHED)
    )
    known = {n for n in tasks if since and n <= request.last_task and tasks[n] != "aborting"}
    units_news = _unit_views(model, changed, since)
    for name, unit in units_news.items():
        if since and request.settings_digests.get(name) == unit.settings_digest:
            units_news[name] = replace(unit, config={}, leader_settings={})
    view = View(
        revision=model.revision,
        model=_model_view(model, request.config_digest if since else ""),
        machine=MachineView(
            machine.id,
            machine.life,
            machine.private_address,
            machine.hardware.get("availability-zone", ""),
            _containers(model),
            doomed_storage(model, machine.id),
            machine.tunnel_call,
            machine.is_halted or bool(model.record.frozen),
            machine.stopped_at,
            machine.power == "halting",
        ),
        agent_digest=model.context.agent_digest,
        unit_names=tuple(unit.name for unit in units),
        units=units_news,
        tasks=tuple(_task_view(model, number) for number in sorted(tasks.keys() - known)),
        unchanged_tasks=tuple(sorted(known)),
        whole=not since,
        roster=nodes_fingerprint(model),
        restored=model.record.restored,
        snapshot_history=model.record.snapshot_history,
    )
    return view if is_due else KeepWaiting(view)


def _model_view(model: ModelScope, known_digest: str) -> ModelView:
    config = machine_config(model)
    digest = _digest(config)
    return ModelView(
        model.record.uuid,
        model.record.name,
        {} if digest == known_digest else config,
        limits_for_agents(model),
        digest,
    )


def _digest(settings: object) -> str:
    return sha256(msgspec.json.encode(settings)).hexdigest()[:32]


def _containers(model: AgentScope) -> tuple[ContainerView, ...]:
    return tuple(
        ContainerView(
            id=each.id,
            kind="kvm" if "/kvm/" in each.id else "lxd",
            token=each.token,
            hostname=machine_hostname(model.record.uuid, each.id),
            base=each.base,
            constraints=each.constraints,
            errand=each.errand,
            attempt=each.attempts,
            profile=profile_of(model, each.id),
            switch=_switch(model.caller, each),
        )
        for each in sorted(model.find(Machine, parent=model.caller.id), key=attrgetter("id"))
        if each.hosted and each.token
    )


def _switch(host: Machine, container: Machine) -> PowerSwitch:
    if container.power == "starting":
        return "" if host.is_halted else "start"
    return _SWITCHES.get(container.power, "")


def _task_view(model: ModelScope, number: int) -> TaskView:
    task = model.one(Task, number)
    return TaskView(
        id=task.id,
        receiver=task.receiver,
        action=task.action,
        parameters=task.parameters,
        parallel=task.parallel,
        execution_group=task.execution_group,
        aborting=task.status == "aborting",
        history=model.record.restored,
    )


def _unit_views(model: AgentScope, units: Sequence[Unit], since: int) -> dict[str, UnitView]:
    """Queries go by machine and by application. Only relations take some for each unit."""
    if not units:
        return {}
    named = {unit.name: unit for unit in units}
    applications = {name: model.one(Application, name) for name in {u.application for u in units}}
    leaders = {name: a.leader for name, a in applications.items() if a.leader and a.leader in named}
    revisions = {
        (name, held_at): as_run_at(model, applications[name], held_at)
        for name, held_at in {(u.application, u.held_at) for u in units}
    }
    shared = {key: _shared_by_units(model, each) for key, each in revisions.items()}
    charms = {key: _charm_view(model, each) for key, each in revisions.items()}
    changed = changed_since(model, units, since)
    changed_storage = {name: tuple(marked["storage"]) for name, marked in changed.items()}
    changed_secrets = {name: tuple(marked["secret"]) for name, marked in changed.items()}
    relations = {
        name: _relations(model, u, revisions[u.application, u.held_at], since, changed.get(name))
        for name, u in named.items()
    }
    storage = storage_views(model, named, changed_storage)
    secrets = secrets_views(model, named, leaders, changed_secrets)
    return {
        name: shared[unit.application, unit.held_at](
            name=name,
            charm=_after_turn(charms[unit.application, unit.held_at], unit),
            life=unit.life,
            leader=leaders.get(unit.application) == name,
            relations=relations[name].views,
            changed_relations=relations[name].changed,
            ports=unit.ports,
            resolution=_resolution(unit),
            principal=unit.principal or "",
            storage=storage[name],
            changed_storage=changed_storage.get(name),
            secrets=secrets[name],
            created=unit.created,
            handover=_handover(applications[unit.application], name),
            faults={
                each.id: each.fault
                for each in applications[unit.application].faults
                if each.applies_to(name)
            },
        )
        for name, unit in named.items()
    }


def _handover(application: Application, unit: str) -> int:
    return application.handover if application.leader == unit else 0


def _shared_by_units(model: AgentScope, application: Application) -> partial[UnitView]:
    meta = model.meta(application)
    config = {**dict.fromkeys(meta.options), **effective_config(meta.options, application.settings)}
    return partial(
        UnitView,
        config=config,
        leader_settings=application.leader_settings,
        settings_digest=_digest([config, application.leader_settings]),
        trusted=application.trust,
        addresses=bound_addresses(model, application, model.caller),
    )


def _charm_view(model: ModelScope, application: Application) -> CharmView:
    charm = model.charm(application.charm)
    bindings = (*charm.meta.all_endpoints, *charm.meta.extra_bindings)
    return CharmView(
        charm.url, charm.digest, bindings, application.upgrades, application.force_upgrade
    )


def _after_turn(charm: CharmView, unit: Unit) -> CharmView:
    """A rollout asks for upgrade-charm unit by unit."""
    return replace(charm, upgrades=unit.upgrades) if unit.upgrades > charm.upgrades else charm


class _Relations(NamedTuple):
    views: dict[int, RelationView]
    changed: tuple[int, ...] | None = None  # the ids that they are about, if they are news


def _relations(
    model: ModelScope, unit: Unit, application: Application, since: int, marked: Changed | None
) -> _Relations:
    # During a rollout, there may be a peer relation that only the other charm has.
    endpoints = model.meta(application).all_endpoints
    has_new_charm = since < max(application.upgrades, unit.upgrades)
    if marked is None or has_new_charm:
        return _Relations(relation_views(model, unit, endpoints))
    views, changed = relation_news(model, unit, endpoints, since)
    deleted = map(int, marked["relation"])
    return _Relations(views, tuple(sorted(changed.union(deleted))))


def _resolution(unit: Unit) -> Resolution | None:
    return Resolution(unit.resolved, unit.resolved_with_retry) if unit.resolved else None
