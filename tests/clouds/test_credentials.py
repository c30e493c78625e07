import json

import pytest

from grigri.clouds.credentials import check_credential, needs_credential
from grigri.clouds.registry import load_descriptor
from grigri.domain.cloud_definitions import CloudDefinition, Credential
from grigri.domain.errors import GrigriError

KEY = json.dumps({"client_email": "a@example.com", "private_key": "SECRET", "project_id": "p"})
OAUTH2 = dict.fromkeys(("client-id", "client-email", "private-key", "project-id"), "SECRET")
GOOD = [
    ("cloudsigma", "userpass", {"username": "me", "password": "SECRET"}),
    ("ec2", "access-key", {"access-key": "AKIA", "secret-key": "SECRET"}),
    ("gce", "jsonfile", {"file": KEY}),
    ("gce", "oauth2", OAUTH2),
    ("maas", "oauth1", {"maas-oauth": "a:b:SECRET"}),
]


def refusal(kind, auth_type, attributes):
    with pytest.raises(GrigriError) as raised:
        check_credential(CloudDefinition("some", kind), Credential("me", auth_type, attributes))
    assert "SECRET" not in str(raised.value)
    return raised.value.cause


@pytest.mark.parametrize(("kind", "auth_type", "attributes"), GOOD)
def test_a_credential_has_exactly_the_attributes_of_its_auth_type(kind, auth_type, attributes):
    cloud = CloudDefinition("some", kind)
    check_credential(cloud, Credential("me", auth_type, attributes))
    assert needs_credential(cloud)
    for key in attributes:
        assert f"has no {key}" in refusal(kind, auth_type, attributes | {key: " "})
    assert 'attribute "extra"' in refusal(kind, auth_type, attributes | {"extra": "SECRET"})
    assert '"instance-role"' in refusal(kind, "instance-role", attributes)


def test_a_key_of_the_wrong_shape_is_refused():
    assert "three parts" in refusal("maas", "oauth1", {"maas-oauth": "a:SECRET"})
    for text in ('{"refresh_token": "SECRET"}', "SECRET", "[" * 100_000):
        assert "service account" in refusal("gce", "jsonfile", {"file": text})


@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        ("joyent", "has closed"),
        ("vsphere", "unlike Juju"),
        ("aws", "use one of type cloudsigma, ec2"),
    ],
)
def test_a_type_with_no_provider_is_refused_with_its_reason(kind, reason):
    with pytest.raises(GrigriError, match=reason):
        load_descriptor(kind)
