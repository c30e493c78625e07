import base64
import json
import zlib

import pytest

from grigri.client.config import invitations
from grigri.client.config.invitations import Invitation, parse_invitation
from grigri.controller.daemon.certificates import new_authority
from grigri.domain.errors import Invalid, Unauthenticated
from grigri.domain.passwords import authority_proof
from grigri.wire.users import Authority, new_invitation

# As `juju add-user Juju.Juju` printed it, for a controller that is gone.
JUJUS = (
    "MEkTCUp1anUuSnVqdTAREw8xMjcuMC4wLjE6MjM2NDUEIGQ5OVdyWHBRY2JkWG9MR2x3N3BEWE9vd1JxTUJXRlpK"
    "EwVsb2NhbBMA"
)


def test_jujus_string_is_read():
    token = "d99WrXpQcbdXoLGlw7pDXOowRqMBWFZJ"
    assert parse_invitation(JUJUS) == Invitation("juju.juju", "local", ("127.0.0.1:23645",), token)


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
@pytest.mark.parametrize("addresses", [("h:1",), ("[::1]:17070", "host_a:1")])
def test_a_string_is_read_back_and_needs_no_padding(user, addresses):
    invitation = Invitation(user, "my_work", addresses, new_invitation())
    assert "=" not in invitation.text() and parse_invitation(invitation.text()) == invitation


def test_a_string_of_the_first_release_brings_its_own_ca():
    ca_cert, _ = new_authority("uuid")
    fields = {"user": "ops", "controller": "c", "addresses": ["h:1"], "token": "t"}
    packed = zlib.compress(json.dumps(fields | {"ca_cert": ca_cert}).encode())
    assert parse_invitation(base64.urlsafe_b64encode(packed).decode()).authority() == ca_cert


def test_a_string_that_is_cut_short_is_refused():
    for length in range(len(JUJUS)):
        with pytest.raises(Invalid):
            parse_invitation(JUJUS[:length])


def test_a_ca_is_trusted_only_with_the_proof_for_it(monkeypatch):
    invitation = parse_invitation(JUJUS)
    proof = authority_proof(invitation.token, "the CA")
    monkeypatch.setattr(invitations, "send", lambda *_: Authority("the CA", proof))
    assert invitation.authority() == "the CA"
    monkeypatch.setattr(invitations, "send", lambda *_: Authority("another", proof))
    with pytest.raises(Unauthenticated):
        invitation.authority()
