"""Waiting for a model to change."""

from grigri.domain.frozen import frozen
from grigri.wire.requests import ModelRequest


@frozen
class AwaitChange(ModelRequest[int]):
    """Held while the model's revision is `since`. The reply is its revision."""

    since: int = -1
    wait: float = 0
