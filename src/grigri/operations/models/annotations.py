"""Reading and changing annotations. They mean nothing to grigri, and go with what they are on."""

from collections.abc import Iterator
from dataclasses import replace

from grigri.domain.errors import Invalid
from grigri.operations.dry_run.formatters import formatter, setting_changes
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.store.records.annotations import Annotations
from grigri.store.records.applications import Application
from grigri.store.transaction import Transaction
from grigri.wire.annotations import GetAnnotations, SetAnnotations
from grigri.wire.requests import Outcome

MAX_CHARACTERS = 64 * 1024  # of one entity's keys and values together


@route(access="read", writes=False)
def get_annotations(model: ModelScope, request: GetAnnotations) -> dict[str, str]:
    if request.kind == "application":
        return model.application(request.name).annotations
    return _record(model, request.kind, request.name).data


@route(access="write", writes=True)
def set_annotations(model: ModelScope, request: SetAnnotations) -> Outcome:
    merged = get_annotations(model, GetAnnotations(request.kind, request.name)) | request.values
    data = {key: value for key, value in merged.items() if value}
    if sum(len(key) + len(value) for key, value in data.items()) > MAX_CHARACTERS:
        raise Invalid(
            f"cannot annotate the {request.kind}: it would be past the limit of "
            f"{MAX_CHARACTERS} characters",
            cure="remove some annotations, by setting them to nothing",
        )
    if request.kind == "application":
        model.update(model.application(request.name), annotations=data)
    else:
        model.put(replace(_record(model, request.kind, request.name), data=data))
    return model.outcome()


def _record(model: ModelScope, kind: str, name: str) -> Annotations:
    machine = model.machine(name).id if kind == "machine" else None
    unit = model.unit(name).name if kind == "unit" else None
    entity = machine or unit or ""
    return model.get(Annotations, entity) or Annotations(entity, {}, machine, unit)


@formatter(Annotations)
def format_annotations(
    _store: Transaction, old: Annotations | None, new: Annotations | None
) -> Iterator[str]:
    if new:
        yield from setting_changes(
            f"{new.entity or 'model'} annotation", old.data if old else {}, new.data
        )


@formatter(Application, "annotations")
def format_application_annotations(
    _store: Transaction, old: Application | None, new: Application
) -> Iterator[str]:
    before = old.annotations if old else {}
    return setting_changes(f"{new.name} annotation", before, new.annotations)
