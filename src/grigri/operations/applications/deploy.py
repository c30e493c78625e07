"""Deploying a charm as a new application."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from grigri.domain.bases import Runtime, parse_base
from grigri.domain.charm import CharmMeta
from grigri.domain.config import parse_settings
from grigri.domain.constraints import Constraints, parse_constraints
from grigri.domain.errors import Conflict, Invalid, failing_to, quoted
from grigri.domain.names import check_application
from grigri.domain.placement import (
    NewContainer,
    NewMachine,
    OnMachine,
    parse_placement,
    with_container_constraint,
)
from grigri.domain.runtime import BaseRequest, check_charm_can_run
from grigri.operations.applications.charms import charm_for, uploaded_charm
from grigri.operations.applications.resources import set_resources
from grigri.operations.applications.units import add_units_to, architecture_of
from grigri.operations.dry_run.formatters import (
    field_changes,
    formatter,
    is_consumer,
    is_going,
    with_constraints,
)
from grigri.operations.machines.bases import runtime_for
from grigri.operations.machines.machines import (
    check_count,
    default_base_for,
    machine_architecture,
    rules_for,
)
from grigri.operations.machines.profiles import check_profile
from grigri.operations.models.models import require_alive
from grigri.operations.networking.spaces import bind
from grigri.operations.relations.relations import add_peer_relations
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.operations.secrets.references import check_references
from grigri.operations.status_history import record_creation
from grigri.operations.storage.lifecycle import set_directives
from grigri.store.records.applications import Application, Unit
from grigri.store.records.controller import CloudBinding
from grigri.store.records.machines import Machine
from grigri.store.records.offers import Saas
from grigri.wire.applications import ChooseRuntime, Deploy
from grigri.wire.requests import Outcome


@route(access="read", writes=False)
def choose_runtime(model: ModelScope, request: ChooseRuntime) -> Runtime:
    asked = parse_base(request.base) if request.base else None
    wish = BaseRequest(request.supported, asked, wants_own=request.wants_own, force=request.force)
    if application := model.get(Application, request.application or ""):
        choose = runtime_of_new_units if request.changes_base else runtime_of
        return choose(model, application, wish)
    return _runtime_for_new(model, wish, request.to, parse_constraints(request.constraints))


@route(access="write", writes=True)
def deploy(model: ModelScope, request: Deploy) -> Outcome:
    meta = uploaded_charm(model, request.charm)
    name = meta.name if request.name is None else request.name
    with failing_to(f"deploy {quoted(name)}"):
        count = _unit_count(meta, request)
        application = add_application(model, name, request)
        check_references(model, application, application.settings)
        add_units_to(
            model,
            application,
            count,
            request.to,
            request.attach_storage,
            force=request.force,
            needs_addresses=True,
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
    constraints = parse_constraints(request.constraints)
    wish = BaseRequest(
        meta.bases,
        asked=parse_base(request.base) if request.base else None,
        wants_own=request.origin is not None,
        python=meta.python,
        force=request.force,
    )
    runtime = _runtime_for_new(model, wish, request.to, constraints)
    check_charm_can_run(meta, runtime, force=request.force)
    check_profile(meta, force=request.force)
    application = Application(
        name=name,
        charm=charm_for(model, request, meta).url,
        base=runtime.base,
        constraints=constraints,
        settings={key: value for key, value in settings.items() if value is not None},
        since=model.now,
        channel=request.origin.channel if request.origin else "",
        trust=request.trust,
        asked_base=wish.asked,
    )
    application = bind(model, model.insert(application), request.bindings)
    record_creation(model, name, name)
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


def runtime_of(model: ModelScope, application: Application, request: BaseRequest) -> Runtime:
    """What the machines of an application that exists run."""
    rules = model.cloud
    if machines := model.pluck(Unit, lambda u: u.machine, application=application.name):
        site = model.one(Machine, machines[0]).site  # It may be on its way out.
        rules = model.context.rules(model.one(CloudBinding, site).spec)
    runtime = runtime_for(model, rules, replace(request, asked=None, present=application.base))
    return replace(runtime, arch=architecture_of(model, application) or runtime.arch)


def runtime_of_new_units(
    model: ModelScope, application: Application, request: BaseRequest
) -> Runtime:
    runtime = runtime_for(model, model.cloud, request)
    return replace(runtime, arch=architecture_of(model, application) or runtime.arch)


def _runtime_for_new(
    model: ModelScope, request: BaseRequest, to: Sequence[str], constraints: Constraints
) -> Runtime:
    """The first placement decides: a machine that exists, or a manual host, has its own base."""
    first = parse_placement(to[0].partition(",")[0], model.warn) if to else NewMachine()
    constraints = constraints.over(model.record.constraints)
    first = with_container_constraint(first, constraints)
    rules, arch = rules_for(model, first), constraints.text("arch")
    if isinstance(first, OnMachine):
        request = replace(request, present=model.machine(first.id).base)
    else:
        request = replace(request, asked=request.asked or default_base_for(model, first))
    host = first.host if isinstance(first, NewContainer) else first
    if isinstance(host, OnMachine):
        arch = machine_architecture(model.machine(host.id))
    runtime = runtime_for(model, rules, request)
    return replace(runtime, arch=arch or runtime.arch)


@formatter(Application)
def format_application(
    model: ModelScope, old: Application | None, new: Application | None
) -> Iterator[str]:
    if old and is_consumer(old.name):
        return  # Its relation's line says it all.
    if old and is_going(old, new):
        yield f"remove {'saas' if old.remote else 'application'} {old.name}"
    elif new and new.remote:
        yield from () if old else [f"add saas {new.name} of {model.one(Saas, new.name).url}"]
    elif new:
        if old:
            yield from field_changes(new.name, old, new, "charm channel base constraints trust")
            if new.asked_base != new.base:  # The host's system runs in its place.
                yield from field_changes(new.name, old, new, "asked_base")
        else:
            wish = with_constraints(new.constraints)
            yield f"add application {new.name} from {new.charm} on {new.base}{wish}"
            yield from [f"set {new.name} trust: false -> true"] if new.trust else ()
