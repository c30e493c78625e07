"""What users ask of storage, and what agents report of it."""

from collections.abc import Iterator

from grigri.domain.errors import Conflict, Invalid, Unsupported, failing_to, quoted
from grigri.domain.storage import (
    Directive,
    check_count,
    content_path,
    parse_directive,
    storage_name,
)
from grigri.operations.dry_run.formatters import formatter, setting_changes
from grigri.operations.machines.stopped import require_running
from grigri.operations.route import route
from grigri.operations.scope import AgentScope, ModelScope
from grigri.operations.storage import instances
from grigri.operations.storage.lifecycle import check_directive
from grigri.operations.storage.views import describe_storage, phase_of
from grigri.store.records.applications import Unit
from grigri.store.records.machines import Machine
from grigri.store.records.storage import Storage, StorageDirective
from grigri.wire.requests import Added, Outcome
from grigri.wire.storage import (
    AddStorage,
    AttachStorage,
    DetachStorage,
    GetStorageDirectives,
    ListStorage,
    RemoveStorage,
    ReportStorage,
    SetStorageDirectives,
    StorageInfo,
)


@route(access="read", writes=False)
def list_storage(model: ModelScope, request: ListStorage) -> list[StorageInfo]:
    named = [instances.find_storage(model, each) for each in dict.fromkeys(request.ids)]
    return describe_storage(model, named)


@route(access="write", writes=True)
def add_storage(model: ModelScope, request: AddStorage) -> Added:
    made: list[str] = []
    with failing_to(f"add storage to {quoted(request.unit)}"):
        unit = _living_unit(model, request.unit)
        for name, text in request.directives.items():
            asked = (parse_directive(text) if text else Directive()).over(Directive(count=1))
            if not asked.count:
                raise Invalid("the count must be at least 1")
            made += instances.add(model, unit, name, asked)
    for storage in made:
        model.note(f"added storage {storage} to {unit.name}")
    return model.added(made)


@route(access="read", writes=False)
def get_directives(model: ModelScope, request: GetStorageDirectives) -> dict[str, Directive]:
    name = model.application(request.application).name
    return {each.name: each.resolved for each in model.find(StorageDirective, application=name)}


@route(access="write", writes=True)
def change_directives(model: ModelScope, request: SetStorageDirectives) -> Outcome:
    application = model.application(request.application).name
    with failing_to(f"change the storage of {quoted(application)}"):
        for name, text in request.directives.items():
            need = instances.need_of(model, application, name)
            directive = model.one(StorageDirective, application, name)
            resolved = parse_directive(text).over(directive.resolved)
            check_directive(model, name, need, resolved)
            model.update(directive, given=str(resolved), resolved=resolved)
    return model.outcome()


@route(access="write", writes=True)
def attach_storage(model: ModelScope, request: AttachStorage) -> Outcome:
    with failing_to(f"attach storage to {quoted(request.unit)}"):
        unit = _living_unit(model, request.unit)
        for each in dict.fromkeys(request.ids):
            storage = instances.find_storage(model, each)
            if not (storage.wanted and storage.unit == unit.name):
                instances.attach(model, unit, storage)
                _check_count(model, unit, storage)
            elif storage.failed and storage.retry_at:
                instances.change(model, storage, ("attaching", "trying again"))
            model.note(f"attaching {each} to {unit.name}")
    return model.outcome()


@route(access="write", writes=True, command_set="remove-object")
def detach_storage(model: ModelScope, request: DetachStorage) -> Outcome:
    for each in dict.fromkeys(request.ids):
        storage = instances.find_storage(model, each)
        with failing_to(f"detach storage {each}"):
            if not storage.unit or storage.parked:
                raise Conflict("it is not attached")
            _detach(model, storage, storage.unit)
        model.note(f"detaching {each}")
    return model.outcome()


@route(access="write", writes=True, command_set="remove-object")
def remove_storage(model: ModelScope, request: RemoveStorage) -> Outcome:
    for each in dict.fromkeys(request.ids):
        storage = instances.find_storage(model, each)
        with failing_to(f"remove storage {each}"):
            if not (request.destroy or storage.is_volume):
                raise Unsupported("it cannot outlive its machine", cure="drop --no-destroy")
            if storage.wanted and not request.force:
                raise Conflict(
                    f"it is attached to {storage.unit}",
                    cure="detach it first, or add --force"
                    + " to destroy its data" * request.destroy,
                )
            storage = model.update(storage, fate="destroy" if request.destroy else "release")
            if storage.unit:
                _detach(model, storage, storage.unit)
            elif storage.is_volume:
                instances.vacate(model, storage)
        model.note(f"removing {each}")
        if not request.destroy:
            instances.note_release(model, storage)
    return model.outcome()


@route(access="agent", writes=True)
def report_storage(model: AgentScope, request: ReportStorage) -> int:
    """A report that a user's change has overtaken does nothing; the agent looks again."""
    if not request.unit:
        return _report_erasure(model, request)
    unit = model.own_unit(request.unit)
    storage = model.get(Storage, request.storage)
    if storage is None or storage.unit != unit.name:
        return unit.due
    match request.event, phase_of(storage, unit):
        case "wanted", "unasked":
            state = "attaching", "waiting for the cloud"
            instances.change(model, storage, state, machine=unit.machine, plug="going-in")
        case "mounted", "ready" | "mounted" if not _is_attached_at(storage, request.detail):
            instances.change(model, storage, ("attached", "in use"), location=request.detail)
        case "failed", "ready" | "mounted":
            instances.fail(model, model.update(storage, at_rest=False), request.detail)
        case "unmounted", "leaving" if not storage.is_volume and unit.life == "alive":
            state = "detached", "no unit has it"
            instances.change(model, storage, state, parked=True, location="")
        case ("unmounted", "leaving") | ("erased", "ending"):
            instances.vacate(model, storage)
    return model.due_of(unit)


def _report_erasure(model: AgentScope, request: ReportStorage) -> int:
    storage = model.get(Storage, request.storage)
    if storage and storage.machine == model.caller.id and not (storage.unit or storage.is_volume):
        if request.event == "erased":
            instances.vacate(model, storage)
            model.wake_machine(model.caller.id)
        elif request.event == "failed":
            instances.fail(model, storage, request.detail)
    return model.revision


def _is_attached_at(storage: Storage, location: str) -> bool:
    return storage.location == location and storage.status.state == "attached"


def _living_unit(model: ModelScope, name: str) -> Unit:
    unit = model.unit(name)
    if unit.life == "dying":
        raise Conflict("it is being removed")
    require_running(model.one(Machine, unit.machine))
    return unit


def _detach(model: ModelScope, storage: Storage, holder: str) -> None:
    require_running(model.one(Machine, model.one(Unit, holder).machine))
    instances.detach(model, storage)
    unit = model.one(Unit, holder)
    if storage.wanted and unit.life == "alive":
        try:
            _check_count(model, unit, storage)
        except Conflict as error:
            raise Conflict(error.cause, cure=f"it can leave only with the unit {holder}") from None


def _check_count(model: ModelScope, unit: Unit, storage: Storage) -> None:
    name = storage_name(storage.id)
    need = instances.need_of(model, unit.application, name)
    check_count(name, need, instances.count_held(model, unit.name, name))


@formatter(StorageDirective)
def format_directive(
    _model: ModelScope, old: StorageDirective | None, new: StorageDirective | None
) -> Iterator[str]:
    if new:
        key, before = f"storage {new.name}", old.given if old else ""
        yield from setting_changes(new.application, {key: before or None}, {key: new.given or None})


@formatter(Storage)
def format_storage(model: ModelScope, old: Storage | None, new: Storage | None) -> Iterator[str]:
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
