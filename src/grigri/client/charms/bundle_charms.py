"""A bundle's charms and resources: uploaded to deploy it, or only identified to compare it."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from grigri.charms.source import read_charm
from grigri.client.api import Client
from grigri.client.charms.charm_sources import (
    Located,
    archive_of,
    digest_of,
    locate,
    upload,
    upload_resource,
)
from grigri.client.notices import notices
from grigri.domain.bases import Runtime
from grigri.domain.bundles.bundle import Bundle, BundleApplication, MachineMap, held_digest
from grigri.domain.bundles.checks import check_bundle
from grigri.domain.bundles.faults import Faults
from grigri.domain.charm import CharmMeta
from grigri.domain.charm_urls import parse_channel, parse_charm_url
from grigri.domain.errors import GrigriError, NotFound
from grigri.wire.applications import ChooseRuntime
from grigri.wire.bundles import GivenCharm
from grigri.wire.charms import FindCharm, GetCharmInUse
from grigri.wire.snapshot import ReadSnapshot


def upload_charms(
    client: Client, bundle: Bundle, machines: MachineMap, *, force: bool
) -> tuple[dict[str, GivenCharm], list[Runtime]]:
    """If one cannot be had, the controller is never asked, so list what can be found here."""
    faults = Faults()
    charms: dict[str, GivenCharm] = {}
    declared: dict[str, CharmMeta] = {}
    runtimes: list[Runtime] = []
    for name, wanted in bundle.applications.items():
        with faults.of("application", name):
            if digest := held_digest(wanted.charm):
                files = wanted.resources.items()
                given = {key: upload_resource(client, key, value, None) for key, value in files}
                charms[name] = GivenCharm(digest, resources=given)
                continue
            wish = _wish(bundle, name, machines, force=force)
            charm = upload(client, _locate(client, wanted, wish), wish, wanted.resources)
            runtimes += charm.runtimes
            charms[name] = GivenCharm(charm.digest, charm.origin, charm.base, charm.resources)
            declared[name] = charm.meta
    if charms.keys() != bundle.applications.keys():
        check_bundle(bundle, declared, faults)
    faults.refuse_if_any()
    return charms, runtimes


def identify_charms(
    client: Client, bundle: Bundle, machines: MachineMap, *, strict: bool
) -> tuple[Bundle, dict[str, str]]:
    """The bundle as `DiffBundle` takes it, and the digests of the charms that `deploy` would send.

    Only those are fetched or built that have the name of the one that their application runs.
    With `strict`, a channel that cannot be looked up is an error.
    """
    deployed = client.call(ReadSnapshot()).applications
    applications, digests = {}, {}
    for name, wanted in bundle.applications.items():
        named = applications[name] = _by_name(wanted)
        if digest := held_digest(wanted.charm):
            digests[name] = digest
        elif name in deployed and deployed[name].charm.name == named.charm:
            wish = _wish(bundle, name, machines, force=True)
            try:
                located = _locate(client, wanted, wish)
            except GrigriError as error:  # A site without its store can still compare all else.
                if strict and named.revision is None:
                    raise
                notices.warn(
                    f'the charm of "{name}" is compared only by what the bundle says: {error}'
                )
                continue
            digests[name] = digest_of(archive_of(client, located, wish)[0])
            if origin := located.entry and located.entry.origin:
                applications[name] = replace(
                    named, channel=origin.channel, revision=origin.revision
                )
    return replace(bundle, applications=applications), digests


def _wish(bundle: Bundle, name: str, machines: MachineMap, *, force: bool) -> ChooseRuntime:
    wanted = bundle.applications[name]
    return ChooseRuntime(
        base=bundle.base_of(name) or None,
        to=tuple(machines.pairs[each] for each in wanted.to[:1] if each in machines.pairs),
        force=force,
        constraints=wanted.constraints,
        application=name,
    )


def _locate(client: Client, wanted: BundleApplication, wish: ChooseRuntime) -> Located:
    located = locate(client, wanted.charm, wanted.channel or None, wanted.revision, wish)
    if located.path.is_dir() and wish.application:
        with suppress(NotFound):
            in_use = client.call(GetCharmInUse(wish.application))
            return replace(located, deployed=client.call(FindCharm(in_use.url)))
    return located


def _by_name(application: BundleApplication) -> BundleApplication:
    """With its charm's bare name, and its channel, revision and resources as a model holds them."""
    reference = application.charm
    resources = {
        name: f"sha256:{digest_of(Path(value))}" if Path(value).is_absolute() else value
        for name, value in application.resources.items()
    }
    application = replace(application, resources=resources)
    if held_digest(reference):
        name = reference.removeprefix("local:").partition("@")[0]
    elif Path(reference).is_absolute():
        name = read_charm(Path(reference)).name
    else:
        url = parse_charm_url(reference)
        channel = application.channel and str(parse_channel(application.channel))
        revision = application.revision if url.revision is None else url.revision
        return replace(application, charm=url.name, channel=channel, revision=revision)
    return replace(application, charm=name, channel="", revision=None)
