"""Encryption at rest, for the columns that may hold a credential, a private key or a password.

The key is the one that charms' secrets have, and is never in the database. A value is sealed as
it is bound and opened as it is read, so SQL can compare none. One that an earlier release stored
in clear is read as it is, until `clear_text` seals it.
"""

import os
from base64 import b64decode, b64encode
from weakref import WeakKeyDictionary

import sqlalchemy as sa
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from grigri.domain.errors import Conflict

# A migration that reads one of these must expect it both sealed and in clear.
SEALED_COLUMNS = {
    "controller": ("ca_key", "boot_key", "model_defaults", "region_defaults"),
    "clouds": ("definition",),
    "credentials": ("credential",),
    "sites": ("spec",),
    "models": ("config",),
    "applications": ("settings", "leader_settings"),
    "past_revisions": ("settings",),
    "rollouts": ("policy",),
    "unit_states": ("data",),
    "relation_sides": ("data",),
    "relation_members": ("data",),
    "tasks": ("parameters", "results"),
    "change_entries": ("lines",),
}
EMPTY = "{}"  # Most bags are, and it hides nothing.
KEY_CURE = "put secrets.key back in the controller's folder, or run 'grigri restore-backup FILE'"

_MARK = "sealed:"
_KEY_BYTES, _NONCE_BYTES = 32, 12
# A column's type is told only the dialect, of which each engine has its own.
_keys: WeakKeyDictionary[sa.Dialect, bytes] = WeakKeyDictionary()
_ciphers: WeakKeyDictionary[sa.Dialect, AESGCM] = WeakKeyDictionary()


def use_key(dialect: sa.Dialect, key: bytes) -> None:
    _keys[dialect] = key
    if len(key) == _KEY_BYTES:
        _ciphers[dialect] = AESGCM(key)


def key_of(dialect: sa.Dialect) -> bytes:
    return _keys[dialect]


def is_sealed(value: str | bytes) -> bool:
    return value[: len(_MARK)] == (_MARK if isinstance(value, str) else _MARK.encode())


def seal(plain: bytes, place: str, dialect: sa.Dialect) -> str:
    """`place` is "table.column", and the value opens nowhere else."""
    nonce = os.urandom(_NONCE_BYTES)
    sealed = nonce + _cipher(dialect).encrypt(nonce, plain, place.encode())
    return _MARK + b64encode(sealed).decode()


def unseal(stored: str | bytes, place: str, dialect: sa.Dialect) -> bytes:
    if not is_sealed(stored):
        return stored.encode() if isinstance(stored, str) else stored
    try:
        sealed = b64decode(stored[len(_MARK) :])
        nonce, rest = sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:]
        return _cipher(dialect).decrypt(nonce, rest, place.encode())
    except (InvalidTag, ValueError):
        raise _wrong_key() from None


def _cipher(dialect: sa.Dialect) -> AESGCM:
    if (cipher := _ciphers.get(dialect)) is None:
        raise _wrong_key()
    return cipher


def _wrong_key() -> Conflict:
    return Conflict("the controller's key does not fit what its database holds", cure=KEY_CURE)
