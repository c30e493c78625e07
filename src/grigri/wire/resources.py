"""Requests about resources."""

from typing import Literal

from grigri.domain.charm import Origin, ResourceNeed
from grigri.domain.frozen import frozen
from grigri.wire.requests import AgentRequest, ModelRequest, Outcome

MAX_RESOURCE_BYTES = 1024**3


@frozen
class GivenResource:
    digest: str  # that its upload returned
    revision: int | None = None  # in the store; None for a user's own file
    implied: bool = False  # it came with the charm, so it does not replace a user's own file
    filename: str = ""  # of a user's own file


@frozen
class AttachResources(ModelRequest[Outcome]):
    application: str
    resources: dict[str, GivenResource]


@frozen
class ResourceInfo:
    """A resource that the charm declares. The defaults are those of one that has no file yet."""

    name: str
    need: ResourceNeed
    revision: int | None = None  # in the store; None for a user's own file
    fingerprint: str = ""  # SHA-384
    size: int = 0
    since: float | None = None
    uploader: str = ""
    digest: str = ""  # by which the controller keeps the file

    @property
    def origin(self) -> Literal["upload", "store"]:
        return "upload" if self.revision is None else "store"


@frozen
class ListResources(ModelRequest[list[ResourceInfo]]):
    application: str  # or one of its units


@frozen
class ResourceFile:
    filename: str
    digest: str
    shared: bool = False  # another resource's file, or its folder, has the same name


@frozen
class FindResource(AgentRequest[ResourceFile]):
    unit: str
    name: str


@frozen
class CharmSource:
    base: str
    origin: Origin | None  # None: a local charm
    resources: dict[str, int | None]  # the store's revisions; None for a user's own file


@frozen
class GetCharmSource(ModelRequest[CharmSource]):
    """Where an application's charm and resources came from."""

    application: str
