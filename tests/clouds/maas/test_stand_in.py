"""The stand-in, driven by MAAS's own client library, so that it is not only grigri's mirror."""

import asyncio
import base64

import pytest
from maas.client import connect
from maas.client.bones import CallError
from maas.client.enum import NodeStatus, PowerState
from maas.client.viscera.machines import MachineNotFound

from tests.support.maas import KEY, OTHER_KEY, maas_stand_in


@pytest.fixture
def maas():
    with maas_stand_in() as maas:
        yield maas


def test_the_library_allocates_deploys_and_releases(maas):
    maas.node("node-3").tags = ("gpu",)

    async def use():
        client = await connect(maas.endpoint, apikey=KEY)
        assert (await client.users.whoami()).username == "grigri"
        assert [zone.name for zone in await client.zones.list()] == ["east", "west"]
        node = await client.machines.allocate(
            tags=["gpu"], not_tags=["ssd"], cpus=2, zone="west", agent_name="mine"
        )
        assert (node.fqdn, node.status) == ("node-3.maas", NodeStatus.ALLOCATED)

        await node.deploy(user_data=b"hello", distro_series="jammy")
        assert (node.status, node.distro_series) == (NodeStatus.DEPLOYING, "jammy")
        assert (maas.node("node-3").agent_name, maas.node("node-3").user_data) == ("mine", b"hello")

        await node.release()
        (listed,) = await client.machines.list(hostnames=["node-3"])
        assert (node.status, listed.status) == (NodeStatus.RELEASING, NodeStatus.READY)

    asyncio.run(use())


def test_the_library_powers_a_node_off_and_on(maas):
    async def use():
        client = await connect(maas.endpoint, apikey=KEY)
        node = await client.machines.allocate()
        await node.deploy(user_data=b"hello")
        await node.power_off()
        assert await node.query_power_state() == PowerState.OFF
        await node.power_on()
        assert node.power_state == PowerState.ON

    asyncio.run(use())


def test_the_library_understands_its_refusals(maas):
    async def use():
        ours, theirs, stranger = [
            await connect(maas.endpoint, apikey=key) for key in (KEY, OTHER_KEY, "a:b:c")
        ]
        node = await ours.machines.allocate(hostname="node-1")
        with pytest.raises(MachineNotFound):
            await theirs.machines.allocate(hostname="node-1")
        assert len(await theirs.machines.list()) == len(await ours.machines.list()) - 1
        await node.deploy(user_data=base64.b64encode(b"hello").decode())
        for status, request in [
            (401, stranger.machines.list),
            (403, lambda: theirs.machines.get(node.system_id)),
            (409, node.deploy),
            (400, lambda: ours.machines.allocate(tags=["unheard-of"])),
        ]:
            with pytest.raises(CallError) as raised:
                await request()
            assert raised.value.status == status

    asyncio.run(use())
