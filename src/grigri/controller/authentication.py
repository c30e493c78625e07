"""Who is calling, and whether they may."""

import base64
import hmac
from dataclasses import dataclass

from grigri.controller.engine import ADMIN, Engine
from grigri.controller.routes.route import Access
from grigri.domain.errors import Denied, NotFound, Unauthenticated
from grigri.domain.passwords import boot_password, token_matches
from grigri.store.records.controller import User
from grigri.store.records.machines import Machine


@dataclass(frozen=True)
class UserCaller:
    name: str


@dataclass(frozen=True)
class AgentCaller:
    model: str
    machine: str
    enrolled: bool  # False: it gave its launch's boot credential
    spent: bool = False  # whether that boot credential has been used to enrol


@dataclass(frozen=True)
class Anonymous:
    name = ""


Caller = UserCaller | AgentCaller | Anonymous

# Whoever can open the owner-only socket can read the database too.
OWNER = UserCaller(ADMIN)


def authenticate(engine: Engine, authorization: str) -> Caller:
    if not authorization:
        return Anonymous()
    scheme, _, encoded = authorization.partition(" ")
    try:
        name, _, password = base64.b64decode(encoded, validate=True).decode().partition(":")
    except ValueError:
        name = password = ""
    caller = None
    if scheme.lower() == "basic" and password:
        is_agent = name.startswith("machine-") and "@" in name
        caller = (_agent if is_agent else _user)(engine, name, password)
    if caller is None:
        raise Unauthenticated("invalid entity name or password")
    return caller


def _user(engine: Engine, name: str, password: str) -> Caller | None:
    with engine.controller() as scope:
        user = scope.get(User, name)
    return UserCaller(name) if user and token_matches(password, user.password_hash) else None


def _agent(engine: Engine, name: str, password: str) -> Caller | None:
    tag, _, uuid = name.partition("@")
    try:
        with engine.model(uuid) as model:
            machine = model.get(Machine, tag.removeprefix("machine-").replace("-", "/"))
            if machine is None or machine.token is None:
                return None
            if token_matches(password, machine.password_hash):
                return AgentCaller(uuid, machine.id, enrolled=True)
            expected = boot_password(model.controller.boot_key, machine.token)
    except NotFound:
        return None
    if hmac.compare_digest(password.encode(), expected.encode()):
        return AgentCaller(uuid, machine.id, enrolled=False, spent=bool(machine.password_hash))
    return None


def authorize(caller: Caller, access: Access, *, repeats_enrolment: bool = False) -> None:
    if access == "anyone":
        return
    if isinstance(caller, Anonymous):
        raise Unauthenticated("invalid entity name or password")
    if isinstance(caller, UserCaller):
        allowed = access not in ("boot", "agent")
    elif caller.spent and not repeats_enrolment:
        raise Unauthenticated("the boot credential has been used")
    else:
        allowed = access == "boot" or (access == "agent" and caller.enrolled)
    if not allowed:
        raise Denied("this credential may not make that request")
