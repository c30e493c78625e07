"""A simulated controller with a second model, "shop", that consumes the offers of "default"."""

from grigri.wire.applications import Deploy, Integrate
from grigri.wire.models import AddModel
from grigri.wire.offers import AddOffer
from grigri.wire.status import Status
from tests.support.world import DB, WEB


def in_shop(world, request):
    return world.call(request, model="shop")


def shop_status(world):
    return in_shop(world, Status())


def offer_db_to_web(world, db=DB):
    world.call(AddModel("shop"))
    world.deploy(db)
    world.call(AddOffer("db", ("sql",)))
    in_shop(world, Deploy(world.upload(WEB)))


def relate_db_to_web(world, db=DB):
    offer_db_to_web(world, db)
    in_shop(world, Integrate("web", "default.db"))
    world.settle()


def relation_hooks(world, unit):
    """The kinds of the hooks that a unit has run for relations other than its peers'."""
    hooks = [h for h in world.hooks[unit] if h.relation is not None and h.endpoint != "ring"]
    return [hook.kind.removeprefix("relation-") for hook in hooks]
