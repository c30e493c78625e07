"""AllWatcher follows one model, and AllModelWatcher every model that the peer may read."""

import asyncio

from grigri.controller.api.long_poll import EVERY_MODEL, REVISED
from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.facades.client import CLIENT
from grigri.controller.juju_api.facades.controller import CONTROLLER
from grigri.controller.juju_api.formats.deltas import Delta
from grigri.controller.juju_api.params import OfWatcher, Params
from grigri.controller.juju_api.peer import Peer
from grigri.controller.juju_api.watchers import ModelFollower, Watchers
from grigri.domain.documents import Json
from grigri.domain.errors import NotFound
from grigri.wire.changes import AwaitChange
from grigri.wire.models import FindModels

ALL_WATCHER = Facade("AllWatcher", (3,))
ALL_MODEL_WATCHER = Facade("AllModelWatcher", (4,), "controller")

_PAUSE = 0.1  # between reads that find nothing, as any model's commit starts one


@CLIENT.method("WatchAll")
async def watch_all(peer: Peer, _params: Params) -> Json:
    await peer.call(AwaitChange())
    return {"watcher-id": Watchers.of(peer).start(ModelFollower(peer, peer.model).wait_for_deltas)}


@ALL_WATCHER.method("Next")
async def next_deltas(peer: Peer, params: OfWatcher) -> Json:
    deltas = await Watchers.of(peer).next(params.id)
    # python-libjuju fails on its own model's removal, so that is told as a change to "dead".
    told = [(kind, "change" if kind == "model" else verb, each) for kind, verb, each in deltas]
    return {"deltas": told}


@ALL_WATCHER.method("Stop")
async def stop(peer: Peer, params: OfWatcher) -> None:
    Watchers.of(peer).stop(params.id)


class _EveryModel:
    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._followers: dict[str, ModelFollower] = {}

    async def wait_for_deltas(self) -> list[Delta]:
        with self._peer.service.long_polls.on(EVERY_MODEL, REVISED) as changed:
            while not (deltas := await self._read()):
                await asyncio.sleep(_PAUSE)
                await changed.wait()
                changed.clear()
            return deltas

    async def _read(self) -> list[Delta]:
        present = {model.uuid for model in await self._peer.call(FindModels())}
        for uuid in sorted(present - self._followers.keys()):
            self._followers[uuid] = ModelFollower(self._peer, uuid)
        deltas = []
        for uuid, follower in list(self._followers.items()):
            try:
                deltas += await follower.deltas_within(0)
            except NotFound:
                del self._followers[uuid]
        return deltas


@CONTROLLER.method("WatchAllModels")
async def watch_all_models(peer: Peer, _params: Params) -> Json:
    await peer.caller()
    return {"watcher-id": Watchers.of(peer).start(_EveryModel(peer).wait_for_deltas)}


@ALL_MODEL_WATCHER.method("Next")
async def next_deltas_of_all(peer: Peer, params: OfWatcher) -> Json:
    return {"deltas": await Watchers.of(peer).next(params.id)}


ALL_MODEL_WATCHER.method("Stop")(stop)
