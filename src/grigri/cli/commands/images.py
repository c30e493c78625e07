"""Commands for the root filesystems that the local cloud boots. They need no controller."""

import os
import re

from grigri.cli.command import Arguments, Command, output_flags
from grigri.cli.output import show
from grigri.cli.render.table import table
from grigri.cli.terminal import terminal
from grigri.client import ClientFiles
from grigri.client.images import LocalImages
from grigri.domain.bases import Runtime, parse_base
from grigri.domain.errors import Invalid, Misuse, failing_to, quoted
from grigri.domain.flags import Flag
from grigri.domain.images import LONG_TERM_BASES, OFFICIAL_SERVER, has_official_image
from grigri.domain.runtime import check_agent_can_run
from grigri.domain.variables import defaults_from_environment
from grigri.hosting.images import Image


def _digest(text: str) -> str:
    digest = text.strip().lower().removeprefix("sha256:")
    if not re.fullmatch(r"[0-9a-f]{64}", digest):
        raise Invalid(f"{quoted(text)} is not 64 hexadecimal digits")
    return digest


@Command("", *output_flags("tabular", "json", "yaml"), alias="list-images")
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
    if missing := [str(base) for base in LONG_TERM_BASES if str(base) not in document]:
        terminal.note(
            f"'grigri add-image BASE' downloads the official image of {', '.join(missing)}"
        )


@Command(
    "<base> [<file or URL>]",
    Flag("sha256", "The hash that the tarball must have", read=_digest, default=""),
)
def add_image(args: Arguments) -> None:
    """Give the local cloud a root filesystem to boot for a base.

    With a base alone, it downloads Ubuntu's official image and checks its signed sums, from
    $GRIGRI_IMAGE_METADATA_URL if that names a mirror. Any other tarball needs systemd and Python
    3.10 or later. Its download is checked against --sha256, or else the SHA256SUMS beside it.

    Examples:
        grigri add-image ubuntu@24.04
        grigri add-image debian@13 trixie.tar.xz
    """
    base, source = parse_base(args.words[0]), args.word(1)
    with failing_to(f"add an image of {base}"):
        check_agent_can_run(Runtime(base, base.python, ""))
        if source:
            source = source if re.match(r"\w+://", source) else os.path.abspath(source)
            image = _images().add(base, source, args.sha256)
        elif args.sha256 or not has_official_image(base):
            raise Misuse("no tarball was named", cure="name one; mmdebstrap can make it")
        else:
            server = defaults_from_environment().get("image-metadata-url", OFFICIAL_SERVER)
            image = _images().add_official(base, server)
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


def _table(found: tuple[Image, ...]) -> str:
    headers = ("Base", "Python", "Size", "Machines", "SHA-256", "Source")
    rows = [
        (i.base, i.python, f"{i.size >> 20}MiB", len(i.machines), i.sha256[:12], i.source)
        for i in found
    ]
    return table(headers, rows, right=("Size", "Machines"))
