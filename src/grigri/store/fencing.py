"""Fencing: a node that the others have given up for dead can commit nothing when it wakes."""

import sqlalchemy as sa

from grigri.domain.errors import Interrupted
from grigri.store.records.nodes import Presence
from grigri.store.session import Session
from grigri.store.tables import columns

_FENCE = columns(Presence).fence
# The lock lasts until the commit, so the node cannot be expelled between the two.
_OWN = sa.select(_FENCE).where(sa.bindparam("fence") == _FENCE)
_OWN = _OWN.with_for_update(read=True, key_share=True)


class Fenced(Interrupted):
    """The other nodes have taken this one's place."""


def check_fence(session: Session, fence: int) -> None:
    if not session.select(_OWN, {"fence": fence}):
        raise Fenced("this node of the controller was silent for too long, and is restarting")
