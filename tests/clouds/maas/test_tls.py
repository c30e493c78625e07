"""Reaching the stand-in for a MAAS that has TLS."""

import ssl
from dataclasses import replace

import pytest

from grigri.clouds.maas.api import Api
from grigri.clouds.protocol import PermanentFailure
from grigri.controller.daemon.certificates import new_authority, new_server_identity
from tests.support.maas import maas_stand_in, refuse


def test_its_certificate_is_checked_against_the_clouds_authorities(tmp_path):
    authority, key = new_authority("maas")
    (identity := tmp_path / "server.pem").write_text(new_server_identity(authority, key))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(identity)
    with maas_stand_in(tls=tls) as maas:

        def version(config):
            return Api(replace(maas.spec, config=config)).get("version/", dict)["version"]

        assert version({"ca-certificates": [authority]}) == version({"skip-tls-verify": True})
        for config in ({}, {"ca-certificates": [new_authority("other")[0]]}):
            with pytest.raises(PermanentFailure, match=r"cannot trust.*ca-certificates"):
                version(config)
        with pytest.raises(PermanentFailure, match="not a certificate"):
            version({"ca-certificates": ["é"]})


def test_the_cure_for_a_redirect_is_its_target():
    with maas_stand_in() as maas:
        maas.before["list_zones"] = refuse(301, "https://127.0.0.1:5443")
        with pytest.raises(PermanentFailure) as raised:
            Api(maas.spec).get("zones/", list)
    assert raised.value.cure == 'give the cloud the endpoint "https://127.0.0.1:5443/MAAS"'
