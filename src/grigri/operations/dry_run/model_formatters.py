"""Words for changes to a model itself, and to its access, spaces, pools, offers and secrets."""

from collections.abc import Iterator

from grigri.clouds.settings import default_config
from grigri.domain.spaces import ALPHA
from grigri.domain.ssh_keys import PublicKey, parse_keys
from grigri.operations.dry_run.differences import access, fields, settings, shown
from grigri.store.records.annotations import Annotations
from grigri.store.records.controller import User
from grigri.store.records.models import Model
from grigri.store.records.networks import Space
from grigri.store.records.offers import Offer
from grigri.store.records.secrets import Secret, SecretGrant, SecretRevision
from grigri.store.records.storage import StoragePool
from grigri.store.transaction import Transaction

_KEYS = "authorized-keys"


def model(_store: Transaction, old: Model | None, new: Model) -> Iterator[str]:
    name = f"model {new.owner}/{new.name}"
    if old is None:
        yield f"add {name}"
    before, after = default_config() | (old.config if old else {}), default_config() | new.config
    old_keys = "\n".join([str(before.pop(_KEYS)), *(old.client_keys if old else ())])
    yield from _ssh_keys(old_keys, "\n".join([str(after.pop(_KEYS)), *new.client_keys]))
    yield from settings("model", before, after)
    if old is None:
        return
    if old.life != new.life:
        yield f"destroy {name}"
    yield from fields("model", old, new, "constraints")
    yield from access(name, old.users, new.users)
    for commands in sorted({*old.disabled, *new.disabled}):
        if old.disabled.get(commands) != new.disabled.get(commands):
            yield f"{'disable' if commands in new.disabled else 'enable'} commands: {commands}"


def _ssh_keys(old: str, new: str) -> Iterator[str]:
    before, after = parse_keys(old), parse_keys(new)
    yield from (f"remove SSH key {_key_name(key)}" for key in before if key not in after)
    yield from (f"add SSH key {_key_name(key)}" for key in after if key not in before)


def _key_name(key: PublicKey) -> str:
    return f"{key.fingerprint} ({key.comment})" if key.comment else key.fingerprint


def user(_store: Transaction, old: User, new: User) -> Iterator[str]:
    return access("the controller", {old.name: old.access}, {new.name: new.access})


def space(_store: Transaction, old: Space | None, new: Space | None) -> Iterator[str]:
    if old and new:
        if old.name != new.name:
            yield f"rename space {old.name} to {new.name}"
        for subnet in sorted({*old.subnets} ^ {*new.subnets}):
            way = "to" if subnet in new.subnets else "from"
            yield f"move subnet {subnet} {way} space {new.name}"
    elif new:
        yield f"add space {new.name}" + (f" with {shown(new.subnets)}" if new.subnets else "")
    elif old:
        yield f"remove space {old.name}"
        yield from (f"move subnet {subnet} to space {ALPHA}" for subnet in old.subnets)


def pool(_store: Transaction, old: StoragePool | None, new: StoragePool | None) -> Iterator[str]:
    if new:
        if old is None:
            yield f"add pool {new.name} of {new.provider}"
        yield from settings(f"pool {new.name}", old.attributes if old else {}, new.attributes)
    elif old:
        yield f"remove pool {old.name}"


def offer(_store: Transaction, old: Offer | None, new: Offer | None) -> Iterator[str]:
    if old and new:
        yield from fields(f"offer {new.name}", old, new, "application endpoints")
        yield from access(f"offer {new.name}", old.users, new.users)
    elif new:
        yield f"add offer {new.name} of {new.application}:{','.join(new.endpoints)}"
    elif old:
        yield f"remove offer {old.name}"


def secret(_store: Transaction, old: Secret | None, new: Secret | None) -> Iterator[str]:
    if old and new:
        if old.label != new.label:
            yield f"rename secret {_name(old)} to {_name(new)}"
        yield from fields(f"secret {_name(new)}", old, new, "description auto_prune")
        if new.latest != old.latest:
            yield f"add revision {new.latest} of secret {_name(new)}"
    elif new:
        yield f"add secret {_name(new)}"
    elif old:
        yield f"remove secret {_name(old)}"


def revision(
    store: Transaction, old: SecretRevision | None, new: SecretRevision | None
) -> Iterator[str]:
    if old and not new and (held := store.get(Secret, old.secret)):
        yield f"remove revision {old.number} of secret {_name(held)}"


def grant(store: Transaction, old: SecretGrant | None, new: SecretGrant | None) -> Iterator[str]:
    if new and not old:
        yield f"grant secret {_name(store.one(Secret, new.secret))} to {new.subject}"
    elif old and not new and (held := store.get(Secret, old.secret)):
        yield f"revoke secret {_name(held)} from {old.subject}"


def annotations(
    _store: Transaction, old: Annotations | None, new: Annotations | None
) -> Iterator[str]:
    if new:
        yield from settings(
            f"{new.entity or 'model'} annotation", old.data if old else {}, new.data
        )


def _name(held: Secret) -> str:
    return shown(held.label or held.id)
