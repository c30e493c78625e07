"""ModelSummaryWatcher: the size and health of each model, whenever that changes."""

import asyncio
from contextlib import suppress

from grigri.controller.api.long_poll import EVERY_MODEL, REVISED
from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.facades.controller import CONTROLLER
from grigri.controller.juju_api.formats.model_documents import model_abstract
from grigri.controller.juju_api.formats.tags import tag
from grigri.controller.juju_api.params import OfWatcher, Params
from grigri.controller.juju_api.peer import Peer
from grigri.controller.juju_api.watchers import Watchers
from grigri.domain.documents import Json
from grigri.domain.errors import NotFound
from grigri.wire.changes import AwaitChange, ModelChanges, ReadChanges, offers_digest_of
from grigri.wire.models import FindModels, ModelInfo

SUMMARY_WATCHER = Facade("ModelSummaryWatcher", (1,), "controller")

_KIND = "summaries"
_PAUSE = 0.5  # between reads that find nothing, as any model's commit starts one


class _Summaries:
    def __init__(self, peer: Peer, *, ungranted_too: bool) -> None:
        self._peer, self._ungranted_too = peer, ungranted_too
        self._read: dict[str, ModelChanges] = {}
        self._told: dict[str, Json] | None = None

    async def wait_for_news(self) -> list[Json]:
        """The first reply tells all at once, even if that is nothing."""
        with self._peer.service.long_polls.on(EVERY_MODEL, REVISED) as changed:
            while (present := await self._present()) == self._told:
                await asyncio.sleep(_PAUSE)
                await changed.wait()
                changed.clear()
        told, self._told = self._told or {}, present
        self._read = {uuid: self._read[uuid] for uuid in present}
        removed = [{"uuid": uuid, "removed": True} for uuid in told if uuid not in present]
        return [each for uuid, each in present.items() if each != told.get(uuid)] + removed

    async def _present(self) -> dict[str, Json]:
        present = {}
        for model in await self._peer.call(FindModels()):
            if self._ungranted_too or self._peer.user in model.users:
                with suppress(NotFound):  # It has just been destroyed.
                    present[model.uuid] = await self._summary(model)
        return present

    async def _summary(self, model: ModelInfo) -> Json:
        read = self._read.get(model.uuid)
        if read is None or await self._has_changed(model, read):
            request = ReadChanges(read.bookmark if read else None)
            read = self._read[model.uuid] = await self._peer.call(request, model.uuid)
        annotations = read.annotations.get(tag("model", model.uuid), {})
        return model_abstract(model, read.snapshot, annotations)

    async def _has_changed(self, model: ModelInfo, read: ModelChanges) -> bool:
        request = AwaitChange(read.snapshot.revision, 0, offers_digest_of(read.snapshot))
        return await self._peer.call(request, model.uuid)


@CONTROLLER.method("WatchModelSummaries")
async def watch_granted(peer: Peer, _params: Params) -> Json:
    return await _start(peer, ungranted_too=False)


@CONTROLLER.method("WatchAllModelSummaries")
async def watch_all(peer: Peer, _params: Params) -> Json:
    """Only a superuser sees a model without a grant."""
    return await _start(peer, ungranted_too=True)


@SUMMARY_WATCHER.method("Next")
async def next_summaries(peer: Peer, params: OfWatcher) -> Json:
    return {"models": await Watchers.of(peer, _KIND).next(params.id)}


@SUMMARY_WATCHER.method("Stop")
async def stop(peer: Peer, params: OfWatcher) -> None:
    Watchers.of(peer, _KIND).stop(params.id)


async def _start(peer: Peer, *, ungranted_too: bool) -> Json:
    await peer.caller()
    summaries = _Summaries(peer, ungranted_too=ungranted_too)
    return {"watcher-id": Watchers.of(peer, _KIND).start(summaries.wait_for_news)}
