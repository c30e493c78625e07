"""attach-resource, resources and charm-resources."""

from pathlib import Path

from grigri.cli.charm_flags import CHANNEL, text_pairs
from grigri.cli.charm_sources import is_revision, upload_resource
from grigri.cli.command import MODEL, Arguments, Command
from grigri.cli.commands.charmhub import FORMATS, STORE_FLAGS, chosen_store
from grigri.cli.output import show
from grigri.cli.render.table import table
from grigri.cli.store_entries import look_up, store_of, wanted_charm
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.charm_urls import CharmUrl
from grigri.wire.resources import AttachResources, GetCharmSource, ListResources


@Command("<application> <name=file or revision>", MODEL)
def attach_resource(args: Arguments) -> None:
    """Replace one of an application's resources. Its units run upgrade-charm.

    Examples:
        grigri attach-resource web site=./site.tar
    """
    application = args.words[0]
    [(name, value)] = text_pairs(args.words[1:]).items()
    with Client.for_model(args.model) as client:
        origin, entry = client.call(GetCharmSource(application)).origin, None
        if origin and is_revision(value):
            url = CharmUrl(origin.name, revision=origin.revision)
            entry = look_up(store_of(client), url, origin.channel)
        given = upload_resource(client, name, value, entry, Path())
        terminal.report(client.call(AttachResources(application, {name: given})))


@Command("<application>", MODEL, *FORMATS, lacks="details")
def resources(args: Arguments) -> None:
    """List an application's resources."""
    with Client.for_model(args.model) as client:
        found = client.call(ListResources(args.words[0]))
    rows = [(r["name"], r["origin"] if r["used"] else "nobody", r["revision"]) for r in found]
    show(args, {"resources": found}, lambda: table(("Resource", "Supplied by", "Revision"), rows))


@Command("<charm>", *STORE_FLAGS, CHANNEL, *FORMATS)
def charm_resources(args: Arguments) -> None:
    """List the resources that the store releases with a charm."""
    url = wanted_charm(args.words[0], None, None)
    release = look_up(chosen_store(args), url, args.channel).release
    rows = sorted((name, each.revision) for name, each in release.resources.items())
    document = [{"name": name, "revision": revision} for name, revision in rows]
    show(args, document, lambda: table(("Resource", "Revision"), rows))
