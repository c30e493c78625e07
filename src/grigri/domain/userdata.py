"""A model's cloudinit-userdata, checked whole when it is set so that no launch meets a surprise."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import field
from typing import Any

from grigri.domain.errors import Invalid, quoted
from grigri.domain.frozen import frozen
from grigri.domain.userdata_files import FILE_KEYS

# Juju's, for the `ubuntu` user.
LOGIN_GROUPS = (
    "adm",
    "audio",
    "cdrom",
    "dialout",
    "dip",
    "floppy",
    "netdev",
    "plugdev",
    "sudo",
    "video",
)
INHERITABLE = ("apt-primary", "apt-security", "apt-sources", "ca-certs")

_COMMAND_KEYS = ("bootcmd", "preruncmd", "postruncmd")
_WITHOUT_CLOUD_INIT = (*_COMMAND_KEYS, *FILE_KEYS, "packages", "package_update", "package_upgrade")
_PACKAGE_MANAGERS = ("apt", "snap")
_OPERATOR = r"&&?|\|\|?|;|[0-9]?[<>]&[0-9-]|[0-9]?(?:>>?|<)(?:/[\w/.,:@%+=-]*)?"
_GLOB = r"(?=.*[*?\[])[\w*?\[\]!^/.,:@%+=-]+"
_QUOTE_IT = 'quote the line, as it contains ": "'


@frozen
class Package:
    name: str
    version: str = ""
    manager: str = ""  # "apt" or "snap", where the user has named one


@frozen
class UserData:
    """Commands are shell text, each at the index that the user gave it."""

    keys: tuple[str, ...] = ()
    bootcmd: tuple[str, ...] = ()
    preruncmd: tuple[str, ...] = ()
    postruncmd: tuple[str, ...] = ()
    packages: tuple[Package, ...] = ()
    users: tuple[str | Mapping[str, Any], ...] = ()
    others: Mapping[str, Any] = field(default_factory=dict)  # for cloud-init, as they were given


def parse_userdata(document: Any, as_written: Any) -> UserData:
    """`as_written` is the document with every scalar left as text, so 0644 does not become 420."""
    if document is None:
        return UserData()
    if not isinstance(document, dict):
        raise Invalid(
            f"the top level is {_kind(document)}, not a mapping",
            cure='start with a key, like "postruncmd:"',
        )
    if "runcmd" in document:
        raise Invalid("runcmd is not allowed", cure="use preruncmd or postruncmd")
    given = {key: value for key, value in document.items() if value is not None}
    bootcmd, preruncmd, postruncmd = (
        _commands(key, given[key], as_written[key]) if key in given else () for key in _COMMAND_KEYS
    )
    own = (*_COMMAND_KEYS, "packages", "users")
    return UserData(
        keys=tuple(given),
        bootcmd=bootcmd,
        preruncmd=preruncmd,
        postruncmd=postruncmd,
        packages=_packages("packages", as_written["packages"]) if "packages" in given else (),
        users=_users(given.get("users", [])),
        others={key: value for key, value in given.items() if key not in own},
    )


def keys_needing_cloud_init(keys: Iterable[str]) -> list[str]:
    """Those that a machine without cloud-init cannot honour."""
    return [key for key in keys if key not in _WITHOUT_CLOUD_INIT]


def inherited_properties(text: str) -> list[str]:
    """The names in a value of container-inherit-properties."""
    return [name for each in text.split(",") if (name := each.strip())]


def check_inherited_properties(text: str) -> None:
    for name in inherited_properties(text):
        if name not in INHERITABLE:
            raise Invalid(
                f"{quoted(name)} cannot be inherited",
                cure=f"choose from {', '.join(INHERITABLE)}, with commas between",
            )


def single_quoted(word: str) -> str:
    """As cloud-init quotes: always, so that no word is taken for a keyword or an assignment."""
    return "'" + word.replace("'", "'\\''") + "'"


def _commands(key: str, entries: Any, as_written: Any) -> tuple[str, ...]:
    quote = single_quoted if key == "bootcmd" else _shell_word  # bootcmd is cloud-init's own.
    return tuple(
        "" if entry is None else _command(f"{key}[{index}]", as_written[index], quote)
        for index, entry in enumerate(_listed(key, entries))
    )


def _shell_word(word: str) -> str:
    """Juju leaves operators and globs to the shell, and charms' guides rely on it."""
    return word if re.fullmatch(f"{_OPERATOR}|{_GLOB}", word) else single_quoted(word)


def _command(place: str, entry: Any, quote: Callable[[str], str]) -> str:
    if not isinstance(entry, list):
        return _text(place, entry, "a command")
    words = (_text(f"{place}[{index}]", word, "an argument") for index, word in enumerate(entry))
    return " ".join(map(quote, words))


def _packages(key: str, entries: Any, manager: str = "") -> tuple[Package, ...]:
    found: list[Package] = []
    for index, entry in enumerate(_listed(key, entries)):
        place = f"{key}[{index}]"
        if isinstance(entry, dict) and not manager and entry.keys() <= {*_PACKAGE_MANAGERS}:
            for name, packages in entry.items():
                found += _packages(f"{place}.{name}", packages, name)
        elif entry != "":
            found.append(_package(place, entry, manager))
    return tuple(found)


def _package(place: str, entry: Any, manager: str) -> Package:
    match entry if isinstance(entry, list) else [entry]:
        case [str(name)] if _is_package_name(name):
            return Package(name, manager=manager)
        case [str(name), str(version)] if _is_package_name(name) and version.isprintable():
            return Package(name, version, manager)
    raise Invalid(f"{place} is not a package", cure="give one name, or [name, version]")


def _is_package_name(name: str) -> bool:
    return name[:1].isalnum() and name.isprintable() and " " not in name


def _users(given: Any) -> tuple[str | Mapping[str, Any], ...]:
    """cloud-init also takes names with commas between, wherever it takes a name."""
    users: list[str | Mapping[str, Any]] = []
    for index, entry in enumerate(_listed("users", [given] if isinstance(given, str) else given)):
        if isinstance(entry, str):
            users += filter(None, map(str.strip, entry.split(",")))
        elif isinstance(entry, dict) and isinstance(entry.get("name", entry.get("snapuser")), str):
            users.append(entry)
        else:
            raise Invalid(f"users[{index}] has no name", cure='give it one, like "name: alice"')
    return tuple(users)


def _listed(place: str, value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise Invalid(
            f"{place} is {_kind(value)}, not a list", cure='start each entry\'s line with "- "'
        )
    return value


def _text(place: str, value: Any, role: str) -> str:
    if not isinstance(value, str):
        cure = _QUOTE_IT if isinstance(value, dict) else "quote it, or remove its brackets"
        raise Invalid(f"{place} is {_kind(value)}, not {role}", cure=cure)
    if "\0" in value:
        raise Invalid(f"{place} holds a NUL character, which no shell can take")
    return value


def _kind(value: Any) -> str:
    kinds = {dict: "a mapping", list: "a list", str: "a string", bool: "a boolean"}
    return kinds.get(type(value), "a number")
