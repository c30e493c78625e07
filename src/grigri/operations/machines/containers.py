"""Container operations: a host's agent is asked to launch or release one, and reports back."""

from grigri.domain.errors import Denied
from grigri.operations.machines import instances, launches, power
from grigri.operations.route import route
from grigri.operations.scope import AgentScope, ModelScope
from grigri.operations.status_history import set_machine_status
from grigri.store.records.machines import Machine, RetiredToken
from grigri.wire.containers import FindDiscarded, ReportContainer, ReportPower

_OBSERVED = {
    "on": instances.ObservedInstance("running", "Running", ()),
    "off": instances.ObservedInstance("stopped", instances.POWERED_OFF, ()),
    "frozen": instances.ObservedInstance("stopped", "Frozen", ()),
}


def ask_to_launch(model: ModelScope, container: Machine) -> None:
    if not container.errand and container.parent:
        # Its host finds it by its token, so a repeat cannot make a second container.
        model.update(launches.begin_attempt(model, container, keep_token=True), errand="launch")
        model.wake_machine(container.parent)


def ask_to_release(model: ModelScope, container: Machine) -> None:
    host = model.machine(container.parent or "")
    if container.token is None or not host.up:
        # It goes with its host's instance; or that agent, once back, deletes what it is not shown.
        launches.record_release(model, container)
    elif container.errand != "release":
        model.update(container, errand="release")
        model.wake_machine(host.id)


@route(access="agent", writes=True)
def report_container(model: AgentScope, request: ReportContainer) -> None:
    container = model.get(Machine, request.machine)
    if container and container.parent != model.caller.id:
        raise Denied(f"machine {container.id} is not hosted by machine {model.caller.id}")
    if not container or (container.token, container.attempts) != (request.token, request.attempt):
        return
    message = request.message.strip() or "its host gave no reason"
    if container.errand == "launch" and request.outcome == "working":
        set_machine_status(model, container, "pending", message, instance=("allocating", message))
    elif container.errand and request.outcome != "working":
        _end_operation(model, container, request, message)


@route(access="agent", writes=True)
def report_power(model: AgentScope, request: ReportPower) -> None:
    for container in model.find(Machine, parent=model.caller.id):
        state = request.containers.get(container.token or "", "")
        if not container.instance_id or (observed := _OBSERVED.get(state)) is None:
            continue
        if switching := power.switching(model, container.id):
            if refusal := request.refusals.get(container.token or ""):
                power.record_refusal(model, switching, refusal)
            elif state != "frozen":
                record = power.record_instance_on if state == "on" else power.record_instance_off
                record(model, switching, observed)
        elif instances.has_changed(container, observed):
            instances.record_observation(model, container, observed)


@route(access="agent", writes=False)
def find_discarded(model: AgentScope, request: FindDiscarded) -> tuple[str, ...]:
    """A restored store has never heard of a container that was made after its backup."""
    wanted = model.pluck(Machine, lambda m: m.token, parent=model.caller.id)
    return tuple(
        token
        for token in request.tokens
        if token not in wanted
        and (not model.record.restored or model.exists(RetiredToken, token=token))
    )


def _end_operation(
    model: AgentScope, container: Machine, report: ReportContainer, message: str
) -> None:
    releasing = container.errand == "release"
    if releasing and report.outcome == "launched":
        return  # The end of the operation before this one.
    container = model.update(container, errand="")
    model.wake_machine(model.caller.id)
    model.schedule("provision", container.id)
    if releasing and report.outcome == "released":
        launches.record_release(model, container)
    elif releasing:
        launches.record_release_failure(model, container, message)
    elif report.outcome == "launched":
        launches.record_instance(
            model, container, report.instance_id, (), {}, ("running", "Running")
        )
    elif report.outcome == "passing-failure":
        launches.record_transient_failure(model, container, message)
    else:
        launches.record_failure(model, container, message)
