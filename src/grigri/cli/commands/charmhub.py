"""find, info and download: a store, with no need of a controller."""

import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

from grigri.charms.charmhub import store_url
from grigri.charms.charmhub.entries import look_up
from grigri.charms.charmhub.listings import Store
from grigri.cli.command import MODEL, Arguments, Command, output_flags
from grigri.cli.flags.charms import CHANNEL, REVISION
from grigri.cli.flags.machines import BASE, SERIES, chosen_base
from grigri.cli.output import show
from grigri.cli.output_files import writing
from grigri.cli.render.listings import found_document, found_table, info_document, info_text
from grigri.cli.terminal import terminal
from grigri.client import Client, ClientFiles
from grigri.client.charms.store_entries import store_at, store_of, wanted_charm
from grigri.domain.charm_urls import ARCHITECTURES, parse_channel
from grigri.domain.errors import Invalid, Misuse, quoted
from grigri.domain.flags import Flag, switch
from grigri.domain.model_config import SETTINGS


def _architecture(text: str) -> str | None:
    if text not in (*ARCHITECTURES, "all"):
        raise Invalid(
            f"unknown architecture {quoted(text)}", cure=f"use {', '.join(ARCHITECTURES)}"
        )
    return None if text == "all" else text


def _type(text: str) -> str:
    if text not in ("charm", "bundle"):
        raise Invalid(f"unknown type {quoted(text)}", cure="use charm or bundle")
    return text


_ARCH = Flag("arch", "The architecture, like amd64", read=_architecture)
STORE_FLAGS = (MODEL, Flag("charmhub-url", "The store's URL or folder, in place of the model's"))
FORMATS = output_flags("tabular", "json", "yaml")


def chosen_store(args: Arguments) -> Store:
    if args.charmhub_url:
        return store_at(args.charmhub_url)
    if not args.model and not ClientFiles().controllers():
        return store_at(store_url(str(SETTINGS["charmhub-url"].default), is_default=True))
    with Client.for_model(args.model) as client:
        return store_of(client)


@Command(
    "[<query>]",
    *STORE_FLAGS,
    Flag("category", "Only this category"),
    CHANNEL,
    Flag("publisher", "Only this publisher's"),
    Flag("type", "Only charm or only bundle", read=_type),
    *FORMATS,
    lacks="columns",
)
def find(args: Arguments) -> None:
    """Search the store for charms and bundles."""
    given = {key: getattr(args, key) for key in ("category", "channel", "publisher", "type")}
    filters = {key: value for key, value in given.items() if value}
    found = chosen_store(args).find(args.word(0) or "", filters)
    if not found and args.format == "tabular":
        terminal.note("No matching charms or bundles")
        return
    show(args, [found_document(each) for each in found], lambda: found_table(found))


@Command(
    "<charm>",
    *STORE_FLAGS,
    _ARCH,
    BASE,
    SERIES,
    CHANNEL,
    switch("config", "Show the charm's options too"),
    *FORMATS,
    lacks="unicode",
)
def info(args: Arguments) -> None:
    """Describe a charm or a bundle in the store, and its releases."""
    url = wanted_charm(args.words[0], None, chosen_base(args))
    channel = parse_channel(args.channel) if args.channel else None
    listing = chosen_store(args).info(url.name, channel)
    builds = [each for each in listing.builds if each.suits(url.base, args.arch or url.arch)]
    document = info_document(listing, builds, for_json=args.format == "json")
    show(args, document, lambda: info_text(listing, builds, with_config=args.config))


@Command(
    "<charm> [<hyphen>]",
    *STORE_FLAGS,
    CHANNEL,
    REVISION,
    _ARCH,
    BASE,
    SERIES,
    Flag("filepath", "Where to write it (default NAME_rREVISION.charm)"),
    switch("no-progress", "Show no progress bar"),
    lacks="resources",
)
def download(args: Arguments) -> None:
    """Download a charm or a bundle from the store.

    With "-", the file goes to standard output.
    """
    base, to_stdout = chosen_base(args), args.word(1) == "-"
    if args.word(1) and (args.filepath or not to_stdout):
        raise Misuse('only "-" may follow the name, in place of --filepath')
    if args.revision is not None and (args.arch or base or args.channel):
        raise Misuse(
            "--revision cannot be specified together with --arch, --base, --channel or --series"
        )
    url = wanted_charm(args.words[0], args.revision, base)
    entry = look_up(chosen_store(args), replace(url, arch=args.arch or url.arch), args.channel)
    kind, revision = entry.listing.type, entry.release.revision
    target = Path(args.filepath or f"{url.name}_r{revision}.{kind}")
    quiet, terminal.quiet = terminal.quiet, terminal.quiet or args.no_progress
    try:
        fetched = entry.fetch()
    finally:
        terminal.quiet = quiet
    if to_stdout:
        terminal.end_progress()
        with fetched.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
        return
    if not (target.exists() and target.samefile(fetched)):  # It may be in a folder store.
        with fetched.open("rb") as file, writing(str(target)) as copy:
            shutil.copyfileobj(file, copy)
    terminal.note(f'Fetched {kind} "{url.name}", revision {revision}')
    terminal.note(f"Install it with: {terminal.program} deploy {os.path.join(os.curdir, target)}")
