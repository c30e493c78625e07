"""Commands for the root filesystems that the local cloud boots. They need no controller."""

import os
import re

from grigri.cli.command import Arguments, Command, Flag, Misuse, output_flags
from grigri.cli.output import show
from grigri.cli.render.table import table
from grigri.cli.terminal import terminal
from grigri.client import ClientFiles
from grigri.client.images import LocalImages
from grigri.domain.bases import Base, Runtime, juju_arch, parse_base
from grigri.domain.errors import Invalid, failing_to, quoted
from grigri.domain.images import LONG_TERM_BASES, official_image_command
from grigri.domain.runtime import check_agent_can_run
from grigri.wire.images import Image


def _digest(text: str) -> str:
    digest = text.strip().lower().removeprefix("sha256:")
    if not re.fullmatch(r"[0-9a-f]{64}", digest):
        raise Invalid(f"{quoted(text)} is not 64 hexadecimal digits")
    return digest


@Command("", *output_flags("tabular", "json", "yaml"))
def images(args: Arguments) -> None:
    """List the images that the local cloud boots, and how to add Ubuntu's."""
    found = _images().all()
    document = {
        image.base: {key: value for key, value in vars(image).items() if key != "base"}
        | {"machines": list(image.machines)}
        for image in found
    }
    show(args, document, lambda: _table(found) if found else "")
    if args.format != "tabular":
        return
    if not found:
        terminal.note("No images: local machines run the host's own system.")
    if missing := [base for base in LONG_TERM_BASES if str(base) not in document]:
        commands = "".join(f"\n  {_official_command(base)}" for base in missing)
        terminal.note(f"To download an official image:{commands}")


@Command(
    "<base> [<file or URL>]",
    Flag("sha256", "The hash that the tarball must have", read=_digest, default=""),
)
def add_image(args: Arguments) -> None:
    """Give the local cloud a root filesystem to boot for a base.

    It takes a tarball with systemd and Python 3.10 or later. A download is checked against
    --sha256, or else the SHA256SUMS file beside it. With a base alone, nothing is fetched: it
    prints the command for the official image.

    Examples:
        grigri add-image ubuntu@24.04
        grigri add-image debian@13 trixie.tar.xz
    """
    base, source = parse_base(args.words[0]), args.word(1)
    with failing_to(f"add an image of {base}"):
        check_agent_can_run(Runtime(base, base.python, _arch()))
        if not source:
            command = _official_command(base)
            cure = f"for the official one, run: {command}" if command else "make it with mmdebstrap"
            raise Misuse("no tarball was named", cure=cure)
        source = source if re.match(r"\w+://", source) else os.path.abspath(source)
        image = _images().add(base, source, args.sha256)
    terminal.note(f"New local machines of {base} boot this image, with Python {image.python}")
    terminal.note(f"SHA-256: {image.sha256}")


@Command("<base>")
def remove_image(args: Arguments) -> None:
    """Remove an image that no machine uses."""
    base = parse_base(args.words[0])
    with failing_to(f"remove the image of {base}"):
        _images().remove(base)
    terminal.note(f"Removed the image of {base}")


def _images() -> LocalImages:
    return LocalImages(ClientFiles(), terminal.progress)


def _arch() -> str:
    return juju_arch(os.uname().machine)


def _official_command(base: Base) -> str | None:
    return official_image_command(base, _arch())


def _table(found: tuple[Image, ...]) -> str:
    headers = ("Base", "Python", "Size", "Machines", "SHA-256", "Source")
    rows = [
        (i.base, i.python, f"{i.size >> 20}MiB", len(i.machines), i.sha256[:12], i.source)
        for i in found
    ]
    return table(headers, rows, right=("Size", "Machines"))
