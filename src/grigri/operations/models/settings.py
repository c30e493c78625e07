"""Validation of model settings, wherever they are given, cloudinit-userdata among them."""

from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Any

from grigri.charms.documents import load_yaml
from grigri.clouds.settings import model_settings
from grigri.domain.errors import Invalid, failing_to, quoted
from grigri.domain.model_config import parse_model_config, setting_named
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


def check_resets(keys: Collection[str], being_set: Collection[str]) -> None:
    for key in keys:
        with failing_to(f"reset {quoted(key)}"):
            setting_named(key, model_settings())
            if key in being_set:
                raise Invalid("it is also being set")


@lru_cache(maxsize=32)
def read_userdata(text: str) -> UserData:
    """The result is shared between callers, who must not change it."""
    data = text.encode(errors="surrogatepass")
    if len(data) > MAX_USERDATA_BYTES:
        raise Invalid(f"{_SOURCE} is larger than the limit of {MAX_USERDATA_BYTES // 2**10} KiB")
    document = load_yaml(data, source=_SOURCE)
    return parse_userdata(document, load_yaml(data, source=_SOURCE, as_written=True))
