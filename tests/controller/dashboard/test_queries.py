import asyncio

import pytest

from grigri.controller.api.service import Service
from grigri.controller.auth.authentication import UserCaller
from grigri.controller.dashboard import queries
from grigri.wire.access import GrantModel
from grigri.wire.hooks import SetStatus
from grigri.wire.users import AddUser
from tests.support.two_models import relate_db_to_web
from tests.support.world import OWNER


@pytest.mark.slow
@pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)
def test_a_consumed_offers_status_ends_the_long_poll_of_its_consumer(world, monkeypatch):
    async def overviews():
        service = Service(world.engine)
        visitor = queries.Visitor(service, OWNER)
        first = await queries.model_overview(visitor, queries.AboutModel("admin/shop"))
        shown = queries.AboutModel(
            "admin/shop", first["revision"], first["explained"], first["offersDigest"]
        )
        with monkeypatch.context() as patch:
            patch.setattr(queries, "_RECHECK_SECONDS", 0)
            assert await queries.model_overview(visitor, shown) is None
        held = asyncio.Event()
        monkeypatch.setattr("grigri.controller.api.service._wait_until", noting(held))
        poll = asyncio.create_task(queries.model_overview(visitor, shown))
        await held.wait()
        world.agent("0").call(SetStatus("db/0", "blocked", "no disk"))
        return first, await poll

    def noting(held):
        async def wait(changed, _deadline):
            held.set()
            return await asyncio.wait_for(changed.wait(), 60)

        return wait

    relate_db_to_web(world)
    first, second = asyncio.run(overviews())
    assert first["revision"] == second["revision"]
    assert "no disk" in str(second) and "no disk" not in str(first)


def test_a_consumers_model_is_named_only_to_those_who_may_read_it(world):
    async def overviews(*users):
        service, asked = Service(world.engine), queries.AboutModel("admin/default")
        return [
            await queries.model_overview(queries.Visitor(service, user), asked) for user in users
        ]

    relate_db_to_web(world)
    world.call(AddUser("reader", "x" * 32))
    world.call(GrantModel("reader", "read"))
    owners, readers = asyncio.run(overviews(OWNER, UserCaller("reader")))
    assert owners["applications"][-1]["label"] == "admin/shop (relation 1)"
    assert readers["applications"][-1]["label"] == "user admin (relation 1)"
    assert "shop" not in repr(readers)
