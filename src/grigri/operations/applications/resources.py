"""Resources: the files that a charm asks for. One may be missing until a hook wants it."""

from collections.abc import Iterator, Mapping
from pathlib import PurePath

from grigri.domain.bases import DEFAULT_BASE, Base
from grigri.domain.charm import ResourceNeed
from grigri.domain.charm_urls import origin_of
from grigri.domain.errors import Conflict, Invalid, NotFound, Unsupported, failing_to, quoted
from grigri.operations.applications.charms import usable_blob
from grigri.operations.applications.revisions import as_run_at
from grigri.operations.dry_run.formatters import formatter
from grigri.operations.rollouts.guards import require_no_rollout
from grigri.operations.route import route
from grigri.operations.scope import AgentScope, ModelScope
from grigri.store.records.applications import Application, Resource
from grigri.store.records.charms import Blob
from grigri.store.records.rollouts import PastResource
from grigri.wire.charms import CharmInUse, GetCharmInUse
from grigri.wire.requests import Outcome
from grigri.wire.resources import (
    AttachResources,
    CharmSource,
    FindResource,
    GetCharmSource,
    GivenResource,
    ListResources,
    ResourceFile,
    ResourceInfo,
)


def set_resources(
    model: ModelScope, application: Application, given: Mapping[str, GivenResource]
) -> None:
    """At deploy, and at refresh once it has its new charm."""
    for held in model.find(Resource, application=application.name):
        need = model.meta(application).resources.get(held.name)
        if need is None or need.type != "file":
            model.delete(held)
    for name, resource in given.items():
        if (need := _need(model, application, name)).type != "file":
            raise Unsupported(f"the resource {quoted(name)} is an image, which needs Kubernetes")
        _check_extension(name, need, resource.filename)
        blob = usable_blob(model, resource.digest)
        if not blob or not blob.complete:
            raise NotFound(f"the resource {quoted(name)} has not been uploaded", cure="try again")
        old = model.get(Resource, application.name, name)
        if not (resource.implied and old and old.revision is None):
            user = model.context.user if resource.revision is None else ""
            model.put(
                Resource(application.name, name, blob.digest, model.now, resource.revision, user)
            )


@route(access="write", writes=True)
def attach_resources(model: ModelScope, request: AttachResources) -> Outcome:
    application = model.application(request.application)
    with failing_to(f"attach a resource to {quoted(application.name)}"):
        if application.life == "dying":
            raise Conflict("it is being removed")
        require_no_rollout(model, application.name)
        set_resources(model, application, request.resources)
    model.update(application, upgrades=model.revision)
    model.wake_application(application.name)
    return model.outcome()


@route(access="read", writes=False)
def list_resources(model: ModelScope, request: ListResources) -> list[ResourceInfo]:
    named = request.application
    unit = model.unit(named) if "/" in named else None
    held_at = unit.held_at if unit else None
    application = as_run_at(model, model.application(unit.application if unit else named), held_at)
    return [
        _described(model, name, need, _resource_at(model, application, held_at, name))
        for name, need in sorted(model.meta(application).resources.items())
    ]


@route(access="read", writes=False)
def get_charm_source(model: ModelScope, request: GetCharmSource) -> CharmSource:
    application = model.application(request.application)
    origin = origin_of(application.charm, application.channel)
    held = model.find(Resource, application=application.name)
    base = _released_for(model, application) if origin else application.base
    return CharmSource(str(base), origin, {each.name: each.revision for each in held})


@route(access="read", writes=False)
def get_charm_in_use(model: ModelScope, request: GetCharmInUse) -> CharmInUse:
    application = model.application(request.application)
    origin = get_charm_source(model, GetCharmSource(application.name)).origin
    return CharmInUse(application.charm, origin, asked_base(model, application))


def asked_base(model: ModelScope, application: Application) -> Base:
    """The one that Juju's clients asked for and compare with, whatever stands in for it."""
    return _released_for(model, application, DEFAULT_BASE)


@route(access="agent", writes=False)
def find_resource(model: AgentScope, request: FindResource) -> ResourceFile:
    unit = model.own_unit(request.unit)
    application = as_run_at(model, model.application(unit.application), unit.held_at)
    with failing_to("download resource"):
        need = _need(model, application, request.name)
        if held := _resource_at(model, application, unit.held_at, request.name):
            others = (n for n in model.meta(application).resources.items() if n[0] != request.name)
            shared = any(need.filename in (name, other.filename) for name, other in others)
            return ResourceFile(need.filename, held.digest, shared)
        raise NotFound(
            f"resource#{application.name}/{request.name} not found",
            cure=f"run 'grigri attach-resource {application.name} {request.name}=FILE'",
        )


def _resource_at(
    model: ModelScope, application: Application, held_at: int | None, name: str
) -> Resource | PastResource | None:
    if held_at is None:
        return model.get(Resource, application.name, name)
    return model.get(PastResource, application.name, held_at, name)


def _released_for(model: ModelScope, application: Application, *others: Base) -> Base:
    """Where another base stands in for the charm's own, the store is still asked for its own."""
    own = sorted(model.meta(application).bases, key=str, reverse=True)
    if application.base in own or not model.cloud.runtime(application.base).stands_in:
        return application.base
    if (asked := application.asked_base) and (asked in own or not own):
        return asked
    return next(iter(own or others), application.base)


def _need(model: ModelScope, application: Application, name: str) -> ResourceNeed:
    needs = model.meta(application).resources
    if name not in needs:
        raise NotFound(
            f"unrecognized resource {quoted(name)}",
            cure=f"the charm declares {', '.join(sorted(needs)) or 'none'}",
        )
    return needs[name]


def _check_extension(name: str, need: ResourceNeed, filename: str) -> None:
    """The charm gets the file under its own name for it, and would take it for what it is not."""
    given, expected = (PurePath(each).suffix.lower() for each in (filename, need.filename))
    if given and expected and given != expected:
        raise Invalid(
            f"incorrect extension on resource upload {quoted(filename)}, "
            f"expected {quoted(expected)}",
            cure=f"the charm reads {quoted(name)} as {quoted(need.filename)}; give such a file",
        )


def _described(
    model: ModelScope, name: str, need: ResourceNeed, held: Resource | PastResource | None
) -> ResourceInfo:
    if held is None:
        return ResourceInfo(name, need)
    blob = model.one(Blob, held.digest)
    return ResourceInfo(
        name,
        need,
        held.revision,
        blob.fingerprint,
        blob.size,
        held.since,
        held.uploader,
        held.digest,
    )


@formatter(Resource)
def format_resource(model: ModelScope, old: Resource | None, new: Resource | None) -> Iterator[str]:
    if new and (old is None or (old.digest, old.revision) != (new.digest, new.revision)):
        editions = " -> ".join(_edition(each) for each in (old, new) if each)
        yield f"attach resource {new.name} to {new.application}: {editions}"
    elif old and not new and model.exists(Application, name=old.application):
        yield f"remove resource {old.name} from {old.application}"


def _edition(held: Resource) -> str:
    return f"file {held.digest[:12]}" if held.revision is None else f"revision {held.revision}"
