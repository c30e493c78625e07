"""From a charm's folder, file or name to an application."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from grigri.client.api import Client
from grigri.client.charm_sources import Located, download, is_bundle, local_path, upload
from grigri.client.images import download_images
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
    placements = tuple(to.split(",") if isinstance(to, str) else to)
    wish = ChooseRuntime(base=base, to=placements, force=force, constraints=constraints)
    located = _locate(client, charm, channel, revision, wish)
    if is_bundle(located.path):
        raise Unsupported(f"{quoted(charm, 400)} is a bundle", cure="use 'grigri deploy' for it")
    prepared = upload(client, located, wish, resources or {})
    request = Deploy(
        charm=prepared.digest,
        name=name or prepared.meta.name,
        num_units=num_units,
        to=placements,
        config=dict(config or {}),
        constraints=constraints,
        base=base or prepared.base,
        force=force,
        origin=prepared.origin,
        trust=trust,
        bindings=dict(bindings or {}),
        storage=dict(storage or {}),
        resources=prepared.resources,
    )
    download_images(client, request, prepared.runtimes)
    return client.call(request)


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
