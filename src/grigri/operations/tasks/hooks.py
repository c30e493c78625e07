"""A charm's hooks: which there are, and `fire`, which runs one as a task.

A fired hook gets a context that it could really have. What the request leaves out is inferred when
there is one choice, and otherwise refused with the choices.
"""

from collections.abc import Mapping
from typing import Any, TypeVar

from grigri.domain.charm import JUJU_INFO, CharmMeta
from grigri.domain.errors import Conflict, Invalid, NotFound, failing_to, quoted
from grigri.domain.names import natural_order
from grigri.domain.secrets import ID_LENGTH
from grigri.domain.tasks import HOOK_ACTION_PREFIX
from grigri.operations.agents.relation_views import relation_views
from grigri.operations.applications.revisions import meta_of_unit
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.operations.secrets.lifecycle import consumed_secrets, owned_secrets
from grigri.operations.secrets.revisions import revision_numbers
from grigri.operations.tasks.tasks import enqueue, receiving_unit, timeout_parameter
from grigri.store.records.applications import Application, Unit
from grigri.store.records.secrets import Secret
from grigri.store.records.storage import Storage
from grigri.wire.tasks import FireHook, OperationInfo
from grigri.wire.view import RelationView

T = TypeVar("T")
_Fields = dict[str, Any]  # of the agent's `Hook`

_UNIT_HOOKS = """install start config-changed upgrade-charm update-status stop remove leader-elected
    leader-settings-changed secret-changed secret-expired secret-remove secret-rotate"""
_RELATION_EVENTS = ("created", "joined", "changed", "departed", "broken")
_WITH_REMOTE_UNIT = ("relation-joined", "relation-changed", "relation-departed")
_WITH_REVISION = ("secret-expired", "secret-remove")
_MOST_CHOICES = 20


def hook_names(meta: CharmMeta) -> dict[str, tuple[str, str]]:
    """Each with its kind, and the endpoint or the storage that it belongs to."""
    hooks = [
        *((kind, "") for kind in _UNIT_HOOKS.split()),
        *(
            (f"relation-{event}", name)
            for name in (*meta.endpoints, JUJU_INFO.name)
            for event in _RELATION_EVENTS
        ),
        *((f"storage-{end}", name) for name in meta.storage for end in ("attached", "detaching")),
    ]
    return {f"{owner}-{kind}" if owner else kind: (kind, owner) for kind, owner in hooks}


@route(access="admin", writes=True)
def fire_hook(model: ModelScope, request: FireHook) -> OperationInfo:
    unit = receiving_unit(model, request.unit)
    meta = meta_of_unit(model, unit)
    names = hook_names(meta)
    if request.hook not in names:
        alike = [name for name in names if name.endswith(f"-{request.hook}")]
        raise NotFound(
            f'unit "{unit.name}" has no hook {quoted(request.hook)}',
            cure=f"use one of {', '.join(sorted(alike or names))}",
        )
    kind, owner = names[request.hook]
    with failing_to(f"fire {request.hook} on {unit.name}"):
        _check_flags(request, kind)
        if kind.startswith("relation-") and owner not in meta.endpoints:
            raise Conflict(f"the implicit endpoint {owner} runs no hooks")
        hook = {"kind": kind, **_context(model, unit, kind, owner, request)}
    parameters = {"hook": hook, "timeout": timeout_parameter(request.timeout)}
    action = HOOK_ACTION_PREFIX + request.hook
    return enqueue(model, action, parameters, "", [(unit.name, unit.machine, False)])


def _check_flags(request: FireHook, kind: str) -> None:
    misplaced = {
        "--relation": request.relation is not None and not kind.startswith("relation-"),
        "--remote-unit": request.remote_unit and kind not in _WITH_REMOTE_UNIT,
        "--storage": request.storage and not kind.startswith("storage-"),
        "--secret": request.secret and not kind.startswith("secret-"),
        "--revision": request.revision is not None and kind not in _WITH_REVISION,
    }
    for flag in filter(misplaced.get, misplaced):
        raise Invalid(f"that hook takes no {flag}", cure="leave it out")


def _context(model: ModelScope, unit: Unit, kind: str, owner: str, request: FireHook) -> _Fields:
    leads = model.one(Application, unit.application).leader == unit.name
    if kind == "leader-elected" and not leads:
        raise Conflict("it is not the leader", cure=f"run 'grigri set-leader {unit.name}'")
    match kind.partition("-")[0]:
        case "relation":
            relation = _relation(model, unit, owner, request.relation)
            return _in_relation(relation, kind, request.remote_unit)
        case "storage":
            held = model.find(Storage, unit=unit.name)
            ids = {s.id: s.id for s in held if s.location and s.id.startswith(f"{owner}/")}
            return {"storage": _pick("storage", ids, request.storage, f"no {owner} is attached")}
        case "secret":
            return _of_secret(model, unit, kind, request, leads)
    return {}


def _relation(model: ModelScope, unit: Unit, endpoint: str, number: int | None) -> RelationView:
    views = relation_views(model, unit, {endpoint})
    entered = {str(each.id): each for each in views.values() if each.entered}
    notes = {key: f" (with {each.remote_application})" for key, each in entered.items()}
    asked = "" if number is None else str(number)
    return _pick("relation", entered, asked, f"it is in no relation on {endpoint}", notes)


def _in_relation(relation: RelationView, kind: str, remote_unit: str) -> _Fields:
    remote = relation.remote_application
    if kind == "relation-broken" and relation.endpoint.role == "peer":
        raise Conflict("a peer relation is never broken")
    fields = {
        "relation": relation.id,
        "endpoint": relation.endpoint.name,
        "remote_application": remote,
    }
    if kind not in _WITH_REMOTE_UNIT:
        return fields
    choices = {name: name for name in relation.members}
    if kind == "relation-changed" and (remote_unit or len(choices) != 1):
        choices[remote] = ""
    lack = f"no other unit is in relation {relation.id}"
    member = _pick("remote-unit", choices, remote_unit, lack, {remote: " (its application data)"})
    departing = member if kind == "relation-departed" else ""
    return fields | {"remote_unit": member, "departing_unit": departing}


def _of_secret(model: ModelScope, unit: Unit, kind: str, request: FireHook, leads: bool) -> _Fields:
    if kind == "secret-changed":
        labels, lack = consumed_secrets(model, unit.name), "it has read no secret"
    else:
        owners = [unit.name, unit.application] if leads else [unit.name]
        labels, lack = owned_secrets(model, owners), "it manages no secret"
    uris = {uri[-ID_LENGTH:]: uri for uri in labels}
    by_label = {label: uri[-ID_LENGTH:] for uri, label in labels.items() if label}
    notes = {key: f" ({quoted(label)})" for label, key in by_label.items()}
    asked = by_label.get(request.secret) or request.secret.replace(":", "/").rpartition("/")[2]
    uri = _pick("secret", uris, asked or request.secret, lack, notes)
    fields = {"secret": uri, "secret_label": labels[uri]}
    if kind not in _WITH_REVISION:
        return fields
    secret = model.one(Secret, uri[-ID_LENGTH:])
    numbers = {str(number): number for number in revision_numbers(model, secret)}
    if kind == "secret-remove":
        del numbers[str(secret.latest)]
    asked = "" if request.revision is None else str(request.revision)
    lack = "the secret has no revision before its latest"
    return fields | {"secret_revision": _pick("revision", numbers, asked, lack)}


def _pick(
    flag: str, choices: Mapping[str, T], asked: str, lack: str, notes: Mapping[str, str] = {}
) -> T:
    """The choice that was asked for with the flag, or else the only one."""
    if not choices:
        raise Conflict(lack)
    if asked in choices:
        return choices[asked]
    if not asked and len(choices) == 1:
        return next(iter(choices.values()))
    names = [name + notes.get(name, "") for name in sorted(choices, key=natural_order)]
    listed = ", ".join(names[:_MOST_CHOICES]) + ", ..." * (len(names) > _MOST_CHOICES)
    noun, cure = flag.replace("-", " "), f"use --{flag} with one of {listed}"
    if asked:
        raise NotFound(f"{quoted(asked)} is no {noun} of that hook", cure=cure)
    raise Invalid(f"the {noun} is ambiguous", cure=cure)
