"""The calls that a client makes about its connection."""

import pytest

from grigri.domain.errors import Invalid
from tests.support.juju_calls import juju_call


def test_a_client_is_never_sent_to_another_controller(world):
    with pytest.raises(Invalid, match="not redirected"):
        juju_call(world, "Admin.RedirectInfo", user="")


@pytest.mark.parametrize("in_model", [True, False])
def test_stopping_the_pinger_is_answered_with_nothing(world, in_model):
    assert juju_call(world, "Pinger.Stop", model=world.uuid if in_model else "") is None
