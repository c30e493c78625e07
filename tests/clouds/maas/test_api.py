"""Calls to the stand-in for MAAS."""

import pytest

from grigri.clouds.maas.api import Api
from grigri.clouds.protocol import PermanentFailure
from tests.support.maas import maas_stand_in, refuse


def test_the_cure_for_a_redirect_is_its_target():
    with maas_stand_in() as maas:
        maas.before["list_zones"] = refuse(301, "https://127.0.0.1:5443")
        with pytest.raises(PermanentFailure) as raised:
            Api(maas.spec).get("zones/", list)
    assert raised.value.cure == 'give the cloud the endpoint "https://127.0.0.1:5443/MAAS"'
