"""Commands that deploy a bundle, export a model as one, and compare the two."""

import hashlib
from dataclasses import replace
from pathlib import Path

from grigri.charms.bundles.reading import read_bundle
from grigri.charms.bundles.writing import OVERLAY_START, bundle_documents
from grigri.charms.source import read_charm
from grigri.cli.changes import submit_with_images
from grigri.cli.command import MODEL, Arguments, Command
from grigri.cli.first_use import model_client
from grigri.cli.flags.bundles import machine_map, with_storage
from grigri.cli.output_files import writing
from grigri.cli.render.yaml_text import to_yaml
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.client.charm_sources import prepare_charm, upload_resource
from grigri.domain.bases import Runtime
from grigri.domain.bundles.bundle import Bundle, BundleApplication, MachineMap, held_digest
from grigri.domain.bundles.checks import check_bundle
from grigri.domain.bundles.difference import Difference
from grigri.domain.bundles.faults import Faults
from grigri.domain.charm import CharmMeta
from grigri.domain.charm_urls import parse_channel, parse_charm_url
from grigri.domain.documents import Json, without_blanks
from grigri.domain.errors import failing_to
from grigri.domain.flags import Flag, switch
from grigri.wire.applications import ChooseRuntime
from grigri.wire.bundles import DeployBundle, DiffBundle, ExportBundle, GivenCharm
from grigri.wire.resources import GivenResource


def deploy_bundle(args: Arguments, path: Path) -> None:
    """What `deploy` does when it is given a bundle."""
    machines = machine_map(args.map_machines)
    with failing_to("deploy the bundle"):
        bundle = with_storage(_read(args, path), args.storage)
    with model_client(args.model, dry_run=args.dry_run) as client:
        with failing_to("deploy the bundle"):
            charms, runtimes = _prepare_charms(client, bundle, machines, force=args.force)
        request = DeployBundle(bundle, charms, machines, bool(args.trust), args.force)
        submit_with_images(args, client, request, runtimes)


@Command(
    "",
    MODEL,
    Flag("filename", "Write the bundle to this file"),
    switch("include-charm-defaults", "Give every option that has a value, set or not"),
    switch("include-series", "Give each base as a series too"),
)
def export_bundle(args: Arguments) -> None:
    """Print the model as a bundle.

    A local charm is named by its digest, by which any model of this controller can deploy it.

    Examples:
        grigri export-bundle --filename shop.yaml
    """
    with Client.for_model(args.model) as client:
        bundle = client.call(ExportBundle(args.include_charm_defaults))
    documents = bundle_documents(bundle, with_series=args.include_series)
    text = OVERLAY_START.join(map(to_yaml, documents))
    if args.filename:
        with writing(args.filename) as file:
            file.write(text.encode())
        text = f"Bundle successfully exported to {args.filename}\n"
    terminal.write(text)


@Command(
    "<bundle>",
    MODEL,
    Flag("overlay", "A file to lay over the bundle; several apply in order", repeats=True),
    Flag("map-machines", 'Which machines stand for the bundle\'s, like "existing,1=4"'),
    switch("annotations", "Compare annotations too"),
    lacks="arch base channel series",
)
def diff_bundle(args: Arguments) -> None:
    """Show how a bundle differs from the model.

    The bundle is a file, a folder or an archive. Charms are compared by name.

    Examples:
        grigri diff-bundle ./shop.yaml --overlay ./production.yaml
    """
    machines = machine_map(args.map_machines)
    with failing_to("compare the bundle"):
        bundle = _read(args, Path(args.words[0]))
        named = {n: _in_models_terms(a) for n, a in bundle.applications.items()}
    with Client.for_model(args.model) as client:
        request = DiffBundle(replace(bundle, applications=named), machines, args.annotations)
        terminal.write(to_yaml(difference_document(client.call(request))))


def difference_document(difference: Difference) -> Json:
    document: Json = {}
    for each in difference.mismatches:
        entry = document
        for key in (each.section, each.name, *each.path):
            entry = entry.setdefault(key, {})
        if each.path:
            entry.update(bundle=each.bundle, model=each.model)
        else:
            entry["missing"] = "model" if each.bundle else "bundle"
    relations = {
        "bundle-additions": [list(ends) for ends in difference.relations_only_in_bundle],
        "model-additions": [list(ends) for ends in difference.relations_only_in_model],
    }
    return without_blanks(document | {"relations": without_blanks(relations)})


def _read(args: Arguments, path: Path) -> Bundle:
    warnings: dict[str, None] = {}
    try:
        return read_bundle(path, [Path(each) for each in args.overlay], warnings.setdefault)
    finally:
        for warning in warnings:
            terminal.warn(warning)


def _in_models_terms(application: BundleApplication) -> BundleApplication:
    """With its charm's bare name, and its channel, revision and resources as a model holds them."""
    reference = application.charm
    resources = {name: _by_content(value) for name, value in application.resources.items()}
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


def _by_content(resource: str) -> str:
    if not Path(resource).is_absolute():
        return resource
    with open(resource, "rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"


def _prepare_charms(
    client: Client, bundle: Bundle, machines: MachineMap, *, force: bool
) -> tuple[dict[str, GivenCharm], list[Runtime]]:
    """If one cannot be had, the controller is never asked, so list what can be found here."""
    faults = Faults()
    charms: dict[str, GivenCharm] = {}
    declared: dict[str, CharmMeta] = {}
    runtimes: list[Runtime] = []
    for name, wanted in bundle.applications.items():
        is_local = Path(wanted.charm).is_absolute()
        with faults.of("application", name):
            if digest := held_digest(wanted.charm):
                charms[name] = GivenCharm(digest, resources=_upload_resources(client, wanted))
                continue
            wish = ChooseRuntime(
                base=bundle.base_of(name) or None,
                to=tuple(machines.pairs[each] for each in wanted.to[:1] if each in machines.pairs),
                force=force,
                constraints=wanted.constraints,
                application=name,
            )
            charm = prepare_charm(
                client,
                wanted.charm,
                wish,
                channel=None if is_local else wanted.channel or None,
                revision=None if is_local else wanted.revision,
                resources=wanted.resources,
            )
            runtimes += charm.runtimes
            charms[name] = GivenCharm(charm.digest, charm.origin, charm.base, charm.resources)
            declared[name] = charm.meta
    if charms.keys() != bundle.applications.keys():
        check_bundle(bundle, declared, faults)
    faults.refuse_if_any()
    return charms, runtimes


def _upload_resources(client: Client, application: BundleApplication) -> dict[str, GivenResource]:
    return {
        name: upload_resource(client, name, value, None)
        for name, value in application.resources.items()
    }
