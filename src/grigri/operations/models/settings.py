"""The one check of model settings, wherever they are given."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from grigri.clouds.settings import model_settings
from grigri.domain.errors import Invalid, failing_to, quoted
from grigri.domain.model_config import parse_model_config, setting_named
from grigri.domain.userdata_files import parse_certificates, parse_files
from grigri.operations.models.userdata import read_userdata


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
