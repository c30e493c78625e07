"""Deploying a charm as a new application."""

from collections.abc import Sequence

from grigri.domain.bases import Base, Runtime, parse_base
from grigri.domain.charm import CharmMeta
from grigri.domain.config import parse_settings
from grigri.domain.constraints import parse_constraints
from grigri.domain.errors import Conflict, Invalid, failing_to, quoted
from grigri.domain.names import check_application
from grigri.domain.placement import NewMachine, OnMachine, parse_placement
from grigri.domain.runtime import check_agent_can_run, check_charm_can_run, choose_base
from grigri.operations.charms import charm_for, uploaded_charm
from grigri.operations.history import record_birth
from grigri.operations.machines import check_count, default_base, rules_for, warn_of_stand_in
from grigri.operations.models import require_alive
from grigri.operations.profiles import check_profile
from grigri.operations.relations import add_peer_relations
from grigri.operations.resources import set_resources
from grigri.operations.scope import ModelScope
from grigri.operations.spaces import bind
from grigri.operations.storage.lifecycle import set_directives
from grigri.operations.units import add_units_to
from grigri.store.records.applications import Application
from grigri.wire.applications import ChooseRuntime, Deploy
from grigri.wire.requests import Outcome


def choose_runtime(model: ModelScope, request: ChooseRuntime) -> Runtime:
    return runtime_for(model, request.supported, request.base, request.to, request.force)


def deploy(model: ModelScope, request: Deploy) -> Outcome:
    meta = uploaded_charm(model, request.charm)
    name = meta.name if request.name is None else request.name
    with failing_to(f"deploy {quoted(name)}"):
        count = _unit_count(meta, request)
        application = add_application(model, name, request)
        add_units_to(
            model, application, count, request.to, request.attach_storage, force=request.force
        )
    revision = model.charm(application.charm).revision
    source = "charm-hub" if request.origin else "local"
    channel = f" in channel {application.channel}" if application.channel else ""
    model.note(
        f'Deployed "{name}" from {source} charm "{meta.name}", revision {revision}{channel} '
        f"on {application.base}/stable"
    )
    return model.outcome()


def add_application(model: ModelScope, name: str, request: Deploy) -> Application:
    """All of a deploy but its units."""
    meta = uploaded_charm(model, request.charm)
    require_alive(model)
    check_name_is_free(model, check_application(name))
    settings = parse_settings(meta.options, request.config)
    runtime = runtime_for(model, meta.bases, request.base, request.to, request.force)
    check_charm_can_run(meta, runtime, force=request.force)
    check_profile(meta, force=request.force)
    application = Application(
        name=name,
        charm=charm_for(model, request, meta).url,
        base=runtime.base,
        constraints=parse_constraints(request.constraints),
        settings={key: value for key, value in settings.items() if value is not None},
        since=model.now,
        channel=request.origin.channel if request.origin else "",
        trust=request.trust,
    )
    application = bind(model, model.insert(application), request.bindings)
    record_birth(model, name, name)
    set_directives(model, application, request.storage)
    set_resources(model, application, request.resources)
    add_peer_relations(model, application)
    return application


def _unit_count(meta: CharmMeta, request: Deploy) -> int:
    if not meta.subordinate:
        count = 1 if request.num_units is None else request.num_units
        check_count(count, "units", least=0)
        return count
    if request.to or request.constraints or (request.num_units or 0) > 1:
        raise Invalid(
            "a subordinate application takes no --num-units, --to or --constraints",
            cure="it gets its units when it is integrated with a principal",
        )
    return 0


def check_name_is_free(model: ModelScope, name: str) -> None:
    if existing := model.get(Application, name):
        if existing.life == "dying":
            raise Conflict(
                "application already exists, and is being removed",
                cure="run 'grigri wait' first, or choose another name",
            )
        raise Conflict(
            "application already exists",
            cure=f"give the new one another name, or run 'grigri add-unit {name}'",
        )


def runtime_for(
    model: ModelScope, supported: Sequence[Base], base: str | None, to: Sequence[str], force: bool
) -> Runtime:
    """The first placement decides: a machine that exists, or a manual host, has its own base."""
    first = parse_placement(to[0].partition(",")[0], model.warn) if to else NewMachine()
    rules = rules_for(model, first)
    required = parse_base(base) if base else None
    if isinstance(first, OnMachine):
        required = required or model.machine(first.id).base
    asked = choose_base(
        rules, supported, required=required, preferred=default_base(model), force=force
    )
    runtime = rules.runtime(asked)
    warn_of_stand_in(model, asked, runtime)
    check_agent_can_run(runtime)
    return runtime
