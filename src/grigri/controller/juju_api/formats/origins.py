"""Where a charm comes from, as Juju's API says it: a URL and an origin beside it."""

from msgspec import field

from grigri.controller.juju_api.formats.bases import GivenBase, base_document
from grigri.controller.juju_api.params import Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.bases import Base
from grigri.domain.charm import Origin
from grigri.domain.charm_urls import Channel, parse_channel, parse_charm_url
from grigri.domain.documents import Json
from grigri.wire.charms import CharmInfo, CharmQuery, FindCharm


class GivenOrigin(Params):
    """Clients hand back `source` and `type` as they got them. The URL says as much.

    As in Juju, one with an `id` follows its channel, and one with only a revision is pinned.
    """

    source: str = ""
    type: str = ""
    id: str = ""
    track: str = ""
    risk: str = ""
    branch: str = ""
    revision: int | None = None
    architecture: str = ""
    base: GivenBase = field(default_factory=GivenBase)

    @property
    def channel(self) -> str:
        return str(Channel(self.track, self.risk or "stable", self.branch))

    @property
    def is_pinned(self) -> bool:
        return self.revision is not None and self.revision >= 0 and not self.id

    def wish(self, reference: str) -> CharmQuery:
        """The origin's revision, or else the URL's."""
        url = parse_charm_url(reference)
        revision = url.revision if self.revision is None or self.revision < 0 else self.revision
        base = self.base.text or (str(url.base) if url.base else None)
        named = store_reference(url.name, url.arch or self.architecture, revision)
        return CharmQuery(named, self.channel, base)


def store_reference(name: str, arch: str | None, revision: int | None) -> str:
    return f"ch:{f'{arch}/' if arch else ''}{name}{'' if revision is None else f'-{revision}'}"


async def held_at(peer: Peer, url: str) -> CharmInfo:
    """A client may put a series into the URL of a store's charm. The model's has none."""
    if not url.startswith("local:"):
        named = parse_charm_url(url)
        url = store_reference(named.name, named.arch, named.revision)
    return await peer.call(FindCharm(url))


def origin_of(charm: CharmInfo, channel: str) -> Origin | None:
    if charm.url.startswith("local:"):
        return None
    url = parse_charm_url(charm.url)
    return Origin(url.name, charm.revision, str(parse_channel(channel)), url.arch or "")


def origin_document(origin: Origin | None, base: Base | str | None, kind: str = "charm") -> Json:
    document = {"source": "local", "type": kind, "base": base_document(base) if base else None}
    if origin is None:
        return document
    channel = parse_channel(origin.channel or "stable")
    return document | {
        "source": "charm-hub",
        "id": origin.name,  # grigri knows a store's charm by its name.
        "track": channel.track,
        "risk": channel.risk,
        "branch": channel.branch or None,
        "revision": origin.revision,
        "architecture": origin.arch,
    }
