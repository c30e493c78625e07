"""Requests that add something as another does, and answer with its name rather than with notes."""

from grigri.domain.charm import Endpoint
from grigri.domain.frozen import frozen
from grigri.wire.applications import AddUnits, Integrate
from grigri.wire.machines import AddMachines
from grigri.wire.requests import ModelRequest


@frozen
class CreateUnits(ModelRequest[list[str]]):
    wish: AddUnits


@frozen
class CreateMachines(ModelRequest[list[str]]):
    """A host that was made for a container comes before it."""

    wish: AddMachines


@frozen
class CreateRelation(ModelRequest[dict[str, Endpoint]]):
    """Answers with each application's end."""

    wish: Integrate
