"""Finding a charm that the controller keeps, by a name that `history` or `export-bundle` prints."""

from collections.abc import Mapping
from dataclasses import replace

from grigri.client.api import Client
from grigri.client.charms.charm_sources import PreparedCharm, held_charm, is_held, uploaded_charm
from grigri.domain.bundles.bundle import held_digest
from grigri.domain.errors import NotFound, quoted
from grigri.wire.applications import ChooseRuntime
from grigri.wire.charms import FindCharm, GetCharmInUse, HasUpload, ListCharms, ReadUpload
from grigri.wire.rollouts import KeptRevision, ListRevisions


def names_kept_charm(reference: str) -> bool:
    """Like local:web-3 or local:web@sha256:…, which nothing but the controller could have."""
    has_digest = reference.startswith("local:") and "@sha256:" in reference  # even one cut short
    return has_digest or is_held(reference) or held_digest(reference) is not None


def kept_url(client: Client, application: str, revision: int) -> str:
    """Of the application's local charm with that number."""
    kept = client.call(ListRevisions(application))
    urls = [client.call(GetCharmInUse(application)).url, *(each.url for each in kept)]
    for url in urls:
        if url.startswith("local:") and url.endswith(f"-{revision}"):
            return url
    raise _not_kept(f"revision {revision} of {application}", kept)


def kept_charm(
    client: Client, application: str, name: str, wish: ChooseRuntime, resources: Mapping[str, str]
) -> PreparedCharm | None:
    """None for a name that is left to the store."""
    kept, digest = client.call(ListRevisions(application)), held_digest(name)
    in_use = client.call(GetCharmInUse(application))
    if name == in_use.url or digest == client.call(FindCharm(in_use.url)).digest:
        # Its resources and settings stay, even if an earlier revision had the same charm.
        return replace(held_charm(client, in_use.url, wish, resources), origin=in_use.origin)
    for each in kept:
        if name == each.url or digest == each.digest:
            charm = held_charm(client, each.url, wish, resources)
            return replace(charm, origin=each.origin, kept=each.number)
    if digest and client.call(HasUpload(digest, is_charm=True)):
        return uploaded_charm(client, digest, client.call(ReadUpload(digest)), wish, resources)
    if not names_kept_charm(name):
        return None
    if name in client.call(ListCharms()):
        return held_charm(client, name, wish, resources)
    raise _not_kept(f"the charm {quoted(name)}", kept)


def _not_kept(what: str, kept: list[KeptRevision]) -> NotFound:
    others = ", ".join(dict.fromkeys(each.url for each in kept))
    return NotFound(
        f"the controller does not keep {what}",
        cure="give its file or folder with --path" + (others and f", or name one of {others}"),
    )
