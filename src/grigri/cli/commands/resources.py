"""attach-resource, resources and charm-resources."""

from collections.abc import Sequence

from grigri.charms.charmhub.entries import look_up
from grigri.charms.charmhub.listings import StoreResource
from grigri.cli.changes import submit
from grigri.cli.command import DRY_RUN, MODEL, Arguments, Command
from grigri.cli.commands.charmhub import FORMATS, STORE_FLAGS, chosen_store
from grigri.cli.flags.charms import CHANNEL, text_pairs
from grigri.cli.output import show
from grigri.cli.render.table import table
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.client.charms.charm_sources import is_revision, upload_resource
from grigri.client.charms.store_entries import store_of, wanted_charm
from grigri.domain.charm_urls import CharmUrl
from grigri.domain.documents import Json, without_blanks
from grigri.domain.times import rfc3339, timestamp
from grigri.wire.resources import AttachResources, GetCharmSource, ListResources, ResourceInfo


@Command("<application> <name=file or revision>", MODEL, DRY_RUN)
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
        given = upload_resource(client, name, value, entry)
        submit(args, client, AttachResources(application, {name: given}))


@Command("<application or unit>", MODEL, *FORMATS, lacks="details", alias="list-resources")
def resources(args: Arguments) -> None:
    """List an application's resources, or those that resource-get gives a unit."""
    application, is_unit, _ = args.words[0].partition("/")
    with Client.for_model(args.model) as client:
        found = client.call(ListResources(args.words[0]))
    rows = [(each.name, each.origin, _edition(each)) for each in found]
    listed = [_in_application(application, each) | _cells(each, args.format) for each in found]
    if is_unit:
        _show(args, listed, ("Resource", "Revision"), [(each[0], each[2]) for each in rows])
    else:
        _show(args, {"resources": listed}, ("Resource", "Supplied by", "Revision"), rows)


@Command("<charm>", *STORE_FLAGS, CHANNEL, *FORMATS, alias="list-charm-resources")
def charm_resources(args: Arguments) -> None:
    """List the resources that the store releases with a charm."""
    url = wanted_charm(args.words[0], None, None)
    release = look_up(chosen_store(args), url, args.channel).release
    found = [_released(name, each) for name, each in sorted(release.resources.items())]
    rows = [(each.name, each.revision) for each in found]
    _show(args, [_document(each) for each in found], ("Resource", "Revision"), rows)


def _edition(resource: ResourceInfo) -> object:
    """A user's own file has no revision, so it goes by the minute of its upload."""
    if resource.revision is not None:
        return resource.revision
    return "-" if resource.since is None else rfc3339(resource.since)[:16]


def _released(name: str, resource: StoreResource) -> ResourceInfo:
    digest, size = (file.hash, file.size) if (file := resource.download) else ("", 0)
    return ResourceInfo(name, resource.need, resource.revision, digest, size)


def _document(resource: ResourceInfo) -> Json:
    return {
        "name": resource.name,
        "type": resource.need.type,
        "path": resource.need.filename,
        "description": resource.need.description,
        "revision": resource.revision,
        "fingerprint": resource.fingerprint,
        "size": resource.size,
        "origin": resource.origin,
    }


def _in_application(application: str, resource: ResourceInfo) -> Json:
    return {
        "resourceid": f"{application}/{resource.name}",
        "applicationId": application,
        **_document(resource),
        "revision": "-" if resource.since is None else str(resource.revision or 0),
        "used": resource.since is not None,
        "timestamp": timestamp(resource.since),
        **without_blanks({"username": resource.uploader}),
    }


def _cells(resource: ResourceInfo, output_format: str) -> Json:
    """Juju's YAML also has what its table shows."""
    if output_format != "yaml":
        return {}
    return {
        "combinedrevision": str(_edition(resource)),
        "usedyesno": "no" if resource.since is None else "yes",
        "combinedorigin": resource.uploader or resource.origin,
    }


def _show(
    args: Arguments, document: object, headers: Sequence[str], rows: Sequence[Sequence[object]]
) -> None:
    if rows or args.format != "tabular":
        show(args, document, lambda: table(headers, rows))
    else:
        terminal.note("No resources to display.")
