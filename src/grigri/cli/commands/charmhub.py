"""find, info and download: a store, with no need of a controller."""

import os
import shutil
from pathlib import Path

from grigri.charms.charmhub.listings import Listing, Store
from grigri.cli.charm_flags import CHANNEL, REVISION
from grigri.cli.command import MODEL, Arguments, Command, Flag, output_flags
from grigri.cli.machine_flags import BASE, SERIES, chosen_base
from grigri.cli.output import show
from grigri.cli.render.table import table
from grigri.cli.render.text import one_line
from grigri.cli.store_entries import look_up, store_at, store_of, wanted_charm
from grigri.cli.terminal import terminal
from grigri.client import Client, ClientFiles
from grigri.domain.charm_urls import parse_charm_url

_DEFAULT_URL = "https://api.charmhub.io"
STORE_FLAGS = (MODEL, Flag("charmhub-url", "The store's URL or folder, in place of the model's"))
FORMATS = output_flags("tabular", "json", "yaml")


def chosen_store(args: Arguments) -> Store:
    if args.charmhub_url:
        return store_at(args.charmhub_url)
    if not args.model and not ClientFiles().controllers():
        return store_at(os.environ.get("CHARMHUB_URL") or _DEFAULT_URL)
    with Client.for_model(args.model) as client:
        return store_of(client)


@Command("[<query>]", *STORE_FLAGS, *FORMATS, lacks="category channel columns publisher type")
def find(args: Arguments) -> None:
    """Search the store for charms and bundles."""
    found = chosen_store(args).find(args.word(0) or "")
    rows = [(each.name, each.type, each.publisher, each.summary) for each in found]
    headers = ("Name", "Type", "Publisher", "Summary")
    show(args, [_about(each) for each in found], lambda: table(headers, rows))


@Command("<charm>", *STORE_FLAGS, *FORMATS, lacks="arch base channel config series unicode")
def info(args: Arguments) -> None:
    """Describe a charm or a bundle in the store, and its releases."""
    name = parse_charm_url(args.words[0]).name
    listing = chosen_store(args).info(name)
    headers = ("Channel", "Revision", "Size", "Architectures", "Bases")
    rows = dict.fromkeys(
        (
            str(each.channel),
            each.revision,
            each.download.size,
            ", ".join(each.architectures) or "all",
            ", ".join(map(str, each.bases)) or "any",
        )
        for each in listing.releases
    )
    about = _about(listing) | {"description": listing.description}
    releases = [dict(zip(map(str.lower, headers), row, strict=True)) for row in rows]
    text = "".join(f"{key}: {one_line(value)}\n" for key, value in about.items() if value)
    show(args, about | {"releases": releases}, lambda: f"{text}\n{table(headers, rows)}")


@Command(
    "<charm>",
    *STORE_FLAGS,
    CHANNEL,
    REVISION,
    BASE,
    SERIES,
    Flag("filepath", "Where to write it (default NAME_rREVISION.charm)"),
    lacks="arch no-progress resources",
)
def download(args: Arguments) -> None:
    """Download a charm or a bundle from the store."""
    url = wanted_charm(args.words[0], args.revision, chosen_base(args))
    entry = look_up(chosen_store(args), url, args.channel)
    kind = "bundle" if entry.listing.type == "bundle" else "charm"
    target = Path(args.filepath or f"{url.name}_r{entry.release.revision}.{kind}")
    shutil.copyfile(entry.fetch(), target)
    terminal.note(f'Fetched {kind} "{url.name}", revision {entry.release.revision}, to {target}')


def _about(listing: Listing) -> dict[str, str]:
    return {key: getattr(listing, key) for key in ("name", "type", "id", "publisher", "summary")}
