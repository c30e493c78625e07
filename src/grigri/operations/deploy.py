"""Deploying a charm as a new application."""

from collections.abc import Sequence

from grigri.domain.bases import Base, Runtime, parse_base
from grigri.domain.charm import CharmMeta
from grigri.domain.config import parse_settings
from grigri.domain.constraints import parse_constraints
from grigri.domain.errors import Conflict, NotFound, Unsupported, failing_to, quoted
from grigri.domain.names import check_application
from grigri.domain.placement import NewMachine, OnMachine, parse_placement
from grigri.domain.runtime import check_agent_can_run, check_charm_can_run, choose_base
from grigri.operations.machines import check_count, default_base, rules_for, warn_of_stand_in
from grigri.operations.models import require_alive
from grigri.operations.relations import add_peer_relations
from grigri.operations.scope import ModelScope
from grigri.operations.units import add_units_to
from grigri.store.records.applications import Application
from grigri.store.records.charms import Blob, Charm
from grigri.wire.applications import ChooseRuntime, Deploy
from grigri.wire.requests import Outcome


def choose_runtime(model: ModelScope, request: ChooseRuntime) -> Runtime:
    return _runtime(model, request.supported, request.base, request.to, request.force)


def deploy(model: ModelScope, request: Deploy) -> Outcome:
    blob = model.get(Blob, request.charm)
    if not blob or not blob.complete or not blob.charm:
        raise NotFound("the charm has not been uploaded", cure="deploy it again")
    meta = blob.charm
    name = meta.name if request.name is None else request.name
    with failing_to(f"deploy {quoted(name)}"):
        require_alive(model)
        _check_name_is_free(model, check_application(name))
        _refuse_what_is_not_built(meta)
        count = 1 if request.num_units is None else request.num_units
        check_count(count, "units", least=0)
        settings = parse_settings(meta.options, request.config)
        runtime = _runtime(model, meta.bases, request.base, request.to, request.force)
        check_charm_can_run(meta, runtime, force=request.force)
        charm = add_charm(model, blob.digest, meta)
        application = Application(
            name=name,
            charm=charm.url,
            base=runtime.base,
            constraints=parse_constraints(request.constraints),
            settings={key: value for key, value in settings.items() if value is not None},
            since=model.now,
        )
        model.insert(application)
        add_peer_relations(model, application)
        add_units_to(model, application, count, request.to, force=request.force)
    model.note(f'Located local charm "{meta.name}", revision {charm.revision}')
    model.note(
        f'Deploying "{name}" from local charm "{meta.name}", revision {charm.revision} '
        f"on {runtime.base}/stable"
    )
    return model.outcome()


def add_charm(model: ModelScope, digest: str, meta: CharmMeta) -> Charm:
    """The model's charm with this content, under the next local revision if it is new."""
    if known := model.find(Charm, digest=digest):
        return known[0]
    revision = model.next_number(f"charm-{meta.name}", first=meta.revision or 0)
    return model.insert(Charm(f"local:{meta.name}-{revision}", digest, revision, meta))


def _check_name_is_free(model: ModelScope, name: str) -> None:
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


def _refuse_what_is_not_built(meta: CharmMeta) -> None:
    needs = {
        "storage": any(need.count_min for need in meta.storage.values()),
        "resources": meta.resources,
        "subordinate charms": meta.subordinate,
    }
    if missing := [feature for feature, needed in needs.items() if needed]:
        raise Unsupported(f"the charm needs {' and '.join(missing)}, which grigri lacks")


def _runtime(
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
