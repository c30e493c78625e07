"""Requests about a model's charms, for clients that add one before they deploy it."""

from grigri.domain.bases import Base
from grigri.domain.charm import CharmMeta, Origin
from grigri.domain.frozen import frozen
from grigri.wire.requests import ModelRequest
from grigri.wire.resources import GivenResource, ResourceInfo


@frozen
class CharmInfo:
    url: str
    digest: str
    revision: int
    meta: CharmMeta


@frozen
class AddCharm(ModelRequest[CharmInfo]):
    """Give an upload its URL. A local charm gets a new revision each time."""

    charm: str  # the digest that its upload returned
    origin: Origin | None = None
    series: str = ""  # for a local charm's URL, as in local:jammy/web-0


@frozen
class FindCharm(ModelRequest[CharmInfo]):
    url: str


@frozen
class ListCharms(ModelRequest[list[str]]):
    """Their URLs."""

    names: tuple[str, ...] = ()  # all by default


@frozen
class ReadUpload(ModelRequest[CharmMeta]):
    charm: str  # the digest that its upload returned


@frozen
class HasUpload(ModelRequest[bool]):
    """Whether the caller can use a charm or a resource by its digest, without uploading it."""

    digest: str
    is_charm: bool


@frozen
class CharmInUse:
    url: str
    origin: Origin | None  # None: a local charm
    base: Base  # where another stands in for the base that it would ask for, still that one


@frozen
class GetCharmInUse(ModelRequest[CharmInUse]):
    application: str


@frozen
class CharmQuery:
    reference: str  # like mysql or ch:amd64/mysql-7
    channel: str | None = None
    base: str | None = None
    to: tuple[str, ...] = ()  # without a base, that of a machine that exists decides


@frozen
class StoreRelease:
    type: str  # charm or bundle
    origin: Origin
    bases: tuple[Base, ...]  # empty: any base
    download: str  # its URL; empty in a folder
    resources: tuple[ResourceInfo, ...]


@frozen
class ResolveCharm(ModelRequest[StoreRelease]):
    """What the model's store has under a name. This and the next two make the controller ask it."""

    wish: CharmQuery


@frozen
class FetchCharm(ModelRequest[AddCharm]):
    """Download a charm as if the caller had uploaded it."""

    wish: CharmQuery


@frozen
class FetchResources(ModelRequest[dict[str, GivenResource]]):
    """Download resources as if the caller had uploaded them. The channel may lack some."""

    wish: CharmQuery
    revisions: dict[str, int | None]  # None: the channel's
