"""A cloud's ca-certificates and skip-tls-verify, against stand-ins that have TLS."""

import ssl
from dataclasses import replace

import pytest

from grigri.clouds.ec2 import api as ec2_api
from grigri.clouds.ec2 import session
from grigri.clouds.gce import api as gce_api
from grigri.clouds.maas import api as maas_api
from grigri.clouds.protocol import PermanentFailure
from grigri.controller.daemon.certificates import new_authority, new_server_identity
from tests.support.ec2.service import ec2_stand_in
from tests.support.gce import gce_stand_in
from tests.support.maas import maas_stand_in


def ask_ec2(spec, folder):
    return ec2_api.Api(spec, folder).call("describe_availability_zones")["AvailabilityZones"]


def ask_gce(spec, folder):
    return gce_api.Api(spec, folder).listed("zones")


def ask_maas(spec, _folder):
    return maas_api.Api(spec).get("version/", dict)["version"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Unverified HTTPS request")
@pytest.mark.parametrize(
    ("stand_in", "ask"),
    [(ec2_stand_in, ask_ec2), (gce_stand_in, ask_gce), (maas_stand_in, ask_maas)],
)
def test_a_certificate_is_checked_against_the_clouds_authorities(
    tmp_path, monkeypatch, stand_in, ask
):
    monkeypatch.setattr(session, "ATTEMPTS", 1)
    authority, key = new_authority("cloud")
    (identity := tmp_path / "server.pem").write_text(new_server_identity(authority, key))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(identity)
    with stand_in(tls=tls) as service:

        def answer(config):
            return ask(replace(service.spec, config=config), tmp_path)

        other = new_authority("other")[0]
        assert answer({"ca-certificates": [other, authority]}) == answer({"skip-tls-verify": True})
        for config in ({}, {"ca-certificates": [other]}, {"skip-tls-verify": "false"}):
            with pytest.raises(PermanentFailure, match=r"not trusted.*ca-certificates"):
                answer(config)
        with pytest.raises(PermanentFailure, match="not a certificate"):
            answer({"ca-certificates": ["é"]})
