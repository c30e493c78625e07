"""`set-leader`: handing an application's leadership to a chosen unit.

The old leader keeps its rights, so that a hook of its own can still commit, but its lease is no
longer renewed. The lead moves when its agent resigns, between two hooks, or else when the election
job finds that a whole lease has passed.
"""

from collections.abc import Iterator

from grigri.domain.errors import Conflict, failing_to
from grigri.operations.agents.leadership import end_handover, revoke_leadership, schedule_election
from grigri.operations.dry_run.formatters import formatter
from grigri.operations.job_failures import wait_summary
from grigri.operations.machines.stopped import require_running
from grigri.operations.route import route
from grigri.operations.scope import AgentScope, KeepWaiting, ModelScope
from grigri.store.records.applications import Application, Unit
from grigri.store.records.jobs import Job
from grigri.store.records.machines import Heartbeat, Machine
from grigri.wire.hooks import Committed
from grigri.wire.leadership import AwaitLeader, ResignLeadership, SetLeader
from grigri.wire.requests import Outcome
from grigri.wire.status import Progress


@route(access="admin", writes=True)
def set_leader(model: ModelScope, request: SetLeader) -> Outcome:
    unit = model.unit(request.unit)
    application = model.one(Application, unit.application)
    if application.leader == unit.name:
        end_handover(model, application)
        return model.outcome()
    with failing_to(f"make {unit.name} the leader"):
        _require_eligible(model, unit)
    application = model.update(application, successor=unit.name)
    if application.leader and not application.handover:
        model.update(application, handover=model.revision)
        model.wake_unit(application.leader)
        reason = f"{application.leader} has yet to resign, and its lease may still run"
        schedule_election(model, application.name, reason)
    elif not model.get(Job, "election", application.name):
        model.schedule("election", application.name)
    return model.outcome()


def _require_eligible(model: ModelScope, unit: Unit) -> None:
    if unit.life != "alive":
        raise Conflict("it is being removed", cure="choose another unit")
    require_running(model.one(Machine, unit.machine))
    if not model.get(Heartbeat, unit.machine):
        raise Conflict("its agent is not up", cure=f"run 'grigri why {unit.name}'")


@route(access="agent", writes=True)
def resign_leadership(model: AgentScope, request: ResignLeadership) -> Committed:
    model.check_history(request.history)
    unit = model.own_unit(request.unit)
    if model.one(Application, unit.application).handover == request.handover:
        revoke_leadership(model, unit)
    return Committed(model.due_of(unit))


@route(access="read", writes=False)
def await_leader(model: ModelScope, request: AwaitLeader) -> Progress | KeepWaiting[Progress]:
    unit = model.unit(request.unit)
    application = model.one(Application, unit.application)
    if application.leader == unit.name:
        return Progress(model.revision, (), ())
    if application.successor == unit.name and (job := model.get(Job, "election", unit.application)):
        return KeepWaiting(Progress(model.revision, (), (wait_summary(job),)))
    chosen = application.successor or application.leader or "no unit"
    return Progress(model.revision, (f"{chosen} was elected in place of {unit.name}",), ())


@formatter(Application, "successor")
def format_successor(
    _model: ModelScope, old: Application | None, new: Application
) -> Iterator[str]:
    if new.successor:
        yield f"make {new.successor} the leader of {new.name}"
    elif old and new.leader and new.leader == old.leader:
        yield f"keep {new.leader} as the leader of {new.name}"
