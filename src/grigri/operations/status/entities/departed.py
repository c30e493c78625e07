"""What a model's history has named since a bookmark and is gone, as far as the history tells."""

from collections import defaultdict

from grigri.domain.names import application_of, is_machine
from grigri.operations.scope import ModelScope
from grigri.store.records.history import StatusEvent
from grigri.store.tables import columns
from grigri.wire.entities import Entities
from grigri.wire.requests import Document


def departed_entities(model: ModelScope, standing: Entities, after: int) -> Entities:
    named: Entities = defaultdict(dict)
    for name, message in sorted(
        model.pluck(StatusEvent, lambda s: (s.entity, s.message), columns(StatusEvent).id > after)
    ):
        if ":" in name:
            named["relation"][message] = _relation(int(message), name)
        elif is_machine(name):
            named["machine"][name] = {"id": name}
        else:
            application = application_of(name)
            named["application"][application] = {"name": application}
            if name != application:
                named["unit"][name] = {"name": name, "application": application}
    return {
        kind: {name: each for name, each in entities.items() if name not in standing[kind]}
        for kind, entities in named.items()
    }


def _relation(number: int, key: str) -> Document:
    ends = [end.split(":") for end in key.split()]
    roles = ("requirer", "provider") if len(ends) == 2 else ("peer",)
    unknown = {"interface": "", "scope": ""}
    endpoints = [
        {"application-name": application, "relation": {"name": name, "role": role, **unknown}}
        for (application, name), role in zip(ends, roles, strict=True)
    ]
    return {"id": number, "key": key, "endpoints": endpoints}
