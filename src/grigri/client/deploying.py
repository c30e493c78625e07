"""From a charm's folder, file or name to an application."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from grigri.client.api import Client
from grigri.client.charms.charm_sources import (
    Located,
    download,
    held_charm,
    is_bundle,
    local_path,
    upload,
)
from grigri.domain.bases import Runtime
from grigri.domain.errors import Invalid, Unsupported, quoted
from grigri.wire.applications import ChooseRuntime, Deploy
from grigri.wire.requests import Outcome


def deploy(
    client: Client,
    charm: str | os.PathLike[str],
    name: str | None = None,
    *,
    num_units: int | None = None,
    to: str | Sequence[str] = (),
    config: Mapping[str, object] | None = None,
    constraints: str = "",
    base: str | None = None,
    channel: str | None = None,
    revision: int | None = None,
    resources: Mapping[str, str | int] | None = None,
    storage: Mapping[str, str] | None = None,
    bindings: Mapping[str, str] | None = None,
    trust: bool = False,
    force: bool = False,
) -> Outcome:
    """Build or download the charm, upload it, and deploy it. It does not wait for the units."""
    from grigri.client.images import download_images  # The command seldom needs it.

    placements = tuple(to.split(",") if isinstance(to, str) else to)
    wish = ChooseRuntime(base=base, to=placements, force=force, constraints=constraints)
    located = _locate(client, charm, channel, revision, wish)
    if is_bundle(located.path):
        raise Unsupported(f"{quoted(charm, 400)} is a bundle", cure="use 'grigri deploy' for it")
    draft = Deploy(
        charm="",
        name=name or located.meta.name,
        num_units=num_units,
        config=dict(config or {}),
        trust=trust,
        bindings=dict(bindings or {}),
        storage=dict(storage or {}),
    )
    request, runtimes = prepare_deploy(client, located, wish, draft, resources or {})
    download_images(client, request, runtimes)
    return client.call(request)


def prepare_deploy(
    client: Client,
    charm: Located | str,
    wish: ChooseRuntime,
    draft: Deploy,
    resources: Mapping[str, str | int],
) -> tuple[Deploy, list[Runtime]]:
    """Give the controller the charm, and complete the request with it and with where it is to run.

    Text is the URL of a charm that the model has. Also returns what the new machines will run.
    """
    if isinstance(charm, str):
        prepared = held_charm(client, charm, wish, resources)
    else:
        prepared = upload(client, charm, wish, resources)
    request = replace(
        draft,
        charm=prepared.digest,
        url=prepared.url,
        origin=prepared.origin,
        resources=prepared.resources,
        base=wish.base or prepared.base,
        to=wish.to,
        constraints=wish.constraints,
        force=wish.force,
    )
    return request, prepared.runtimes


def _locate(
    client: Client,
    charm: str | os.PathLike[str],
    channel: str | None,
    revision: int | None,
    wish: ChooseRuntime,
) -> Located:
    reference = charm if isinstance(charm, str) else str(Path(charm).absolute())
    if not (path := local_path(reference)):
        if revision is not None and not channel:
            raise Invalid("a revision needs a channel for future upgrades", cure="give one")
        return download(client, reference, channel, revision, wish)
    if channel or revision is not None:
        raise Invalid("a local charm has no channel or revision", cure="leave them out")
    return Located(path)
