"""The revisions that an application has had: a charm, with its settings and resources.

Each refresh keeps the one that it replaces. A rollback returns to one, and a unit that a rollout
has yet to reach is held at one (`Unit.held_at`), while its application has the new one already.
"""

from collections.abc import Mapping
from dataclasses import replace

from grigri.domain.charm import CharmMeta, ConfigValue
from grigri.domain.charm_urls import origin_of
from grigri.domain.errors import NotFound
from grigri.operations.applications.charms import delete_charm_if_unused
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Application, Resource, Unit
from grigri.store.records.rollouts import PastResource, PastRevision
from grigri.wire.rollouts import KeptRevision, ListRevisions

KEPT_REVISIONS = 5


def as_run_at(model: ModelScope, application: Application, held_at: int | None) -> Application:
    """The application as a unit sees it that is held at that revision, or at none."""
    if held_at is None:
        return application
    past, meta = model.one(PastRevision, application.name, held_at), model.meta(application)
    known = {*meta.all_endpoints, *meta.extra_bindings}
    dropped = {name: space for name, space in past.bindings.items() if name not in known}
    bindings = dropped | application.bindings
    return replace(application, charm=past.charm, settings=past.settings, bindings=bindings)


def meta_of_unit(model: ModelScope, unit: Unit) -> CharmMeta:
    return model.meta(as_run_at(model, model.one(Application, unit.application), unit.held_at))


def past_revisions(model: ModelScope, application: str) -> list[PastRevision]:
    """Newest first."""
    return sorted(model.find(PastRevision, application=application), key=lambda p: -p.number)


def previous_revision(model: ModelScope, application: str) -> PastRevision | None:
    return next((each for each in past_revisions(model, application) if not each.rejected), None)


def kept_revision(model: ModelScope, application: str, number: int) -> PastRevision:
    if past := model.get(PastRevision, application, number):
        return past
    raise NotFound("that revision is no longer kept", cure="give the charm's path")


@route(access="read", writes=False)
def list_revisions(model: ModelScope, request: ListRevisions) -> list[KeptRevision]:
    kept = past_revisions(model, model.application(request.application).name)
    return [
        KeptRevision(
            past.number, charm.url, charm.digest, charm.revision, origin_of(charm.url, past.channel)
        )
        for past in kept
        for charm in [model.charm(past.charm)]
    ]


def keep_revision(model: ModelScope, application: Application, *, rejected: bool) -> PastRevision:
    name = application.name
    number = model.next_number("past-revision", first=1)
    resources = model.find(Resource, application=name)
    model.insert_all([PastResource(number=number, **vars(each)) for each in resources])
    base = application.asked_base or application.base
    charm, channel = application.charm, application.channel
    settings, bindings = application.settings, application.bindings
    return model.insert(
        PastRevision(name, number, charm, channel, base, settings, bindings, rejected)
    )


def restore_resources(model: ModelScope, past: PastRevision) -> None:
    model.delete_where(Resource, application=past.application)
    model.insert_all(
        [
            Resource(r.application, r.name, r.digest, r.since, r.revision, r.uploader)
            for r in model.find(PastResource, application=past.application, number=past.number)
        ]
    )


def carry_settings_back(
    model: ModelScope, application: Application, changes: Mapping[str, ConfigValue | None]
) -> None:
    """What a user sets holds for units on an earlier revision too, and outlasts a rollback."""
    options = model.meta(application).options
    for past in model.find(PastRevision, application=application.name):
        known = model.charm(past.charm).meta.options
        fitting = {
            k: v for k, v in changes.items() if k in known and known[k].type == options[k].type
        }
        settings = {k: v for k, v in (past.settings | fitting).items() if v is not None}
        if settings != past.settings:
            model.update(past, settings=settings)
            if model.exists(Unit, application=application.name, held_at=past.number):
                model.wake_application(application.name)


def prune_revisions(model: ModelScope, application: str) -> None:
    """Those that were rolled back count apart, so that bad releases push out no good one."""
    kept = past_revisions(model, application)
    for rejected in (False, True):
        for past in [each for each in kept if each.rejected == rejected][KEPT_REVISIONS:]:
            forget_revision(model, past)


def forget_revision(model: ModelScope, past: PastRevision) -> None:
    """Unless a unit that is being removed still runs it."""
    if not model.exists(Unit, application=past.application, held_at=past.number):
        model.delete_where(PastResource, application=past.application, number=past.number)
        model.delete(past)
        delete_charm_if_unused(model, past.charm)
