"""Commands that deploy a bundle, export a model as one, and compare the two."""

from dataclasses import replace
from pathlib import Path

from grigri.charms.bundles.files import BundleFile
from grigri.charms.bundles.reading import read_bundle
from grigri.charms.bundles.writing import OVERLAY_START, bundle_documents
from grigri.cli.changes import submit_with_images
from grigri.cli.command import MODEL, Arguments, Command
from grigri.cli.first_use import model_client
from grigri.cli.flags.bundles import machine_map, with_storage
from grigri.cli.flags.rollouts import rollout_policy
from grigri.cli.following.rollouts import following_rollouts
from grigri.cli.output_files import writing
from grigri.cli.prompts import confirm_plan
from grigri.cli.render.yaml_text import to_yaml
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.client.charms.bundle_charms import identify_charms, upload_charms
from grigri.domain.bundles.bundle import Bundle
from grigri.domain.bundles.difference import Difference
from grigri.domain.documents import Json, without_blanks
from grigri.domain.errors import failing_to
from grigri.domain.flags import Flag, switch
from grigri.wire.bundles import DeployBundle, DiffBundle, ExportBundle, GetFingerprint


def deploy_bundle(args: Arguments, path: Path) -> None:
    """What `deploy` does when it is given a bundle."""
    machines, rolling = machine_map(args.map_machines), rollout_policy(args)
    with failing_to("deploy the bundle"):
        bundle = _read(args, path)
    with model_client(args.model, dry_run=args.dry_run) as client:
        with failing_to("deploy the bundle"):
            charms, runtimes = upload_charms(client, bundle, machines, force=args.force)
        request = DeployBundle(
            bundle,
            charms,
            machines,
            trust=bool(args.trust),
            force=args.force,
            is_foreign=BundleFile.at(path).is_archive,
            prune=args.prune,
            destroy_storage=args.destroy_storage,
            rolling=rolling,
        )
        if args.prune and not (args.no_prompt or args.dry_run):
            request = replace(request, fingerprint=client.call(GetFingerprint()))
            confirm_plan(args, client.plan(request), "deploy")
        with following_rollouts(args, client, bundle.applications if rolling else ()):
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
    Flag("storage", "A directive as for deploy, like db:data=10G", repeats=True),
    switch("annotations", "Compare annotations too"),
    switch("exit-code", "Exit with 1 if anything differs"),
    lacks="arch base channel series",
)
def diff_bundle(args: Arguments) -> None:
    """Show how a bundle differs from the model, which is what deploy --prune would change.

    The bundle is a file, a folder or an archive. Its charms are built or downloaded as for
    deploy, and compared by their content.

    Examples:
        grigri diff-bundle ./shop.yaml --overlay ./production.yaml
        grigri diff-bundle ./shop.yaml --exit-code
    """
    machines = machine_map(args.map_machines)
    with failing_to("compare the bundle"):
        bundle = _read(args, Path(args.words[0]))
    with Client.for_model(args.model) as client:
        with failing_to("compare the bundle"):
            bundle, digests = identify_charms(client, bundle, machines, strict=args.exit_code)
        difference = client.call(DiffBundle(bundle, machines, args.annotations, digests))
    document = difference_document(difference)
    terminal.write(to_yaml(document))
    if document and args.exit_code:
        raise SystemExit(1)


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
        bundle = read_bundle(path, [Path(each) for each in args.overlay], warnings.setdefault)
        return with_storage(bundle, args.storage)
    finally:
        for warning in warnings:
            terminal.warn(warning)
