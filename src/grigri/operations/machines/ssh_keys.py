"""A model's SSH keys: its `authorized-keys` setting, and those that clients add by themselves.

A client's key is kept apart, with its user, so that it goes with their access and is not copied
with the model's settings.
"""

from typing import Any

from grigri.domain.errors import Invalid, NotFound, failing_to, quoted
from grigri.domain.ssh_keys import PublicKey, parse_keys
from grigri.operations.models.models import set_model_config
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.store.records.machines import Machine
from grigri.wire.models import SetModelConfig
from grigri.wire.requests import Outcome
from grigri.wire.ssh import AddSshKeys, ListSshKeys, RemoveSshKeys

_SETTING = "authorized-keys"


@route(access="read", writes=False)
def list_ssh_keys(model: ModelScope, _request: ListSshKeys) -> list[str]:
    return [str(key) for key in keys_of(model)]


@route(access="admin", writes=True)
def add_ssh_keys(model: ModelScope, request: AddSshKeys) -> Outcome:
    keys = keys_of(model)
    with failing_to("add the key"):
        given = [parse_keys(text) for text in request.keys]
        if not all(given):
            raise Invalid("it is empty", cure="give the line in a .pub file")
    held = {key.bare for key in keys}
    for key in (key for group in given for key in group):
        if key.bare in held:
            model.warn(f"the model has the key {key.fingerprint} already")
        else:
            held.add(key.bare)
            keys.append(key)
    return _store(model, keys)


@route(access="admin", writes=True)
def remove_ssh_keys(model: ModelScope, request: RemoveSshKeys) -> Outcome:
    keys = keys_of(model)
    for name in request.names:
        if not any(key.is_named(name) for key in keys):
            raise NotFound(
                f"cannot remove the key {quoted(name)}: no key has that fingerprint or comment",
                cure="run 'grigri ssh-keys' to list them",
            )
    return _store(model, [key for key in keys if not any(map(key.is_named, request.names))])


def machine_config(model: ModelScope) -> dict[str, Any]:
    """The model's settings as its machines get them: with every key."""
    config = model.config
    return config | {_SETTING: "\n".join([config[_SETTING], *model.record.client_keys]).strip()}


def set_client_keys(model: ModelScope, keys: dict[str, str]) -> None:
    if keys != model.record.client_keys:
        model.change_model(client_keys=keys)
        for machine in model.pluck(Machine, lambda m: m.id):
            model.wake_machine(machine)


def keys_of(model: ModelScope) -> list[PublicKey]:
    return parse_keys(machine_config(model)[_SETTING])


def _store(model: ModelScope, keys: list[PublicKey]) -> Outcome:
    own, holders = parse_keys(model.config[_SETTING]), model.record.client_keys
    clients = [key for key in keys if key.is_of_client and key not in own]
    set_client_keys(model, {str(k): holders.get(str(k), model.context.user) for k in clients})
    others = "\n".join(str(key) for key in keys if key not in clients)
    return set_model_config(model, SetModelConfig({_SETTING: others}))
