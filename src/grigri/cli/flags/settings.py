"""Settings as users give them: key=value, key=@file, and YAML files.

A value from the command line stays text. The controller, which knows each key's type, reads it.
"""

import os
import sys
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

from grigri.domain.errors import Invalid, Misuse, quoted

Settings = dict[str, Any]


def read_pairs(pairs: Iterable[str], *, from_files: bool = False) -> Settings:
    """With `from_files`, the value `@path` stands for that file's text."""
    settings: Settings = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not (key and equals):
            raise Misuse(f'expected "key=value", got {quoted(pair)}')
        if key in settings:
            raise Misuse(f"key {quoted(key)} specified more than once")
        settings[key] = _read_text(value[1:]) if from_files and value.startswith("@") else value
    return settings


def read_settings_file(
    path: str, is_text: Callable[[tuple[str, ...]], bool] | None = None
) -> Settings:
    """A YAML mapping. The path "-" is standard input."""
    from grigri.charms.documents import load_yaml

    content = load_yaml(_read(path), source=quoted(path, 300), is_text=is_text)
    content = {} if content is None else content
    if not isinstance(content, dict):
        raise Invalid(f"{quoted(path)} is not a YAML mapping", cure="write it as key: value lines")
    return content


def read_model_settings_file(path: str) -> Settings:
    """At bootstrap it may hold the controller's settings too."""
    from grigri.domain.controller_config import KEYS
    from grigri.domain.model_config import is_text_setting

    settings = read_settings_file(
        path, lambda keys: is_text_setting(keys) and set(keys).isdisjoint(KEYS)
    )
    # Lines that lost their indent would pass for settings, of which unknown ones are kept.
    for key, following in pairwise(settings):
        value = settings[key]
        is_open = (key == "resource-tags" and value is None) or (
            key == "cloudinit-userdata" and (not value or isinstance(settings[following], list))
        )
        if is_open and not _is_setting(following):
            raise Invalid(
                f'{quoted(path)}: {quoted(following)}, after "{key}", has lost its indent',
                cure="indent it, or move it if it is a setting",
            )
    return settings


def _is_setting(key: str) -> bool:
    from grigri.clouds.settings import model_settings
    from grigri.domain.controller_config import KEYS
    from grigri.domain.model_config import READ_ONLY, current_name

    return current_name(key) in {*model_settings(), *KEYS, *READ_ONLY}


def read_config_flags(
    values: list[str],
    *,
    read_file: Callable[[str], Settings] = read_model_settings_file,
    from_files: bool = False,
) -> Settings:
    """Repeated --config flags, each a file or a pair. Pairs win, then later files."""
    settings: Settings = {}
    for path in (value for value in values if "=" not in value):
        settings |= read_file(path)
    for pair in (value for value in values if "=" in value):
        settings |= read_pairs([pair], from_files=from_files)
    return settings


def read_application_file(path: str, application: str) -> Settings:
    """Settings under the application's name, or as `config APP` prints them."""
    from grigri.charms.fields import Fields
    from grigri.domain.config import printed_settings

    content = read_settings_file(path)
    applications = [name for name, value in content.items() if isinstance(value, dict)]
    Fields(content, quoted(path, 300)).check_indent([application], applications)
    if (printed := printed_settings(content)) is not None:
        return printed
    settings = content.get(application, "")
    if not isinstance(settings, dict | None):
        raise Invalid(
            f"no settings found for {quoted(application)} in {quoted(path)}",
            cure=f'indent them under a line "{application}:"',
        )
    return settings or {}


def _read_text(path: str) -> str:
    from grigri.charms.documents import exact_text

    return exact_text(_read(path), source="standard input" if path == "-" else quoted(path, 300))


def _read(path: str) -> bytes:
    from pathlib import Path

    from grigri.charms.documents import MAX_DOCUMENT_BYTES, read_bytes

    if path == "-":
        return sys.stdin.buffer.read(MAX_DOCUMENT_BYTES + 1)
    return read_bytes(Path(os.path.expanduser(path)))
