"""Pending resources: those that a client has announced, and names by id when it deploys.

Each lasts as long as the connection that announced it. Its file comes by another connection, which
finds it by an id that cannot be guessed.
"""

import secrets
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from weakref import WeakValueDictionary

from grigri.controller.juju_api.peer import Peer
from grigri.domain.errors import NotFound, quoted
from grigri.wire.resources import GivenResource

MOST_PER_CONNECTION = 1000  # Past that, the oldest is forgotten.


@dataclass
class Pending:
    owner: tuple[str, str]  # a user and a model
    name: str
    awaits_upload: bool
    file: GivenResource | None  # None also where the store's channel has none


_by_id: WeakValueDictionary[str, Pending] = WeakValueDictionary()


def announce(peer: Peer, name: str, file: GivenResource | None, *, awaits_upload: bool) -> str:
    pending = Pending((peer.user, peer.model), name, awaits_upload, file)
    peer.kept.setdefault("pending resources", deque(maxlen=MOST_PER_CONNECTION)).append(pending)
    _by_id[key := f"pending-{secrets.token_hex(16)}"] = pending
    return key


def find_pending(peer: Peer, name: str, key: str) -> Pending:
    pending = _by_id.get(key)
    if not pending or (pending.owner, pending.name) != ((peer.user, peer.model), name):
        raise NotFound(
            f"the pending resource {quoted(name)} was not found",
            cure="add it again, and keep the connection open until it is used",
        )
    return pending


def given_resources(peer: Peer, keys: Mapping[str, str]) -> dict[str, GivenResource]:
    given = {}
    for name, key in keys.items():
        pending = find_pending(peer, name, key)
        if pending.file:
            given[name] = pending.file
        elif pending.awaits_upload:
            raise NotFound(f"the resource {quoted(name)} has not been uploaded")
    return given
