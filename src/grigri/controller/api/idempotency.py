"""Idempotency keys. A client that sends a change again gets the first reply.

The key is stored with the reply, by the transaction that makes the change, so nothing is done
twice. A reply may hold a secret, so it is encrypted under the key, and only the key's hash is
stored. The request is the cipher's associated data, so the reply opens for no other.
"""

import os
from hashlib import sha256

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from grigri.controller.engine import Work
from grigri.domain.errors import Conflict
from grigri.operations.scope import Context
from grigri.store.records.nodes import IdempotencyRecord
from grigri.store.session import Session
from grigri.store.tables import columns
from grigri.store.transaction import Transaction

_KEPT_SECONDS = 3600
_NONCE = 12


def idempotent(key: str, request: object, work: Work) -> Work:
    """Should two nodes do the work at once, the second cannot commit, and is asked again."""
    asked = msgspec.json.encode(request, order="deterministic")

    def work_or_replay(session: Session, context: Context) -> object:
        store, secret = Transaction(session), sha256(f"{context.user} {key}".encode()).digest()
        name, cipher = sha256(secret).hexdigest(), AESGCM(secret)
        if record := store.get(IdempotencyRecord, name):
            return _first_reply(cipher, record.sealed, asked)
        # First, so that a twin waits here for its outcome, and is not refused as a conflict.
        record = store.insert(IdempotencyRecord(name, session.now, b""))
        reply = work(session, context)
        nonce = os.urandom(_NONCE)
        sealed = nonce + cipher.encrypt(nonce, msgspec.json.encode(reply), asked)
        store.update(record, sealed=sealed)
        store.delete_where(
            IdempotencyRecord, columns(IdempotencyRecord).time < session.now - _KEPT_SECONDS
        )
        return reply

    return work_or_replay


def _first_reply(cipher: AESGCM, sealed: bytes, asked: bytes) -> msgspec.Raw:
    try:
        return msgspec.Raw(cipher.decrypt(sealed[:_NONCE], sealed[_NONCE:], asked))
    except InvalidTag:
        raise Conflict(
            "the idempotency key has been used for another request",
            cure="give each request a key of its own",
        ) from None
