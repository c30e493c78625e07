"""What is wrong with the controller's own work: a job that fails or waits, or a node down."""

from collections.abc import Callable, Collection

import sqlalchemy as sa

from grigri.domain.times import format_duration
from grigri.operations.controller.nodes import nodes_in_status
from grigri.operations.job_failures import JobFailure, failures_to_show, wait_summary, waiting_jobs
from grigri.operations.scope import ModelScope
from grigri.operations.status.why.causes import RootCause
from grigri.store.records.applications import Unit
from grigri.store.records.jobs import Job, JobKind
from grigri.store.records.machines import Machine
from grigri.store.tables import columns
from grigri.wire.nodes import NodeInfo
from grigri.wire.why import Link

_UNIT, _MACHINE = columns(Unit), columns(Machine)
_AT_CLOUD = "Fix that in the cloud, or with 'update-credential' if it refuses a credential."
_ADVICE = {
    "survey": f"{_AT_CLOUD} Until then status may miss a change to an instance.",
    "release": f"{_AT_CLOUD} Until then the instance stays, and may cost money.",
    "tidy": _AT_CLOUD,
}


def job_causes(model: ModelScope, names: Collection[str]) -> list[RootCause]:
    failures, waits = failures_to_show(model), waiting_jobs(model)
    if not failures and not waits:
        return []
    is_wanted = concerning(model, names)
    causes = [_failure_cause(each) for each in failures if is_wanted(each.job)]
    return causes + [_wait_cause(job, model.now) for job in waits if is_wanted(job)]


def _wait_cause(job: Job, now: float) -> RootCause:
    link = Link(job.kind, "job", "waiting", f"for {format_duration(now - job.waiting_since)}")
    if job.kind != "unknown-instances":
        return RootCause("waiting", wait_summary(job), (link,), name="job-waiting")
    advice = (
        "They may be newer than a backup that was restored, so they are kept. 'grigri audit' "
        "lists them, and 'grigri audit --fix' destroys them, with their data."
    )
    return RootCause("warning", wait_summary(job), (link,), name="unknown-instances", advice=advice)


def _failure_cause(failure: JobFailure) -> RootCause:
    job = failure.job
    again = "now" if failure.is_being_retried else f"in {format_duration(job.due - failure.now)}"
    lasted = format_duration(failure.now - job.failing_since)
    attempts = f"attempt {job.attempts} failed, {lasted} after the first; trying again {again}"
    link = Link(job.kind, "job", "failing" if failure.is_persistent else "retrying", attempts)
    advice = _ADVICE.get(job.kind, "The controller's log may say more.")
    return RootCause(
        "error" if failure.is_persistent else "waiting",
        failure.summary,
        (link,),
        name="job-failing",
        advice=f"{advice} The controller tries again by itself.",
    )


def concerning(model: ModelScope, names: Collection[str]) -> Callable[[Job], bool]:
    """Tells if a job is about the named entities, their machines, or those machines' clouds."""
    if not names:
        return lambda _job: True
    named = sa.or_(*(each.in_(names) for each in (_UNIT.name, _UNIT.application, _UNIT.machine)))
    hosts = model.exists_for(Unit, _UNIT.machine == _MACHINE.id, named)
    machines = model.pluck(Machine, lambda m: (m.id, m.site), _MACHINE.id.in_(names) | hosts)
    subjects = {*names, *model.pluck(Unit, lambda u: u.name, named), *(id_ for id_, _ in machines)}
    sites = {site for _, site in machines}
    # A relation's number may also be a machine's.
    wanted: dict[JobKind, Collection[str]] = {"survey": sites, "force-relation": ()}
    return lambda job: job.subject in wanted.get(job.kind, subjects)


def node_causes(model: ModelScope) -> list[RootCause]:
    """For the controller's model. A node's machine that does not run is a cause by itself."""
    absent = [node for node in nodes_in_status(model) if node.status != "ha-enabled"]
    return [_node_cause(node) for node in absent if not model.exists(Machine, id=node.id, up=False)]


def _node_cause(node: NodeInfo) -> RootCause:
    link = Link(node.id, "node", node.status, "")
    if node.status == "ha-pending":
        advice = "If nobody is running 'grigri enable-ha', run it again to go on."
        return RootCause(
            "waiting",
            f"controller node {node.id} has not started",
            (link,),
            name="node-starting",
            advice=advice,
        )
    advice = "The other nodes do its work, and the controller can now lose one fewer."
    restart = f"grigri exec --machine {node.id} -- systemctl restart grigri-controller.service"
    return RootCause(
        "error",
        f"controller node {node.id} is down",
        (link,),
        name="node-down",
        advice=f"{advice} Its log may say why it stopped.",
        cures=(restart if node.on_machine else "grigri enable-ha",),
    )
