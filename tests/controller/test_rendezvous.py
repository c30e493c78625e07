import asyncio
import gc
import weakref

from grigri.controller.rendezvous import Rendezvous

MACHINE = ("model", "0")


class End:
    pass


async def started(meeting):
    task = asyncio.ensure_future(meeting)
    await asyncio.sleep(0)
    return task


async def wake_nobody():
    pass


def test_an_agent_gets_its_own_machines_clients_oldest_first():
    async def run():
        place = Rendezvous()
        stranger = await started(place.meet_client(("other model", "0"), "stranger"))
        clients = [await started(place.meet_agent(MACHINE, name, wake_nobody)) for name in "ab"]
        assert [await place.meet_client(MACHINE, number) for number in (1, 2)] == ["a", "b"]
        assert await asyncio.gather(*clients) == [1, 2]
        assert not stranger.done()

    asyncio.run(run())


def test_a_client_that_gave_up_is_not_kept_while_others_wait():
    async def run():
        place, end = Rendezvous(), End()
        leaving = await started(place.meet_agent(MACHINE, end, wake_nobody))
        staying = await started(place.meet_agent(MACHINE, "staying", wake_nobody))
        leaving.cancel()
        await asyncio.wait([leaving])
        left = weakref.ref(end)
        del end, leaving
        gc.collect()
        assert left() is None
        assert await place.meet_client(MACHINE, "agent") == "staying"
        assert await staying == "agent"

    asyncio.run(run())
