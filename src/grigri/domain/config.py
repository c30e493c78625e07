"""An application's settings, checked against the options that its charm declares."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

from grigri.domain.charm import ConfigValue, Option, OptionType
from grigri.domain.errors import Invalid, quoted

# Juju's YAML has these too. They are read as text, and count only where a boolean is expected.
SHORT_BOOLEANS = {"y": True, "Y": True, "n": False, "N": False}
_BOOLEANS = {
    **SHORT_BOOLEANS,
    **dict.fromkeys(("1", "t", "T", "true", "True", "TRUE"), True),
    **dict.fromkeys(("0", "f", "F", "false", "False", "FALSE"), False),
}
_INTEGER = r"[-+]?[0-9]{1,40}"
_FLOAT = r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?"
_SECRET = r"secret:(?://[0-9a-f-]{36}/)?[0-9a-z]{20}"


def coerce_option(name: str, option: Option, value: object) -> ConfigValue:
    """Turn the text of `key=value`, or a value from YAML or JSON, into the option's type."""
    convert, cure = _CONVERSIONS[option.type]
    converted = convert(value)
    if converted is None:
        # What is given for a secret by mistake is likely to be the secret itself.
        got = "something else" if option.type == "secret" else _shown(value)
        raise Invalid(f"option {quoted(name)} expected {option.type}, got {got}", cure=cure)
    return converted


def parse_settings(
    options: Mapping[str, Option], given: Mapping[str, object]
) -> dict[str, ConfigValue | None]:
    """Check every given setting. None stays None, and means "reset to the default"."""
    settings: dict[str, ConfigValue | None] = {}
    for name, value in given.items():
        if name not in options:
            raise Invalid(f"unknown option {quoted(name)}", cure=_suggestion(name, options))
        settings[name] = None if value is None else coerce_option(name, options[name], value)
    return settings


def effective_config(
    options: Mapping[str, Option], settings: Mapping[str, ConfigValue | None]
) -> dict[str, ConfigValue]:
    """What a hook sees: settings over defaults, without the options that have neither."""
    config = {}
    for name, option in options.items():
        setting = settings.get(name)
        value = option.default if setting is None else setting
        if value is not None:
            config[name] = value
    return config


def _to_string(value: object) -> str | None:
    # A lone surrogate is how Python passes on an argument that was not UTF-8.
    return value if isinstance(value, str) and not re.search("[\ud800-\udfff]", value) else None


def _to_int(value: object) -> int | None:
    if isinstance(value, str) and re.fullmatch(_INTEGER, value):
        value = int(value)
    return value if type(value) is int and -(2**63) <= value < 2**63 else None


def _to_float(value: object) -> float | None:
    if type(value) is int:
        return float(value) if value.bit_length() < 1024 else None
    if isinstance(value, str) and re.fullmatch(_FLOAT, value):
        value = float(value)
    return value if isinstance(value, float) and math.isfinite(value) else None


def _to_boolean(value: object) -> bool | None:
    if isinstance(value, str):
        return _BOOLEANS.get(value)
    return value if isinstance(value, bool) else None


def _to_secret(value: object) -> str | None:
    return value if isinstance(value, str) and re.fullmatch(f"(?:{_SECRET})?", value) else None


_CONVERSIONS: dict[OptionType, tuple[Callable[[object], ConfigValue | None], str]] = {
    "string": (_to_string, "give UTF-8 text, quoted if it is in a YAML file"),
    "int": (_to_int, "give a whole number that fits in 64 bits"),
    "float": (_to_float, "give a finite number, like 0.5"),
    "boolean": (_to_boolean, "give true or false"),
    "secret": (_to_secret, "give a secret's URI, which starts with secret:"),
}


def _shown(value: object) -> str:
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    return quoted(value) if isinstance(value, str) else quoted(value)[1:-1].lower()


def _suggestion(name: str, options: Mapping[str, Option]) -> str:
    import difflib  # only a mistake pays for it

    if not options:
        return "the charm has no options"
    if nearest := difflib.get_close_matches(name[:100].lower(), options, n=1):
        return f"did you mean {quoted(nearest[0])}?"
    names = [quoted(known) for known in sorted(options)]
    return "the charm has " + ", ".join(names[:8]) + (" and more" if len(names) > 8 else "")


def printed_settings(document: Mapping[str, Any]) -> dict[str, Any] | None:
    """The values in a document that `config APP` printed. None if it is not one."""
    if not isinstance(document.get("settings"), dict) or "application" not in document:
        return None
    return {
        key: setting["value"]
        for key, setting in document["settings"].items()
        if isinstance(setting, dict) and "value" in setting
    }
