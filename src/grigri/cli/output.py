"""Where a command's result goes, and in what format: --format, --output and --color."""

from __future__ import annotations

import os
import sys

from grigri.cli.command import Arguments
from grigri.cli.render.text import printable
from grigri.cli.terminal import terminal
from grigri.domain.errors import Misuse, failing_to
from grigri.domain.flags import boolean
from grigri.wire import plain_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_ISO_TIME = "JUJU_STATUS_ISO_TIME"
_REVEALING = ("reveal", "show_secrets", "show_password")


def show(args: Arguments, document: object, own_format: Callable[[], str] | None = None) -> None:
    """Write the document as JSON or YAML, or else as the command's own format renders it."""
    if args.format == "json":
        text = plain_json.dumps(document) + "\n"
    elif args.format == "yaml" or own_format is None:
        from grigri.cli.render.yaml_text import to_yaml

        text = to_yaml(document)
    else:
        text = own_format()
    if getattr(args, "color", False) and args.format in ("json", "yaml"):
        from grigri.cli.render.colors import highlight_keys

        text = highlight_keys(text, args.format)
    _deliver(args, text)


def show_verbatim(args: Arguments, text: str) -> None:
    """Write someone else's text: exactly to a file or a pipe, and made safe to a terminal."""
    _deliver(args, printable(text) if sys.stdout.isatty() and not args.output else text)


def show_streams(args: Arguments, stdout: bytes, stderr: bytes) -> None:
    """Write a program's output: exactly to a file or a pipe, and made safe to a terminal."""
    if args.output:
        _save(args, stdout)
    else:
        terminal.relay(stdout, sys.stdout)
    # It ends its line, as grigri's own ERROR may follow.
    terminal.relay(stderr and stderr.removesuffix(b"\n") + b"\n", sys.stderr)


def wants_color(args: Arguments) -> bool:
    refused = getattr(args, "no_color", False)
    if args.color and refused:
        raise Misuse("cannot mix --no-color and --color")
    to_screen = terminal.is_screen and not getattr(args, "output", None)
    return bool(args.color or (to_screen and not refused and "NO_COLOR" not in os.environ))


def wants_utc(args: Arguments) -> bool:
    """For status and its history, where Juju also takes a variable."""
    if args.utc or not (text := os.environ.get(_ISO_TIME)):
        return bool(args.utc)
    with failing_to(f"read {_ISO_TIME}"):
        return boolean(text)


def _deliver(args: Arguments, text: str) -> None:
    if args.output:
        _save(args, text.encode(errors="backslashreplace"))
    else:
        terminal.write(text)


def _save(args: Arguments, content: bytes) -> None:
    from grigri.cli.output_files import writing

    has_secrets = any(getattr(args, flag, False) for flag in _REVEALING)
    with writing(args.output, has_secrets=has_secrets) as file:
        file.write(content)
