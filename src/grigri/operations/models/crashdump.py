"""The controller's part of `crashdump`. It redacts, so that no secret is sent to the client."""

import base64
from collections.abc import Iterator, Mapping

from grigri.domain.cloud_definitions import Credential
from grigri.domain.errors import Conflict
from grigri.domain.passwords import boot_password, challenge_proof
from grigri.domain.redaction import URL_PASSWORD, Redactor
from grigri.domain.secrets import is_secret_uri
from grigri.operations.dry_run.formatters import is_private_name
from grigri.operations.offers.remote_applications import read_other_model
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.operations.secrets.revisions import content_of, revision_numbers
from grigri.store.records.applications import Application, UnitState
from grigri.store.records.machines import Machine
from grigri.store.records.relations import Member, Side
from grigri.store.records.secrets import Secret
from grigri.wire.crashdump import Redact, SignChallenge

_SWITCHES = ("true", "false", "auto", "internal", "none", "null")


@route(access="admin", writes=False)
def sign_challenge(model: ModelScope, request: SignChallenge) -> str:
    machine = model.machine(request.machine)
    if machine.password_hash is None:
        raise Conflict(f"the agent of machine {machine.id} has not started")
    return challenge_proof(machine.password_hash, request.challenge)


@route(access="admin", writes=False)
def redact(model: ModelScope, request: Redact) -> list[str]:
    others = [*_credentials(model), *(v for bag in _bags(model) for v in _private_values(bag))]
    known = (value.encode(errors="replace") for value in others)
    return Redactor(known, also_in_pieces=_secret_values(model)).redact(request.texts)


def _secret_values(model: ModelScope) -> Iterator[bytes]:
    """Of every revision that is still stored, also of the secrets that other models lend."""
    for secret in model.find(Secret):
        if owner := read_other_model(model, secret.source) if secret.source else model:
            for number in revision_numbers(owner, secret):
                yield from map(base64.b64decode, content_of(owner, secret, number).values())


def _credentials(model: ModelScope) -> Iterator[str]:
    attributes = model.cloud_binding.spec.credential
    public = {"auth-type", *Credential("", "", attributes).without_secrets().attributes}
    yield from (value for name, value in attributes.items() if name not in public)
    for token in filter(None, model.pluck(Machine, lambda m: m.token)):
        yield boot_password(model.controller.boot_key, token)


def _bags(model: ModelScope) -> Iterator[Mapping[str, object]]:
    yield model.record.config
    for application in model.find(Application):
        yield from (application.settings, application.leader_settings)
    yield from model.pluck(Side, lambda s: s.data)
    yield from model.pluck(Member, lambda m: m.data)
    yield from model.pluck(UnitState, lambda s: s.data)


def _private_values(bag: Mapping[str, object]) -> Iterator[str]:
    for key, value in bag.items():
        if not isinstance(value, str):
            continue
        # A proxy needs no scheme.
        yield from URL_PASSWORD.findall(f"://{value}" if "proxy" in key else value)
        is_reference = value.startswith("secret:") and is_secret_uri(value)
        if is_private_name(key) and not is_reference and value.lower() not in _SWITCHES:
            yield value
