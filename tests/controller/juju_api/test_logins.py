"""Registering and logging in as Juju's client does, with the requests that it makes."""

import asyncio
import base64
import json
from types import SimpleNamespace

import httpx
import pytest
from nacl.secret import SecretBox
from pymacaroons import Macaroon
from pymacaroons.serializers import JsonSerializer

from grigri.controller.api.service import Service
from grigri.controller.auth.authentication import Anonymous, UserCaller
from grigri.controller.auth.password_checks import FREE_FAILURES
from grigri.controller.juju_api.application import application
from grigri.controller.juju_api.facades import admin, keys, users
from grigri.controller.juju_api.faults import Coded
from grigri.controller.juju_api.peer import Peer
from grigri.domain.errors import Denied, Unauthenticated
from grigri.domain.passwords import authority_proof
from grigri.hosting import key_servers
from grigri.operations.access.invitations import INVITATION_SECONDS
from grigri.wire.access import GrantModel
from grigri.wire.macaroons import session_in
from grigri.wire.ssh import ListSshKeys
from grigri.wire.users import (
    SESSION_SECONDS,
    AddUser,
    DisableUser,
    LogOut,
    RemoveUser,
    SetPassword,
    ShowAuthority,
    new_invitation,
)
from tests.support.accounts import add_registered_user

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"


def encoded(data):
    return base64.b64encode(data).decode()


async def new_service(world):
    return Service(world.engine)


class JujuClient:
    def __init__(self, world, run):
        self.run, self._service = run, run(new_service(world))
        transport = httpx.ASGITransport(application(self._service))
        self._http = httpx.AsyncClient(transport=transport, base_url="https://controller.test")

    def post(self, path, **options):
        return self.run(self._http.post(path, **options))

    def register(self, user, key, password="chosen"):
        sealed = SecretBox(key).encrypt(json.dumps({"password": password}).encode())
        body = {"nonce": encoded(sealed.nonce), "cipher-text": encoded(sealed.ciphertext)}
        return self.post("/register", json={"user": f"user-{user}", **body})

    def give_password(self, password, user="ops"):
        return self.post("/auth/form", json={"form": {"user": user, "password": password}})

    def discharged(self):
        return [self.post("/auth/discharge").json()["Macaroon"]]

    def log_in(self, user="ops", model="", **params):
        peer = Peer(self._service, model, "controller.test")
        login = admin.Login(user and f"user-{user}", **({"bakery_version": 3} | params))
        return SimpleNamespace(peer=peer, reply=self.run(admin.login(peer, login)))


@pytest.fixture
def client(world):
    world.engine.addresses = ("127.0.0.1:17070",)
    with asyncio.Runner() as runner:
        yield JujuClient(world, runner.run)


@pytest.fixture
def macaroons(world, client):
    add_registered_user(world, "ops", "right")
    client.give_password("right")
    return (client.discharged(),)


def test_the_key_of_add_user_registers_once_and_logs_in(world, client):
    owner = client.log_in("admin", credentials=world.registration.password).peer
    added = client.run(users.add_users(owner, users.NewUsers((users.NewUser("ops"),))))
    key = added["results"][0]["secret-key"]
    assert key.decode() not in str(world.dump())
    sealed = {name: base64.b64decode(x) for name, x in client.register("ops", key).json().items()}
    told = json.loads(SecretBox(key).decrypt(sealed["cipher-text"], sealed["nonce"]))
    made = world.registration
    assert told == {"ca-cert": made.ca_cert, "controller-uuid": made.uuid}
    assert client.log_in(macaroons=(client.discharged(),)).peer.user == "ops"
    assert client.register("ops", key, "again").status_code == 401
    assert client.log_in("Ops", credentials="chosen").reply["user-info"]["identity"] == "user-Ops"


def test_a_wrong_key_an_unknown_user_and_an_old_invitation_are_refused_alike(world, client):
    world.call(AddUser("ops", token := new_invitation()))
    before = world.dump()
    refusals = [client.register("ops", bytes(32)), client.register("nobody", token.encode())]
    world.now += INVITATION_SECONDS
    refusals.append(client.register("ops", token.encode()))
    assert len({(each.status_code, each.text) for each in refusals}) == 1
    assert refusals[0].status_code == 401 and world.dump() == before


def test_only_the_invitation_proves_the_ca(world):
    world.call(AddUser("ops", token := new_invitation()))
    invited, other = (world.call(ShowAuthority(x), caller=Anonymous()) for x in ("ops", "dev"))
    assert invited.proof == authority_proof(token, world.registration.ca_cert) != other.proof
    assert other == world.call(ShowAuthority("dev"), caller=Anonymous())


@pytest.mark.parametrize("path", ["/register", "/auth/form"])
@pytest.mark.parametrize(
    "body", ["", "[", '{"form": {"user": 1}}', '{"user": "ops", "nonce": "", "cipher-text": ""}']
)
def test_a_malformed_request_is_refused(client, path, body):
    assert client.post(path, content=body).status_code in (400, 401)


def test_a_client_without_a_session_is_led_to_the_password(world, client):
    add_registered_user(world, "ops", "right")
    login = client.log_in()
    challenge = Macaroon.deserialize(
        json.dumps(login.reply["discharge-required"]), JsonSerializer()
    )
    [caveat] = challenge.third_party_caveats()
    assert (caveat.location, login.peer.user) == ("https://controller.test/auth", "")
    methods = client.post("/auth/discharge").json()["Info"]["InteractionMethods"]
    assert methods == {"juju_userpass": {"url": "/auth/form"}}
    assert "invalid entity name or password" in client.give_password("wrong").json()["Message"]
    assert client.post("/auth/discharge").status_code == 401

    token = client.give_password("right").json()["token"]["value"]
    [discharge] = client.discharged()
    assert Macaroon.deserialize(json.dumps(discharge), JsonSerializer()).identifier == (
        caveat.caveat_id_bytes
    )
    assert session_in(json.dumps(discharge)).encode() not in base64.b64decode(token)
    assert client.log_in(macaroons=([discharge],)).peer.user == "ops"
    assert "discharge-required" in client.log_in("admin", macaroons=([discharge],)).reply
    assert client.post("/auth/discharge").status_code == 401


def test_refusals_have_the_codes_that_the_client_acts_on(client, macaroons):
    with pytest.raises(Coded) as nameless:
        client.log_in("")
    with pytest.raises(Coded) as hidden:
        client.log_in(model="admin/default", macaroons=macaroons)
    codes = nameless.value.juju_code, hidden.value.juju_code
    assert codes == ("no credentials provided", "model not found")
    with pytest.raises(Unauthenticated):
        client.log_in(bakery_version=0)


def test_guesses_at_the_form_are_throttled(world, client):
    add_registered_user(world, "ops", "right")
    for _ in range(FREE_FAILURES):
        client.give_password("wrong")
    assert "too many logins" in client.give_password("right").json()["Message"]


@pytest.mark.parametrize("end", ["password", "removal", "logout", "time", "disabling"])
def test_a_macaroon_ends_with_its_session(world, client, macaroons, end):
    peer = client.log_in(macaroons=macaroons).peer
    if end == "time":
        world.now += SESSION_SECONDS
    elif end == "logout":
        world.call(LogOut(session_in(json.dumps(macaroons))), caller=UserCaller("ops"))
    else:
        changes = {"removal": RemoveUser("ops"), "disabling": DisableUser("ops")}
        world.call(changes.get(end, SetPassword("ops", "other")))
    with pytest.raises(Unauthenticated):
        client.run(peer.caller())
    if end == "disabling":
        with pytest.raises(Unauthenticated, match="is disabled"):
            client.log_in(macaroons=macaroons)
    else:
        assert "discharge-required" in client.log_in(macaroons=macaroons).reply


def test_a_transfer_takes_the_macaroon_from_a_cookie(world, client, macaroons):
    def status(*cookies):
        headers = {"cookie": "; ".join(f"macaroon-00={each}" for each in cookies)}
        path = f"/model/{world.uuid}/charms"
        return client.post(path, auth=("user-ops", ""), headers=headers).status_code

    assert status("!", encoded(b"[]")) == 401
    assert status("!", encoded(json.dumps(macaroons[0]).encode()), encoded(b"[]")) == 403


def test_keys_are_fetched_only_for_an_admin_of_the_model(world, client, macaroons, monkeypatch):
    fetched = []
    monkeypatch.setattr(key_servers, "_download", lambda url: fetched.append(url) or KEY)
    world.call(GrantModel("ops", "write"))
    peer = client.log_in(model=world.uuid, macaroons=macaroons).peer
    with pytest.raises(Denied):
        client.run(keys.import_keys(peer, keys.Keys(("gh:ops",))))
    with pytest.raises(Coded):
        client.run(keys.add_keys(peer, keys.Keys((KEY,))))
    assert not fetched

    world.call(GrantModel("ops", "admin"))
    reply = client.run(keys.import_keys(peer, keys.Keys(("gh:ops", "lp:ops", "gh:../x"))))
    assert ["error" in each for each in reply["results"]] == [False, True, True]
    assert world.call(ListSshKeys()) == [f"{KEY} gh:ops"]
