"""Calls about secrets and offers."""

import pytest

from grigri.wire.access import GrantOffers
from grigri.wire.offers import AddOffer
from grigri.wire.secrets import AddSecret
from tests.support.accounts import add_user
from tests.support.juju_calls import error_codes, juju_call
from tests.support.world import DB, WEB


@pytest.mark.parametrize(("uri", "count"), [("", 2), (None, 1)], ids=["go", "python-libjuju"])
def test_a_grant_has_as_many_results_as_its_client_expects(world, uri, count):
    world.deploy(DB)
    world.deploy(WEB)
    world.call(AddSecret("key", {"value": "MQ=="}))
    grant = {"uri": uri, "label": "key", "applications": ["db", "web"]}
    reply = juju_call(world, "Secrets.GrantSecret", grant, model=world.uuid)
    assert error_codes(reply) == [None] * count


def test_an_offers_application_is_shown_only_to_users_of_its_model(world):
    def found(user, **wanted):
        query = {"filters": [wanted]}
        return juju_call(world, "ApplicationOffers.FindApplicationOffers", query, user=user)[
            "results"
        ]

    world.deploy(DB)
    world.call(AddOffer("db", ("sql",), "store"))
    add_user(world, "guest")
    world.call(GrantOffers("guest", "consume", ("admin/default.store",)))
    [own], [foreign] = found("admin"), found("guest")
    assert own["application-name"] == "db" and "application-name" not in foreign
    assert not found("guest", **{"application-name": "db"})
    assert found("admin", **{"allowed-users": ["user-guest"]}) == [own]
    urls = {"offer-urls": ["admin/default.store"]}
    [info] = juju_call(world, "ApplicationOffers.RemoteApplicationInfo", urls)["results"]
    assert info["result"]["model-tag"] == own["source-model-tag"] == f"model-{world.uuid}"


def test_an_offer_has_its_own_description_until_it_is_made_again_without_one(world):
    def described(text):
        offer = {"application-name": "db", "endpoints": {"sql": "sql"}}
        offer |= {"model-tag": f"model-{world.uuid}", "application-description": text}
        juju_call(world, "ApplicationOffers.Offer", {"offers": [offer]})
        [found] = juju_call(world, "ApplicationOffers.FindApplicationOffers")["results"]
        return found["application-description"]

    world.deploy(DB)
    charms = described("")
    assert (described("For the shop"), described("")) == ("For the shop", charms)
