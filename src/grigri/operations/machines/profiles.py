"""The LXD profiles that charms bring. A hosted container gets its own from its host's agent."""

from grigri.clouds.registry import descriptor_of
from grigri.domain.charm import CharmMeta
from grigri.domain.errors import Denied
from grigri.domain.lxd_profile import LxdProfile, check_allowed, merged, read_profile
from grigri.operations.applications.revisions import as_run_at
from grigri.operations.route import route
from grigri.operations.scope import AgentScope, ModelScope
from grigri.operations.status_history import record_warning
from grigri.store.records.applications import Application, Unit
from grigri.store.records.controller import CloudBinding
from grigri.store.records.machines import Machine
from grigri.wire.networks import ReportProfile

PROFILE = "lxd-profile.yaml"


def check_profile(meta: CharmMeta, *, force: bool) -> None:
    check_allowed(read_profile(meta.lxd_profile), force=force)


def profile_of(model: ModelScope, machine: str) -> LxdProfile:
    """Those of all its units' charms as one."""
    rows = set(model.pluck(Unit, lambda u: (u.application, u.held_at), machine=machine))
    ordered = sorted(rows, key=lambda row: (row[0], row[1] or 0))
    applications = (as_run_at(model, model.one(Application, name), at) for name, at in ordered)
    return merged(read_profile(model.meta(each).lxd_profile) for each in applications)


def profiles_changed(model: ModelScope, machine: str) -> None:
    """A unit whose charm has, or had, a profile has come, gone or been refreshed."""
    found = model.machine(machine)
    if found.hosted and found.parent:
        model.wake_machine(found.parent)
    elif descriptor_of(model.one(CloudBinding, found.site).spec.type).runs_lxd:
        model.schedule("profiles", machine)
    elif profile_of(model, machine):
        model.warn(f"lxd-profile.yaml has no effect on machine {machine}, which LXD does not run")


@route(access="agent", writes=True)
def report_profile(model: AgentScope, request: ReportProfile) -> None:
    for container in model.find(Machine, id=request.machine):
        if container.parent != model.caller.id:
            raise Denied(f"machine {container.id} is not hosted by machine {model.caller.id}")
        record_warning(model, container.id, PROFILE, request.failure)
