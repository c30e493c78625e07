import asyncio
import base64
import threading

import pytest

from grigri.controller.auth import password_checks
from grigri.controller.auth.authentication import Anonymous, Authenticator
from grigri.controller.auth.password_checks import FREE_FAILURES, MAX_WAITING
from grigri.controller.queues import ModelQueues
from grigri.domain.errors import Unauthenticated, Unavailable
from grigri.operations.access.invitations import INVITATION_SECONDS
from grigri.operations.access.logins import MAX_SESSIONS
from grigri.store.database import sqlite_url
from grigri.wire.access import GrantModel, RevokeController
from grigri.wire.documents import ListModels
from grigri.wire.models import GetModelConfig
from grigri.wire.users import (
    BROWSER_SESSION_PREFIX,
    SESSION_PREFIX,
    SESSION_SECONDS,
    AddUser,
    DisableUser,
    EnableUser,
    LogIn,
    LogOut,
    Register,
    RemoveUser,
    ResetPassword,
    SetPassword,
    new_token,
)
from tests.support.accounts import add_registered_user

PASSWORD = "pässword: with a colon"


@pytest.fixture
def store_url(tmp_path):
    return sqlite_url(tmp_path / "store.db")


def basic(name, secret):
    return "Basic " + base64.b64encode(f"{name}:{secret}".encode()).decode()


@pytest.fixture
def who(world):
    authenticator = Authenticator(world.engine, ModelQueues(world.engine))
    return lambda name, secret: asyncio.run(authenticator.caller(basic(name, secret)))


@pytest.fixture
def session(world):
    return add_registered_user(world, "ops", PASSWORD)


def refusal(who, *credential):
    with pytest.raises(Unauthenticated) as raised:
        who(*credential)
    return str(raised.value)


def test_the_store_holds_an_argon2id_hash_and_no_secret(world, session):
    rows = str(world.dump())
    assert "$argon2id$" in rows
    assert "with a colon" not in rows and session not in rows


def test_a_password_is_hashed_once_for_many_requests(who, session, monkeypatch):
    assert who("OPS", PASSWORD.replace("ä", "a\u0308")).name == "ops"
    who("ops", PASSWORD)
    monkeypatch.delattr(password_checks, "password_matches")
    assert who("ops", PASSWORD).name == who("ops", session).name == "ops"


@pytest.mark.parametrize(
    "change",
    [
        DisableUser("ops"),
        RemoveUser("ops"),
        RevokeController("ops", "login"),
        SetPassword("ops", "another"),
        ResetPassword("ops", "x" * 32),
    ],
    ids=lambda request: request.route(),
)
def test_a_user_is_shut_out_at_once_even_in_the_middle_of_a_request(world, who, session, change):
    callers = {secret: who("ops", secret) for secret in (PASSWORD, session)}
    world.call(change)
    for secret, caller in callers.items():
        refusal(who, "ops", secret)
        with pytest.raises(Unauthenticated):
            world.call(ListModels(), caller=caller)


def test_only_the_right_password_learns_that_a_user_is_disabled(world, who, session):
    world.call(DisableUser("ops"))
    assert "is disabled" in refusal(who, "ops", PASSWORD)
    assert refusal(who, "ops", "wrong") == refusal(who, "nobody", "wrong")
    world.call(EnableUser("ops"))
    assert who("ops", session).name == "ops"


@pytest.mark.parametrize("in_browser", [True, False])
def test_logins_in_browsers_and_elsewhere_push_out_only_their_own_kind(
    world, who, session, in_browser
):
    prefixes = BROWSER_SESSION_PREFIX, SESSION_PREFIX
    many, single = prefixes if in_browser else reversed(prefixes)
    tokens = [new_token(single), *(new_token(many) for _ in range(MAX_SESSIONS + 1))]
    caller = who("ops", PASSWORD)
    for token in tokens:
        world.call(LogIn(token), caller=caller)
    assert who("ops", tokens[0]).name == who("ops", tokens[2]).name == "ops"
    assert "has ended" in refusal(who, "ops", tokens[1])


def test_a_session_ends_at_logout_or_of_age_and_cannot_begin_another(world, who, session):
    other = new_token(SESSION_PREFIX)
    assert "with a password" in world.refusal(LogIn(other), caller=who("ops", session))
    world.call(LogIn(other), caller=who("ops", PASSWORD))
    world.call(LogOut(session), caller=who("ops", session))
    assert "grigri login" in refusal(who, "ops", session)
    assert who("ops", other).name == "ops"
    world.now += SESSION_SECONDS
    assert "grigri login" in refusal(who, "ops", other)


def test_an_invitation_works_once_and_for_a_week(world):
    def registration(name, invitation):
        return Register(name, invitation, PASSWORD, new_token(SESSION_PREFIX))

    world.call(AddUser("early", "a" * 32))
    world.call(AddUser("late", "b" * 32))
    refused = world.refusal(registration("early", "b" * 32), caller=Anonymous())
    world.call(registration("early", "a" * 32), caller=Anonymous())
    assert world.refusal(registration("early", "a" * 32), caller=Anonymous()) == refused
    world.now += INVITATION_SECONDS
    assert world.refusal(registration("late", "b" * 32), caller=Anonymous()) == refused


@pytest.mark.parametrize("name", ["ops", "nobody"])
@pytest.mark.slow
def test_repeated_failures_wait_ever_longer_whether_or_not_the_user_exists(
    world, who, session, name
):
    for _ in range(FREE_FAILURES):
        assert refusal(who, name, "wrong") == "invalid entity name or password"
    for pause in (1, 2, 4):
        assert refusal(who, name, PASSWORD).endswith(f"try again in {pause} s")
        world.now += pause
        assert refusal(who, name, "wrong") == "invalid entity name or password"
    assert who("ops", session).name == "ops"
    world.now += 8
    assert who("ops", PASSWORD).name == "ops"


def test_many_logins_at_once_keep_no_other_caller_waiting(world, session, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(password_checks, "password_matches", lambda *_: not release.wait())
    authenticator = Authenticator(world.engine, ModelQueues(world.engine))

    async def crowd():
        logins = [
            asyncio.create_task(authenticator.caller(basic(f"user{number}", "wrong")))
            for number in range(MAX_WAITING + 1)
        ]
        try:
            (extra,), _ = await asyncio.wait(logins, return_when=asyncio.FIRST_COMPLETED)
            assert isinstance(extra.exception(), Unavailable)
            assert (await authenticator.caller(basic("ops", session))).name == "ops"
        finally:
            release.set()
            await asyncio.gather(*logins, return_exceptions=True)

    asyncio.run(crowd())


def test_knowing_a_caller_costs_one_query_and_allowing_them_one_more(world, who, session):
    world.call(GrantModel("ops", "read"))
    query_stats = world.database.query_stats
    before = query_stats.statements
    world.call(GetModelConfig())
    owners = query_stats.statements - before
    world.call(GetModelConfig(), caller=who("ops", session), model="admin:default")
    assert query_stats.statements - before - owners == owners + 2
