"""Invitations: the token with which a user registers, once.

Juju's client never sends the token, but encrypts with it. So it is kept encrypted beside its hash.
"""

import base64
import hmac
import os
from dataclasses import replace

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from grigri.domain.errors import Invalid
from grigri.domain.passwords import authority_proof, hash_token
from grigri.operations.route import route
from grigri.operations.scope import ControllerScope
from grigri.store.records.controller import Token, User
from grigri.wire.users import Authority, ShowAuthority

INVITATION_SECONDS = 7 * 24 * 3600
_SHORTEST_TOKEN = 32
_NONCE_BYTES = 12
_PURPOSE = b"invitation"


@route(access="anyone", writes=False)
def show_authority(scope: ControllerScope, request: ShowAuthority) -> Authority:
    ca_cert = scope.controller.ca_cert
    return Authority(ca_cert, authority_proof(invitation_of(scope, request.user), ca_cert))


def stored_token(token: str, expires: float) -> Token:
    if len(token) < _SHORTEST_TOKEN:
        raise Invalid(f"a token needs at least {_SHORTEST_TOKEN} random characters")
    return Token(hash_token(token), expires)


def stored_invitation(scope: ControllerScope, token: str) -> Token:
    stored, nonce = stored_token(token, scope.now + INVITATION_SECONDS), os.urandom(_NONCE_BYTES)
    sealed = nonce + AESGCM(scope.context.secret_key).encrypt(nonce, token.encode(), _PURPOSE)
    return replace(stored, sealed=base64.b64encode(sealed).decode())


def invitation_of(scope: ControllerScope, name: str) -> str:
    """A name that has none gets one that nobody holds, so no reply tells who is invited."""
    user, key = scope.get(User, name), scope.context.secret_key
    if not (user and user.invitation and user.invitation.sealed):
        return hmac.new(key, _PURPOSE + name.encode(), "sha256").hexdigest()[:_SHORTEST_TOKEN]
    sealed = base64.b64decode(user.invitation.sealed)
    return AESGCM(key).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], _PURPOSE).decode()
