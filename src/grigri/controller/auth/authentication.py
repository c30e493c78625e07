"""Authentication. It is checked against the store for each request, so changes apply at once."""

import asyncio
import base64
import hmac
from dataclasses import dataclass, field
from functools import partial

from grigri.controller.auth.password_checks import PasswordChecks
from grigri.controller.bounded_cache import put_bounded
from grigri.controller.engine import Engine
from grigri.controller.queues import ModelQueues
from grigri.domain.access import ADMIN
from grigri.domain.errors import NotFound, Unauthenticated
from grigri.domain.passwords import boot_password, hash_token, token_matches
from grigri.operations.access.invitations import invitation_of
from grigri.operations.access.logins import require_active
from grigri.operations.scope import Context, ControllerScope
from grigri.store.records.controller import User
from grigri.store.records.machines import Machine
from grigri.store.session import Session
from grigri.wire.connection import SESSION_PREFIX

_MOST_AGENTS = 50_000


@dataclass(frozen=True)
class UserCaller:
    name: str
    proof: str = field(default="", repr=False)  # the stored hash that their credential matched
    replaced_defaults: tuple[str, ...] | None = None  # None: as in the controller's environment


@dataclass(frozen=True)
class AgentCaller:
    model: str
    machine: str
    enrolled: bool  # False: it gave its launch's boot credential
    spent: bool = False  # whether that boot credential has been used to enrol
    proof: str = field(default="", repr=False)  # the stored hash that an enrolled one matched


@dataclass(frozen=True)
class Anonymous:
    name = ""


Caller = UserCaller | AgentCaller | Anonymous

# Whoever can open the owner-only socket can read the database too.
OWNER = UserCaller(ADMIN)


class BadCredentials(Unauthenticated):
    """The password or session is not, or is no longer, the user's."""


def bad_credentials(cure: str | None = None) -> Unauthenticated:
    return BadCredentials("invalid entity name or password", cure=cure)


class Authenticator:
    def __init__(self, engine: Engine, queues: ModelQueues) -> None:
        self._engine = engine
        self._queues = queues
        self._passwords = PasswordChecks(engine.database.clock)
        self._agents: dict[str, AgentCaller] = {}  # by the hash of their header

    async def caller(self, authorization: str, *, is_checked_later: bool = False) -> Caller:
        """An agent is only recalled if the request's own transaction will check its proof."""
        if not authorization:
            return Anonymous()
        key = hash_token(authorization)
        if is_checked_later and key in self._agents:
            return self._agents[key]
        name, secret = _basic_credential(authorization)
        if name.startswith("machine-") and "@" in name:
            # In its model's queue, as all of them come at once when the controller has started.
            tag, _, uuid = name.partition("@")
            machine = tag.removeprefix("machine-").replace("-", "/")
            agent: AgentCaller | None = await self._queues.run_batched(
                uuid, partial(_agent, uuid, machine, secret), writes=False, machine=machine
            )
            if agent:
                if agent.proof:
                    put_bounded(self._agents, key, agent, _MOST_AGENTS)
                return agent
            raise bad_credentials()
        user = await asyncio.to_thread(self._user, name.lower())
        proof = await self._proof(user, secret)
        require_active(user)
        return UserCaller(user.name, proof)

    async def invitation_of(self, name: str) -> str:
        """For Juju's client, which shows that it holds the token by encrypting with it."""

        def read() -> str:
            with self._engine.controller() as scope:
                return invitation_of(scope, name)

        return await asyncio.to_thread(read)

    def forget(self, authorization: str) -> None:
        self._agents.pop(hash_token(authorization), None)

    def _user(self, name: str) -> User:
        """An unknown name gives a user whom nothing lets in, and who is refused like any other."""
        with self._engine.controller() as scope:
            return scope.get(User, name) or User(name, "")

    async def _proof(self, user: User, secret: str) -> str:
        """Random tokens cannot be guessed, so only passwords that people chose are slowed."""
        if secret.startswith(SESSION_PREFIX):
            if any(each.opens(secret, self._engine.database.clock()) for each in user.sessions):
                return hash_token(secret)
            raise bad_credentials("the session has ended, so run 'grigri login'")
        stored = user.password_hash
        if token_matches(secret, stored) or await self._passwords.matches(
            user.name, secret, stored
        ):
            return stored
        raise bad_credentials()


def _basic_credential(authorization: str) -> tuple[str, str]:
    scheme, _, encoded = authorization.partition(" ")
    try:
        name, _, secret = base64.b64decode(encoded, validate=True).decode().partition(":")
    except ValueError:
        raise bad_credentials() from None
    if scheme.lower() != "basic" or not secret:
        raise bad_credentials()
    return name, secret


def _agent(
    uuid: str, machine_id: str, password: str, session: Session, context: Context
) -> AgentCaller | None:
    try:
        model = ControllerScope(session, context).model(uuid)
    except NotFound:
        return None
    machine = model.get(Machine, machine_id)
    if machine is None or machine.token is None:
        return None
    if token_matches(password, machine.password_hash):
        return AgentCaller(uuid, machine.id, enrolled=True, proof=machine.password_hash or "")
    expected = boot_password(model.controller.boot_key, machine.token)
    if hmac.compare_digest(password.encode(), expected.encode()):
        return AgentCaller(uuid, machine.id, enrolled=False, spent=bool(machine.password_hash))
    return None
