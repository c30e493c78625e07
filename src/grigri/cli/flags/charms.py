"""The flags that `deploy` and `refresh` share."""

from collections.abc import Iterable
from typing import Any

from grigri.cli.command import Arguments, count
from grigri.cli.flags.settings import read_application_file, read_config_flags, read_pairs
from grigri.domain.errors import Misuse, quoted
from grigri.domain.flags import Flag


def _revision(text: str) -> int | None:
    return None if text == "-1" else count(text)  # Juju's default


CHANNEL = Flag("channel", "The store's channel, like stable or 14/edge")
REVISION = Flag("revision", "The charm's revision", read=_revision)
CONFIG = Flag("config", "A YAML file, a key=value or a key=@file", repeats=True)
RESOURCE = Flag("resource", "A resource's name=path or name=revision", repeats=True)
STORAGE = Flag("storage", "A storage directive, like data=rootfs,10G", repeats=True)
BIND = Flag("bind", "Spaces, like 'default-space endpoint=space'", repeats=True)


def text_pairs(values: Iterable[str]) -> dict[str, str]:
    return {key: str(value) for key, value in read_pairs(values).items()}


def bindings(args: Arguments) -> dict[str, str]:
    """Spaces by endpoint. The default space is under ""."""
    spaces: dict[str, str] = {}
    for word in " ".join(args.bind).split():
        endpoint, _, space = word.rpartition("=")
        if not space or "=" in endpoint or spaces.setdefault(endpoint, space) != space:
            raise Misuse(
                f"cannot bind {quoted(word)}",
                cure="give at most one default space, and one endpoint=space for each endpoint",
            )
    return spaces


def settings(args: Arguments, application: str) -> dict[str, Any]:
    return read_config_flags(
        args.config,
        read_file=lambda path: read_application_file(path, application),
        from_files=True,
    )


def refuse_flags(args: Arguments, names: str, subject: str) -> None:
    values = {name: getattr(args, name.replace("-", "_")) for name in names.split()}
    values = {name: value for name, value in values.items() if value is not False}
    if given := [f"--{name}" for name, value in values.items() if value not in (None, [])]:
        raise Misuse(f"options provided but not supported for {subject}: {', '.join(given)}")
