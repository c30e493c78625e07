"""Watching a model: a fresh look at it after each change, by long polls that outlast an outage."""

import copy
import time
from collections.abc import Iterator

from grigri.client.api import Client
from grigri.client.notices import notices
from grigri.domain.errors import Unavailable
from grigri.retry import delays
from grigri.wire.changes import AwaitChange, ModelChanges, ReadChanges

_PAUSE_FACTOR = 4  # times as long as the last look took, so that a busy model is not read endlessly
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.05, 2.0


def later_states(client: Client, seen: ModelChanges, deadline: float) -> Iterator[ModelChanges]:
    """It ends at the deadline, a monotonic time, and raises `NotFound` once the model is gone."""
    client = copy.copy(client)
    client.model = seen.snapshot.model.uuid  # Its name may be taken again as soon as it is gone.
    retries = delays(_SHORTEST_PAUSE, _LONGEST_PAUSE)
    while (left := deadline - time.monotonic()) > 0:
        try:
            if not client.call(AwaitChange(seen.snapshot.revision, wait=left)):
                continue
            began = time.monotonic()
            seen = client.call(ReadChanges(seen.bookmark))
        except Unavailable as error:
            notices.progress(f"Waiting for the controller: {error}")
            pause = next(retries)
        else:
            yield seen
            pause = max(_SHORTEST_PAUSE, _PAUSE_FACTOR * (time.monotonic() - began))
        time.sleep(max(0, min(pause, _LONGEST_PAUSE, (deadline - time.monotonic()) / 2)))
