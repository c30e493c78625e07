"""Fetching charms from a model's store on the controller, outside any transaction.

Whoever may write to a model may set its `charmhub-url`, which names a URL or a folder of this
host. So a model's own setting is followed only for a superuser; the defaults, which only
superusers set, are followed for all.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from grigri.charms.charmhub import is_online, open_store, store_url
from grigri.charms.charmhub.entries import StoreEntry, look_up
from grigri.charms.charmhub.listings import Download, StoreResource
from grigri.controller.engine import Call
from grigri.controller.handlers import uploads
from grigri.domain.access import ADMIN
from grigri.domain.bases import Base, Runtime, parse_base
from grigri.domain.charm_urls import parse_charm_url
from grigri.domain.errors import Denied, Invalid, Unavailable, Unsupported, quoted
from grigri.operations.applications.deploy import choose_runtime
from grigri.operations.models.models import get_model_config
from grigri.operations.route import route
from grigri.operations.scope import ControllerScope
from grigri.store.records.controller import User
from grigri.wire.applications import ChooseRuntime
from grigri.wire.charms import (
    AddCharm,
    CharmQuery,
    FetchCharm,
    FetchResources,
    ResolveCharm,
    StoreRelease,
)
from grigri.wire.models import GetModelConfig
from grigri.wire.resources import GivenResource, ResourceInfo


@route(access="write", writes=False)
def resolve_charm(call: Call, request: ResolveCharm) -> StoreRelease:
    with _entry(call, request.wish) as entry:
        release, url = entry.release, entry.release.download.url
        resources = tuple(_described(*each) for each in sorted(release.resources.items()))
        download = url if is_online(url) else ""
        return StoreRelease(entry.listing.type, entry.origin, release.bases, download, resources)


# Like an upload, it changes no model.
@route(access="write", writes=False)
def fetch_charm(call: Call, request: FetchCharm) -> AddCharm:
    with _entry(call, request.wish) as entry:
        if entry.listing.type != "charm":
            raise Invalid(f"{quoted(entry.listing.name)} is a bundle, not a charm")
        digest = _keep(call, entry, entry.release.download, is_charm=True)
        return AddCharm(digest, entry.origin)


# Like an upload, it changes no model.
@route(access="write", writes=False)
def fetch_resources(call: Call, request: FetchResources) -> dict[str, GivenResource]:
    given = {}
    with _entry(call, request.wish) as entry:
        for name, revision in request.revisions.items():
            found = entry.release.resources.get(name)
            if revision is not None:
                found = entry.store.resource(entry.listing, name, revision)
            if found and found.download:
                digest = _keep(call, entry, found.download, is_charm=False)
                given[name] = GivenResource(digest, found.revision, implied=revision is None)
            elif revision is not None:
                raise Unsupported(f"the resource {quoted(name)} is an image, for Kubernetes")
    return given


@contextmanager
def _entry(call: Call, wish: CharmQuery) -> Iterator[StoreEntry]:
    def runtime(bases: tuple[Base, ...]) -> Runtime:
        return call.engine.run(
            lambda session, context: choose_runtime(
                ControllerScope(session, context).model(call.model),
                ChooseRuntime(bases, wish.base, wish.to, force=True, wants_own=True),
            ),
            user=call.user,
            writes=False,
        )

    url = parse_charm_url(wish.reference)
    url = replace(url, base=parse_base(wish.base)) if wish.base else url
    try:
        with tempfile.TemporaryDirectory() as downloads:
            store = open_store(_permitted_store(call), Path(downloads), lambda _progress: None)
            yield look_up(store, url, wish.channel, runtime)
    except OSError as error:
        cause = f"the controller cannot read from the store: {error.strerror or error}"
        raise Unavailable(cause, cure="check charmhub-url, and the space on its host") from None


def _described(name: str, resource: StoreResource) -> ResourceInfo:
    file = resource.download
    if not file or not file.hash:  # Juju's client takes no size without a fingerprint.
        return ResourceInfo(name, resource.need, resource.revision)
    return ResourceInfo(name, resource.need, resource.revision, file.hash, file.size)


def _permitted_store(call: Call) -> str:
    with call.engine.model(call.model) as model:
        setting = get_model_config(model, GetModelConfig())["charmhub-url"]
        is_superuser = call.user == ADMIN or model.one(User, call.user).access == "superuser"
    if setting.source == "model" and not is_superuser:
        raise Denied(
            "the controller follows a model's own charmhub-url only for a superuser",
            cure="ask one to set it with 'grigri model-defaults', or use 'grigri deploy'",
        )
    return store_url(setting.value, is_default=setting.source == "default")


def _keep(call: Call, entry: StoreEntry, download: Download, *, is_charm: bool) -> str:
    uploads.size_check(call.engine, is_charm=is_charm)(download.size)
    path = entry.store.fetch(download, entry.listing.name)
    digest = uploads.keep(call.engine, path, is_charm=is_charm)
    uploads.note_sender(call.engine, digest, call.user)
    return digest
