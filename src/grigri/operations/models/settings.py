"""Validation of model settings, wherever they are given, cloudinit-userdata among them."""

from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Any

from grigri.charms.documents import ParsedYaml
from grigri.clouds.settings import model_settings
from grigri.domain.errors import Invalid, failing_to, quoted
from grigri.domain.model_config import (
    check_changeable,
    check_proxies,
    check_unknown_keys,
    current_name,
    parse_model_config,
    unknown_setting,
)
from grigri.domain.userdata import UserData, parse_userdata
from grigri.domain.userdata_files import parse_certificates, parse_files

MAX_USERDATA_BYTES = 256 * 2**10

_SOURCE = "the value"


def checked_settings(given: Mapping[str, Any], warn: Callable[[str], None]) -> dict[str, Any]:
    settings = parse_model_config(given, model_settings(), warn)
    with failing_to("set cloudinit-userdata"):
        others = read_userdata(settings.get("cloudinit-userdata", "")).others
        parse_files(others)
        parse_certificates(others)
    return settings


def changed_settings(
    old: Mapping[str, Any],
    given: Mapping[str, Any],
    reset: Collection[str],
    warn: Callable[[str], None],
) -> dict[str, Any]:
    """`old` with the given values, once they are checked, and without the keys to reset."""
    reset = [current_name(key) for key in reset]
    for key in reset:
        with failing_to(f"reset {quoted(key)}"):
            check_changeable(key)
            if key in map(current_name, given):
                raise Invalid("it is also being set")
        if key not in old and key not in model_settings():
            warn(unknown_setting(key, model_settings()))
    new = {key: old[key] for key in old if key not in reset} | checked_settings(given, warn)
    check_unknown_keys(new, model_settings())
    return new


def check_new_proxies(old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    """A mix that an earlier release stored stays, until a proxy is next set."""
    if any(key.endswith("-proxy") and new[key] not in ("", old.get(key)) for key in new):
        check_proxies(new)


@lru_cache(maxsize=32)
def read_userdata(text: str) -> UserData:
    """The result is shared between callers, who must not change it."""
    data = text.encode(errors="surrogatepass")
    if len(data) > MAX_USERDATA_BYTES:
        raise Invalid(f"{_SOURCE} is larger than the limit of {MAX_USERDATA_BYTES // 2**10} KiB")
    parsed = ParsedYaml(data, source=_SOURCE)
    return parse_userdata(parsed.document(), parsed.document(as_written=True))
