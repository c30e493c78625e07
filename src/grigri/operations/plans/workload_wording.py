"""Words for changes to applications, and to their units, machines, relations, storage and tasks."""

from collections.abc import Iterator
from typing import Any

from grigri.domain.spaces import ALPHA
from grigri.operations.plans.differences import fields, settings, shown
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Application, Unit
from grigri.store.records.charms import Charm
from grigri.store.records.machines import Machine
from grigri.store.records.relations import Relation
from grigri.store.records.resources import Resource
from grigri.store.records.storage import Storage, StorageDirective
from grigri.store.records.tasks import Task

_Mortal = Application | Unit | Machine | Relation


def application(
    model: ModelScope, old: Application | None, new: Application | None
) -> Iterator[str]:
    if old and _is_going(old, new):
        yield f"remove {'saas' if old.remote else 'application'} {old.name}"
    elif new and new.remote:
        yield from () if old else [f"add saas {new.name}"]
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
        yield from settings(new.name, _attachments(old), _attachments(new))


def _attachments(held: Application | None) -> dict[str, Any]:
    if held is None:
        return {"binding of other endpoints": ALPHA}
    return (
        {f"binding of {name or 'other endpoints'}": to for name, to in held.bindings.items()}
        | {f"annotation {name}": text for name, text in held.annotations.items()}
        | {
            f"exposure of {name or 'all endpoints'}": (*to.cidrs, *to.spaces)
            for name, to in held.exposed.items()
        }
    )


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
    elif old and new and old.resolved != new.resolved:
        yield f"{'retry' if new.resolved_with_retry else 'skip'} the failed hook of {new.name}"


def storage(_model: ModelScope, old: Storage | None, new: Storage | None) -> Iterator[str]:
    if new and not old:
        yield f"add storage {new.id} to {new.unit}: {new.size_mib}M from {new.pool.name}"
    elif old and not new:
        yield f"destroy storage {old.id}"
    elif old and new:
        if old.wanted and not new.wanted:
            yield f"detach storage {old.id} from {old.unit}"
        elif new.wanted and not old.wanted:
            yield f"attach storage {new.id} to {new.unit}"
        if new.fate != old.fate:
            yield f"{new.fate} storage {new.id}"


def relation(_model: ModelScope, old: Relation | None, new: Relation | None) -> Iterator[str]:
    if old and _is_going(old, new):
        yield f"remove relation {old.key}"
    elif new and not old:
        yield f"add relation {new.key}"


def task(_model: ModelScope, old: Task | None, new: Task | None) -> Iterator[str]:
    """Parameters and commands may hold secrets, and are left out."""
    if new and not old:
        yield f"run {new.action} on {new.receiver} as task {new.id}"
    elif old and new and old.status != new.status:
        yield f"cancel task {new.id} on {new.receiver}"


def _is_going(old: _Mortal, new: _Mortal | None) -> bool:
    return new is None or old.life != new.life


def _wish(record: Application | Machine) -> str:
    return f" with {text}" if (text := str(record.constraints)) else ""
