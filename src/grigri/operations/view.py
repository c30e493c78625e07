"""An agent's view of its machine. Whatever changes what is read here must wake it."""

from grigri.domain.config import effective_config
from grigri.domain.names import machine_hostname
from grigri.domain.tasks import UNFINISHED
from grigri.operations.limits import limits_for_agents
from grigri.operations.nodes import roster_mark
from grigri.operations.profiles import profile_of
from grigri.operations.relations import group_of, takes_part
from grigri.operations.scope import AgentScope, Held, ModelScope
from grigri.operations.secrets.lifecycle import secrets_view
from grigri.operations.spaces import bound_addresses
from grigri.operations.storage.lifecycle import storage_view
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine
from grigri.store.records.relations import Member, Relation, Side
from grigri.store.records.tasks import Task
from grigri.store.tables import columns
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


def watch(model: AgentScope, request: Watch) -> View | Held[View]:
    machine = model.caller
    # An agent that has outlived a restore starts afresh.
    since = request.since if model.record.restored <= request.since <= model.revision else 0
    units = model.find(Unit, machine=machine.id, order=[columns(Unit).created, columns(Unit).name])
    changed = [unit for unit in units if unit.due > since]
    tasks = model.find(Task, machine=machine.id, status=UNFINISHED, order=[columns(Task).id])
    view = View(
        revision=model.revision,
        model=ModelView(
            model.record.uuid, model.record.name, model.config, limits_for_agents(model)
        ),
        machine=MachineView(
            machine.id,
            machine.life,
            machine.private_address,
            machine.hardware.get("availability-zone", ""),
            _containers(model),
        ),
        agent_digest=model.context.agent_digest,
        unit_names=tuple(unit.name for unit in units),
        units={unit.name: _unit_view(model, unit, since) for unit in changed},
        tasks=tuple(map(_task_view, tasks)),
        whole=not since,
        roster=roster_mark(model),
    )
    return view if not since or changed or machine.due > since else Held(view)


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
        )
        for each in model.find(
            Machine, parent=model.caller.id, hosted=True, order=[columns(Machine).id]
        )
        if each.token
    )


def _task_view(task: Task) -> TaskView:
    return TaskView(
        id=task.id,
        receiver=task.receiver,
        action=task.action,
        parameters=task.parameters,
        parallel=task.parallel,
        execution_group=task.execution_group,
        aborting=task.status == "aborting",
    )


def _unit_view(model: AgentScope, unit: Unit, since: int) -> UnitView:
    application = model.one(Application, unit.application)
    charm = model.charm(application.charm)
    meta = charm.meta
    since = since if unit.created <= since else 0
    relations = (
        _relation_view(model, unit, side, since)
        for side in model.find(Side, application=application.name)
        if takes_part(model, unit, side)
    )
    return UnitView(
        name=unit.name,
        life=unit.life,
        charm=CharmView(
            charm.url,
            charm.digest,
            (*meta.all_endpoints, *meta.extra_bindings),
            application.upgrades,
            application.force_upgrade,
        ),
        config={
            **dict.fromkeys(meta.options),
            **effective_config(meta.options, application.settings),
        },
        leader=application.leader == unit.name,
        leader_settings=application.leader_settings,
        relations={relation.id: relation for relation in relations if relation},
        ports=unit.ports,
        resolution=Resolution(unit.resolved, unit.resolved_with_retry) if unit.resolved else None,
        principal=unit.principal or "",
        trusted=application.trust,
        addresses=bound_addresses(model, application, model.caller),
        storage=storage_view(model, unit),
        secrets=secrets_view(model, unit, leader=application.leader == unit.name),
    )


def _relation_view(model: ModelScope, unit: Unit, side: Side, since: int) -> RelationView | None:
    relation = model.one(Relation, side.relation)
    own = model.get(Member, relation.id, unit.name)
    entered = own is not None and own.present
    if not entered and "dying" in (relation.life, unit.life):
        return None
    others = model.pluck(
        Member,
        "unit version departing",
        columns(Member).changed > since,
        columns(Member).unit != unit.name,
        relation=relation.id,
        application=side.remote,
        principal=group_of(unit, side),
    )
    (remote_version,) = model.pluck(Side, "version", relation=relation.id, application=side.remote)
    return RelationView(
        id=relation.id,
        endpoint=side.endpoint,
        life=relation.life,
        remote_application=side.remote,
        entered=entered,
        members={name: version for name, version, departing in others if not departing},
        departed=tuple(name for name, _, departing in others if departing and since),
        remote_application_version=remote_version,
        own_version=own.version if own else 0,
        own_application_version=side.version,
    )
