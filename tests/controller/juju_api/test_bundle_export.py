"""A model as a bundle, as Juju's API gives it."""

import asyncio
from types import SimpleNamespace

from grigri.charms.documents import load_yaml
from grigri.controller.juju_api.facades.bundles import Export, export_bundle
from tests.support.world import PLAIN


def test_an_option_that_looks_like_a_number_stays_text(world):
    async def call(request):
        return world.call(request)

    world.deploy(PLAIN, config={"note": "1e3"})
    text = asyncio.run(export_bundle(SimpleNamespace(call=call), Export()))["result"]
    assert load_yaml(text, source="export")["applications"]["plain"]["options"] == {"note": "1e3"}
