"""Client.WatchAll and AllWatcher: following one model."""

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.params import Params
from grigri.controller.juju_api.peer import Peer
from grigri.controller.juju_api.watchers import ModelFollower, Watchers
from grigri.domain.documents import Json
from grigri.wire.changes import AwaitChange

CLIENT = Facade("Client", (6, 7, 8))
ALL_WATCHER = Facade("AllWatcher", (3,))


class OfWatcher(Params):
    id: str = ""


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
