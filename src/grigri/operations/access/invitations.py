"""Invitations: the token with which a user registers, once.

Juju's client never sends the token, but encrypts with it. So it is kept encrypted beside its hash.
"""

import hmac
from dataclasses import replace

from grigri.domain.errors import Invalid
from grigri.domain.passwords import authority_proof, hash_token
from grigri.operations.route import route
from grigri.operations.scope import ControllerScope
from grigri.store.records.controller import Token, User
from grigri.store.sealing import seal, unseal
from grigri.wire.users import Authority, ShowAuthority

INVITATION_SECONDS = 7 * 24 * 3600
_SHORTEST_TOKEN = 32
_PLACE = "users.invitation"


@route(access="anyone", writes=False)
def show_authority(scope: ControllerScope, request: ShowAuthority) -> Authority:
    ca_cert = scope.controller.ca_cert
    return Authority(ca_cert, authority_proof(invitation_of(scope, request.user), ca_cert))


def stored_token(token: str, expires: float) -> Token:
    if len(token) < _SHORTEST_TOKEN:
        raise Invalid(f"a token needs at least {_SHORTEST_TOKEN} random characters")
    return Token(hash_token(token), expires)


def stored_invitation(scope: ControllerScope, token: str) -> Token:
    sealed = seal(token.encode(), _PLACE, scope.session.connection.dialect)
    return replace(stored_token(token, scope.now + INVITATION_SECONDS), sealed=sealed)


def invitation_of(scope: ControllerScope, name: str) -> str:
    """A name that has none gets one that nobody holds, so no reply tells who is invited."""
    user = scope.get(User, name)
    if user and user.invitation and user.invitation.sealed:
        return unseal(user.invitation.sealed, _PLACE, scope.session.connection.dialect).decode()
    decoy = hmac.new(scope.context.secret_key, f"{_PLACE} {name}".encode(), "sha256")
    return decoy.hexdigest()[:_SHORTEST_TOKEN]
