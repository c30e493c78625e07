"""Charms: finding one in the model's store, adding it to the model, and describing it."""

from dataclasses import replace

from msgspec import field

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.formats.bases import base_document
from grigri.controller.juju_api.formats.origins import (
    GivenOrigin,
    held_at,
    origin_document,
    store_reference,
)
from grigri.controller.juju_api.formats.resources import charm_resource
from grigri.controller.juju_api.params import Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.bases import parse_base
from grigri.domain.charm import CharmMeta
from grigri.domain.charm_urls import parse_charm_url
from grigri.domain.documents import Json
from grigri.domain.errors import Conflict, Unsupported, quoted
from grigri.wire.charms import FetchCharm, ListCharms, ResolveCharm
from grigri.wire.details import ListUnits

CHARMS = Facade("Charms", (6, 7))

_SECTIONS = {"provides": "provider", "requires": "requirer", "peers": "peer"}


class Wanted(Params):
    reference: str
    charm_origin: GivenOrigin = field(default_factory=GivenOrigin)
    switch_charm: bool = False  # A name is looked up the same way with it as without.


class Resolving(Params):
    resolve: tuple[Wanted, ...] = ()


class Url(Params):
    url: str


class Adding(Url):
    charm_origin: GivenOrigin = field(default_factory=GivenOrigin)
    force: bool = False  # What it would overrule is checked when the charm is deployed.


class Download(Params):
    charm_url: str
    charm_origin: GivenOrigin = field(default_factory=GivenOrigin)


class Downloads(Params):
    entities: tuple[Download, ...] = ()


class Names(Params):
    names: tuple[str, ...] = ()


class Placement(Params):
    application: str
    charm_url: str


class Placements(Params):
    placements: tuple[Placement, ...] = ()


@CHARMS.method("ResolveCharms")
async def resolve_charms(peer: Peer, params: Resolving) -> Json:
    async def resolve(given: Wanted) -> Json:
        url = parse_charm_url(given.reference)
        # A refresh sends the URL that is in use, to ask for what has come since.
        reference = store_reference(url.name, url.arch, None) if url.arch else given.reference
        wish = given.charm_origin.wish(reference)
        release = await peer.call(ResolveCharm(wish))
        origin, bases = release.origin, sorted(release.bases, key=str)  # Clients take the last.
        base = wish.base or (bases[-1] if bases else None)
        # It comes back to AddCharm, which must know whether the user chose the revision.
        chosen = {} if parse_charm_url(wish.reference).revision is None else {"id": ""}
        return {
            "url": store_reference(origin.name, origin.arch, origin.revision),
            "charm-origin": origin_document(origin, base, release.type) | chosen,
            "supported-bases": [base_document(each) for each in bases],
            "supported-series": [each.series for each in bases if each.series],
        }

    return {"Results": (await results(params.resolve, resolve))["results"]}


@CHARMS.method("AddCharm")
async def add_charm(peer: Peer, params: Adding) -> Json:
    wish = params.charm_origin.wish(params.url)
    if wish.base and not params.charm_origin.is_pinned:
        # python-libjuju resolves a name first, and only then applies its user's base.
        release = await peer.call(ResolveCharm(wish))
        if release.bases and parse_base(wish.base) not in release.bases:
            named = store_reference(release.origin.name, release.origin.arch, None)
            wish = replace(wish, reference=named)
    fetched = await peer.call(FetchCharm(wish))
    await peer.call(fetched)
    return {"charm-origin": origin_document(fetched.origin, wish.base)}


@CHARMS.method("GetDownloadInfos")
async def get_download_infos(peer: Peer, params: Downloads) -> Json:
    infos = []
    for given in params.entities:
        wish = given.charm_origin.wish(given.charm_url)
        release = await peer.call(ResolveCharm(replace(wish, base=None)))
        if not release.download:
            raise Unsupported("a store that is a folder has no URLs", cure="deploy it by its path")
        origin = origin_document(release.origin, wish.base, release.type)
        infos.append({"url": release.download, "charm-origin": origin})
    return {"results": infos}


@CHARMS.method("ListCharmResources")
async def list_charm_resources(peer: Peer, params: Downloads) -> Json:
    lists = []
    for given in params.entities:
        release = await peer.call(ResolveCharm(given.charm_origin.wish(given.charm_url)))
        lists.append([charm_resource(each) for each in release.resources])
    return {"results": lists}


@CHARMS.method("CheckCharmPlacement")
async def check_charm_placement(peer: Peer, params: Placements) -> Json:
    """A store's charm is chosen for one architecture."""

    async def check(given: Placement) -> None:
        found = set(filter(None, (await peer.call(ListUnits(given.application))).values()))
        if len(found) > 1 and not given.charm_url.startswith("local:"):
            cause = f"{quoted(given.application)} runs on {' and '.join(sorted(found))}"
            raise Conflict(cause, cure="add --force if the charm suits each of them")

    return await results(params.placements, check)


@CHARMS.method("List")
async def list_charms(peer: Peer, params: Names) -> Json:
    return {"charm-urls": await peer.call(ListCharms(params.names))}


@CHARMS.method("IsMetered")
async def is_metered(peer: Peer, params: Url) -> Json:
    await held_at(peer, params.url)
    return {"metered": False}  # grigri collects no charm's metrics.


@CHARMS.method("CharmInfo")
async def charm_info(peer: Peer, params: Url) -> Json:
    charm = await held_at(peer, params.url)
    actions = {
        name: {"description": each.description, "params": each.schema}
        for name, each in charm.meta.actions.items()
    }
    architectures = {"architectures": charm.meta.architectures}
    return {
        "url": charm.url,
        "revision": charm.revision,
        "config": charm.meta.options,
        "meta": _metadata(charm.meta),
        "actions": {"specs": actions},
        "manifest": {"bases": [base_document(each) | architectures for each in charm.meta.bases]},
        "lxd-profile": charm.meta.lxd_profile,
    }


def _metadata(meta: CharmMeta) -> Json:
    endpoints = {
        section: {name: each for name, each in meta.endpoints.items() if each.role == role}
        for section, role in _SECTIONS.items()
    }
    return endpoints | {
        "name": meta.name,
        "summary": meta.summary,
        "description": meta.description,
        "subordinate": meta.subordinate,
        "min-juju-version": "0.0.0",  # The charm's own was checked when it was read.
        "extra-bindings": {name: name for name in meta.extra_bindings},
        "resources": {
            name: {"name": name, "type": x.type, "path": x.filename, "description": x.description}
            for name, x in meta.resources.items()
        },
        "storage": {
            name: {
                "name": name,
                "type": need.type,
                "count-min": need.count_min,
                "count-max": need.count_max or -1,
                "minimum-size": need.minimum_size_mib,
                "location": need.location,
                "read-only": need.read_only,
                "shared": need.shared,
            }
            for name, need in meta.storage.items()
        },
    }
