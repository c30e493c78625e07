"""A model as a bundle, as Juju's API gives it."""

from grigri.charms.documents import load_yaml
from grigri.wire.offers import AddOffer
from tests.support.juju_calls import juju_call
from tests.support.world import DB, PLAIN


def exported(world):
    return juju_call(world, "Bundle.ExportBundle", {}, model=world.uuid)["result"]


def test_an_option_that_looks_like_a_number_stays_text(world):
    world.deploy(PLAIN, config={"note": "1e3"})
    bundle = load_yaml(exported(world), source="export")
    assert bundle["applications"]["plain"]["options"] == {"note": "1e3"}


def test_the_overlay_starts_with_jujus_comment(world):
    world.deploy(DB)
    world.call(AddOffer("db", ("sql",)))
    _, overlay = exported(world).split("\n--- # overlay.yaml\n")
    assert list(load_yaml(overlay, source="export")["applications"]["db"]["offers"]) == ["db"]
