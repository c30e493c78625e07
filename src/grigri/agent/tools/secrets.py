"""Tools for secrets. ops reads any "not found" from them as a secret that is missing."""

import re
import time
from dataclasses import replace
from datetime import datetime

from grigri.agent.execution.pending_secrets import PendingSecrets, not_leader
from grigri.agent.tools.command import FILE, Call, Tool, as_misuse
from grigri.agent.tools.formats import Fields, Timestamp, parse_settings
from grigri.agent.tools.relations import RELATION, chosen_relation
from grigri.domain import secrets
from grigri.domain.errors import Invalid, Misuse, NotFound, quoted
from grigri.domain.flags import Flag, switch
from grigri.domain.names import application_of, is_application, is_unit
from grigri.domain.times import parse_duration, rfc3339
from grigri.wire.secrets import SecretChange

_TIME = r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.\d+)?(Z|[+-]\d\d:\d\d)?"
_LAST_TIME = 253402300799  # the end of the year 9999


def secret_add(call: Call) -> str:
    """Add a secret, and print its URI."""
    context = call.context
    change = _written(call, secrets.new_secret_id(), call.words)
    if not change.content:
        raise Misuse("missing secret value or filename")
    if call.flags.get("owner") == "unit":
        owner = context.unit.name
    elif context.is_leader():
        owner = context.application
    else:
        raise not_leader()
    PendingSecrets(context).write(replace(change, kind="add", owner=owner))
    return secrets.secret_uri(change.id, context.view.model.uuid)


def secret_set(call: Call) -> None:
    """Give a secret new content, or change its details."""
    change = _written(call, _id(call, "".join(call.words[:1])), call.words[1:])
    draft = PendingSecrets(call.context)
    draft.managed(change.id)
    draft.write(change)


def secret_get(call: Call) -> object:
    """Print a secret's content, or one value of it."""
    uri, key = call.at_most(2)
    label = call.flags.get("label", "")
    peek, refresh = "peek" in call.flags, "refresh" in call.flags
    if label and not key and not uri.startswith("secret:") and not secrets.is_secret_uri(uri):
        uri, key = "", uri
    _check_reference(uri, label)
    if peek and refresh:
        raise Misuse("specify one of --peek or --refresh but not both")
    secrets.check_texts(label)
    draft = PendingSecrets(call.context)
    here = call.context.view.model.uuid
    source, identifier = secrets.split_uri(uri or draft.labelled(label), here)
    name = key.removesuffix("#base64")
    missing = NotFound(f"secret key value {quoted(name)} not found")
    if key and not draft.has_key(identifier, source, name, newest=peek or refresh):
        raise missing
    content = draft.read(identifier, source, label, peek=peek, refresh=refresh)
    if not key:
        return secrets.as_text(content)
    if name not in content:  # A new revision has come between the two.
        raise missing
    return secrets.as_text(content)[name] if name == key else content[name]


def secret_info_get(call: Call) -> object:
    """Print the details of a secret that the unit manages."""
    [uri], label = call.at_most(1), call.flags.get("label", "")
    _check_reference(uri, label)
    if uri and label:
        raise Misuse("specify either a secret URI or label but not both")
    draft = PendingSecrets(call.context, with_grants=True)
    identifier = _id(call, uri) if uri else draft.labelled(label)
    if not draft.manages(identifier):
        raise secrets.no_such_secret(identifier)
    info = draft.managed(identifier)
    optional = {
        "description": info.description,
        "rotation": info.rotation,
        "expiry": info.expires and Timestamp(rfc3339(info.expires)),
        "rotates": info.rotates and Timestamp(rfc3339(info.rotates)),
        "access": [Fields(grant.tags(call.context.view.model.uuid)) for grant in info.grants],
    }
    owner = "unit" if "/" in info.owner else "application"
    details = Fields(revision=info.revision, label=info.label, owner=owner)
    details.update({key: value for key, value in optional.items() if value})
    return {identifier: details}


def secret_ids(call: Call) -> list[str]:
    """List the secrets that the unit manages."""
    call.at_most(0)
    return PendingSecrets(call.context).managed_ids()


def secret_grant(call: Call) -> None:
    """Let the other side of a relation read a secret, for as long as the relation lasts."""
    identifier, relation = _id(call, *call.at_most(1)), chosen_relation(call)
    unit = call.flags.get("unit")
    _check_subjects(call)
    if unit and application_of(unit) != relation.remote_application:
        remote = quoted(relation.remote_application)
        raise Misuse(f"cannot specify unit {quoted(unit)} in relation to application {remote}")
    draft = PendingSecrets(call.context)
    if not draft.manages(identifier):
        raise secrets.no_such_secret(identifier)
    subject = unit or relation.remote_application
    draft.append(SecretChange("grant", identifier, relation=relation.id, subject=subject))


def secret_revoke(call: Call) -> None:
    """Take back a grant."""
    identifier, number = _id(call, *call.at_most(1)), None
    _check_subjects(call)
    subject = call.flags.get("unit") or call.flags.get("app")
    if not (subject or "relation" in call.flags or call.context.relation):
        raise Misuse("missing relation or application or unit")
    if "relation" in call.flags or not subject:
        relation = chosen_relation(call)
        number, subject = relation.id, subject or relation.remote_application
    draft = PendingSecrets(call.context)
    draft.managed(identifier)
    draft.append(SecretChange("revoke", identifier, relation=number, subject=subject))


def secret_remove(call: Call) -> None:
    """Remove a secret, or one of its older revisions."""
    identifier, revision = _id(call, *call.at_most(1)), call.flags.get("revision")
    if revision is not None and not re.fullmatch("[0-9]{1,9}", revision):
        raise call.flags.invalid("revision", "expected a revision's number")
    PendingSecrets(call.context).remove(identifier, None if revision is None else int(revision))


def _id(call: Call, uri: str) -> str:
    if not uri:
        raise Misuse("missing secret URI")
    _check_reference(uri, "")
    return secrets.secret_id(uri, call.context.view.model.uuid)


def _check_reference(uri: str, label: str) -> None:
    if not (uri or label):
        raise Misuse("require either a secret URI or label")
    if uri:
        with as_misuse():
            secrets.split_uri(uri, "")


def _check_subjects(call: Call) -> None:
    unit, application = call.flags.get("unit"), call.flags.get("app")
    if application and not is_application(application):
        raise Misuse(f"application {quoted(application)} not valid")
    if unit and not is_unit(unit):
        raise Misuse(f"unit {quoted(unit)} not valid")
    if unit and application:
        raise Misuse("specify only one of application or unit")


def _written(call: Call, identifier: str, words: list[str]) -> SecretChange:
    def read(path: str) -> bytes:
        return secrets.read_value_file(call.folder / path)

    flags = {name: value for name, value in call.flags.items() if value}
    if flags.get("owner", "unit") not in ("application", "unit"):
        raise Misuse(f"secret owner {quoted(flags['owner'])} not valid")
    secrets.check_texts(flags.get("label"), flags.get("description"))
    with as_misuse():
        from_file = parse_settings(call.file) if call.file else {}
        content = secrets.parse_content([*secrets.split_pairs(words), *from_file.items()], read)
        rotation = secrets.check_rotation(flags["rotate"]) if "rotate" in flags else None
    return SecretChange(
        "set",
        identifier,
        content=content or None,
        label=flags.get("label"),
        description=flags.get("description"),
        rotation=rotation,
        expires=_expiry(flags["expire"]) if "expire" in flags else None,
    )


def _expiry(text: str) -> float:
    try:
        if match := re.fullmatch(_TIME, text):
            zone = (match[2] or "Z").replace("Z", "+00:00")
            moment = datetime.fromisoformat(match[1] + zone).timestamp()
        else:
            seconds = parse_duration(text)
            moment = seconds and time.time() + seconds
    except (ValueError, Invalid):
        moment = 0
    if not 0 < moment <= _LAST_TIME:
        cure = "write it like 24h or 2030-01-01T00:00:00Z"
        raise Misuse(f"expire time or duration {quoted(text)} not valid", cure=cure)
    return moment


_LABEL = Flag("label", "the unit's own name for the secret")
_UNIT = Flag("unit", "only this unit")
_DETAILS = (
    FILE,
    _LABEL,
    Flag("description", "what the secret is for"),
    Flag("expire", "a duration, or a time in RFC 3339"),
    Flag("rotate", "how often secret-rotate runs"),
    Flag("owner", "application (the default) or unit; it is fixed when the secret is added"),
)
_READING = (
    _LABEL,
    switch("peek", "read the newest revision, this once"),
    switch("refresh", "read the newest revision, and track it from now on"),
)
_CONTENT = "[key[#base64|#file]=value ...]"

TOOLS = (
    Tool("secret-add", _CONTENT, secret_add, _DETAILS, prints=True),
    Tool("secret-set", f"<ID> {_CONTENT}", secret_set, _DETAILS),
    Tool(
        "secret-get",
        "[<ID>] [key[#base64]]",
        secret_get,
        _READING,
        prints=True,
        default_format="yaml",
    ),
    Tool("secret-info-get", "[<ID>]", secret_info_get, (_LABEL,), prints=True),
    Tool("secret-ids", "", secret_ids, prints=True),
    Tool("secret-grant", "<ID>", secret_grant, (RELATION, _UNIT)),
    Tool(
        "secret-revoke",
        "<ID>",
        secret_revoke,
        (RELATION, _UNIT, Flag("app application", "this application")),
    ),
    Tool("secret-remove", "<ID>", secret_remove, (Flag("revision", "only this revision"),)),
)
