"""Words for changes to applications, and to their units, machines, relations, storage and tasks."""

import re
from collections.abc import Iterator

from grigri.domain.spaces import ALPHA
from grigri.domain.storage import content_path
from grigri.domain.tasks import EXEC_ACTION
from grigri.operations.dry_run.differences import fields, settings, shown
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Application, Unit
from grigri.store.records.charms import Charm
from grigri.store.records.machines import Machine
from grigri.store.records.offers import Saas
from grigri.store.records.relations import Relation
from grigri.store.records.resources import Resource
from grigri.store.records.storage import Storage, StorageDirective
from grigri.store.records.tasks import Task

_Mortal = Application | Unit | Machine | Relation
# The made-up name that an offering model has for an application of a consuming one.
_CONSUMER = re.compile(r"\bremote-c[0-9a-f]{31}\b")


def application(
    model: ModelScope, old: Application | None, new: Application | None
) -> Iterator[str]:
    if old and _CONSUMER.fullmatch(old.name):
        return  # Its relation's line says it all.
    if old and _is_going(old, new):
        yield f"remove {'saas' if old.remote else 'application'} {old.name}"
    elif new and new.remote:
        yield from () if old else [f"add saas {new.name} of {model.one(Saas, new.name).url}"]
    elif new:
        if old:
            yield from fields(new.name, old, new, "charm channel base constraints trust")
        else:
            yield f"add application {new.name} from {new.charm} on {new.base}{_wish(new)}"
            yield from [f"set {new.name} trust: false -> true"] if new.trust else ()
        options = model.one(Charm, new.charm).meta.options
        defaults = {key: option.default for key, option in options.items()}
        yield from settings(
            new.name, defaults | (old.settings if old else {}), defaults | new.settings
        )
        yield from settings(
            f"{new.name} annotation", old.annotations if old else {}, new.annotations
        )
        yield from _bindings(old, new)
        yield from _exposures(old, new)


def _bindings(old: Application | None, new: Application) -> Iterator[str]:
    """An endpoint with no binding of its own has the default one, which is kept under ""."""
    before, after = ({"": ALPHA} | held for held in (old.bindings if old else {}, new.bindings))
    for endpoint in sorted({*before, *after}):
        was, becomes = (held.get(endpoint, held[""]) for held in (before, after))
        if was != becomes:
            yield f"set {new.name} binding of {endpoint or 'other endpoints'}: {was} -> {becomes}"


def _exposures(old: Application | None, new: Application) -> Iterator[str]:
    before = old.exposed if old else {}
    for endpoint in sorted({*before, *new.exposed}):
        subject = f"{new.name}:{endpoint}" if endpoint else new.name
        if (to := new.exposed.get(endpoint)) is None:
            yield f"unexpose {subject}"
        elif to != before.get(endpoint):
            yield f"expose {subject} to {', '.join((*to.cidrs, *to.spaces))}"


def resource(model: ModelScope, old: Resource | None, new: Resource | None) -> Iterator[str]:
    if new and (old is None or (old.digest, old.revision) != (new.digest, new.revision)):
        edition = f"file {new.digest[:12]}" if new.revision is None else f"revision {new.revision}"
        yield f"attach resource {new.name} to {new.application}: {edition}"
    elif old and not new and model.exists(Application, name=old.application):
        yield f"remove resource {old.name} from {old.application}"


def directive(
    _model: ModelScope, old: StorageDirective | None, new: StorageDirective | None
) -> Iterator[str]:
    if new:
        key, before = f"storage {new.name}", old.given if old else ""
        yield from settings(new.application, {key: before or None}, {key: new.given or None})


def machine(_model: ModelScope, old: Machine | None, new: Machine | None) -> Iterator[str]:
    if old and _is_going(old, new):
        yield f"remove machine {old.id}"
    elif new and not old:
        place = f" at {shown(new.directive)}" if new.directive else ""
        yield f"add machine {new.id} on {new.base}{place}{_wish(new)}"
    elif old and new and new.forced and not old.forced:
        yield f"remove machine {old.id}"
    elif old and new and old.failed and not new.failed:
        yield f"retry machine {new.id}"


def unit(_model: ModelScope, old: Unit | None, new: Unit | None) -> Iterator[str]:
    if old and _is_going(old, new):
        yield f"remove unit {old.name}"
    elif new and not old and new.principal:  # Its number depends on which agent is first.
        yield f"add a unit of {new.application} beside {new.principal}"
    elif new and not old:
        yield f"add unit {new.name} on {new.machine}"
    elif old and new and old.force_at != new.force_at:
        yield f"remove unit {old.name}"
    elif old and new and old.resolved != new.resolved:
        yield f"{'retry' if new.resolved_with_retry else 'skip'} the failed hook of {new.name}"


def storage(model: ModelScope, old: Storage | None, new: Storage | None) -> Iterator[str]:
    if new and not old:
        yield f"add storage {new.id} to {new.unit}: {new.size_mib}M from {new.pool.name}"
    elif old and not new:
        yield _end_of_storage(model, old)
    elif old and new:
        if old.wanted and not new.wanted:
            yield f"detach storage {old.id} from {old.unit}"
        elif new.wanted and not old.wanted:
            yield f"attach storage {new.id} to {new.unit}"
        if new.fate != old.fate:
            yield f"{new.fate} storage {new.id}"


def _end_of_storage(model: ModelScope, old: Storage) -> str:
    is_kept = old.fate == "keep" and not old.is_volume and (old.location or old.parked)
    if is_kept and model.exists(Machine, id=old.machine, life="alive"):
        where = f"{content_path(old.id, old.pool.provider)} on machine {old.machine}"
        return f"remove storage {old.id} and leave its content in {where}"
    return f"destroy storage {old.id}"


def relation(_model: ModelScope, old: Relation | None, new: Relation | None) -> Iterator[str]:
    if old and _is_going(old, new):
        yield f"remove relation {relation_name(old)}"
    elif new and not old:
        yield f"add relation {relation_name(new)}"
    elif old and new and old.suspension != new.suspension:
        yield f"{'suspend' if new.suspension else 'resume'} relation {relation_name(new)}"


def relation_name(held: Relation) -> str:
    key = _CONSUMER.sub("(consumer)", held.key)
    return key if key == held.key else f"{held.id}, {key}"


def task(_model: ModelScope, old: Task | None, new: Task | None) -> Iterator[str]:
    """Parameters and commands may hold secrets, and are left out."""
    if new and not old:
        action = "a command" if new.action == EXEC_ACTION else new.action
        yield f"run {action} on {_receiver(new)} as task {new.id}"
    elif old and new and old.status != new.status:
        yield f"cancel task {new.id} on {_receiver(new)}"


def _receiver(held: Task) -> str:
    return f"machine {held.machine}" if held.receiver == held.machine else held.receiver


def _is_going(old: _Mortal, new: _Mortal | None) -> bool:
    return new is None or old.life != new.life


def _wish(record: Application | Machine) -> str:
    return f" with {text}" if (text := str(record.constraints)) else ""
