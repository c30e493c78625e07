"""Requests about annotations: text that clients keep on a model and on what is in it."""

from typing import Literal

from grigri.domain.frozen import frozen
from grigri.wire.requests import ModelRequest, Outcome

Annotated = Literal["model", "application", "machine", "unit"]


@frozen
class GetAnnotations(ModelRequest[dict[str, str]]):
    kind: Annotated
    name: str = ""  # none for the model


@frozen
class SetAnnotations(ModelRequest[Outcome]):
    kind: Annotated
    values: dict[str, str]  # An empty one removes its key.
    name: str = ""
