"""Model settings: each one's type, default and check. A value is checked when it is set."""

import ipaddress
import re
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import Any

from grigri.domain.bases import base_of_series, parse_base
from grigri.domain.charm import Option, OptionType
from grigri.domain.config import coerce_option
from grigri.domain.constraints import parse_size_mib
from grigri.domain.errors import Invalid, Unsupported, failing_to, quoted
from grigri.domain.frozen import frozen
from grigri.domain.resource_tags import parse_resource_tags
from grigri.domain.ssh_keys import parse_authorized_keys
from grigri.domain.times import parse_duration
from grigri.domain.userdata import check_inherited_properties

MAX_VALUE_LENGTH = 64 * 1024
READ_ONLY = ("agent-version", "name", "type", "uuid")


@frozen
class Setting:
    default: str | int | bool
    check: Callable[[Any], object] | None = None  # not called for an empty value that is default
    effective: bool = True  # False: accepted for the sake of Juju's scripts, with a warning
    longest: int = MAX_VALUE_LENGTH


def _duration(least: str, most: str) -> Callable[[str], None]:
    def check(text: str) -> None:
        if not parse_duration(least) <= parse_duration(text) <= parse_duration(most):
            raise Invalid(f"{quoted(text)} is not between {least} and {most}")

    return check


def size_between(least: str, most: str) -> Callable[[str], None]:
    def check(text: str) -> None:
        if not parse_size_mib(least) <= parse_size_mib(text) <= parse_size_mib(most):
            raise Invalid(f"{quoted(text)} is not between {least} and {most}")

    return check


def _one_line(text: str) -> None:
    if not text.isprintable():
        raise Invalid("it holds a line break or a control character")


def _web_address(text: str) -> None:
    if not (re.fullmatch(r"(?i)https?://[^\s/]+(/\S*)?", text) and text.isprintable()):
        raise Invalid("it is not an http or https URL")


def _logging_config(text: str) -> None:
    levels = "TRACE|DEBUG|INFO|WARN|WARNING|ERROR|CRITICAL|UNSPECIFIED"
    for part in filter(None, map(str.strip, re.split("[;:]", text))):
        if not re.fullmatch(rf"(?:[^\s=]+\s*=\s*)?(?:{levels})", part, re.IGNORECASE):
            raise Invalid(f"{quoted(part)} sets no level", cure="write <root>=INFO;unit=DEBUG")


def _subnets(text: str) -> None:
    for part in text.split(",") if text else ():
        try:
            ipaddress.ip_network(part.strip(), strict=False)
        except ValueError:
            raise Invalid(f"{quoted(part)} is not a subnet", cure="write 10.0.0.0/24") from None


def _only(*values: object, since: str) -> Callable[[object], None]:
    def check(value: object) -> None:
        if value not in values:
            choices = " or ".join(str(each).lower() for each in values)
            raise Unsupported(
                f"{quoted(str(value).lower())} is not supported, as {since}", cure=f"use {choices}"
            )

    return check


# Whoever gives one of these another of Juju's values relies on it, so it is refused. An earlier
# release may have stored such a value.
NARROWED = {
    "firewall-mode": Setting(
        "instance", _only("instance", "none", since="each machine has its own firewall")
    ),
    "logforward-enabled": Setting(False, _only(False, since="logs stay in the controller")),
    "provisioner-harvest-mode": Setting(
        "destroyed",
        _only("destroyed", "all", since="the instance of a removed machine is always released"),
        effective=False,
    ),
    "secret-backend": Setting(
        "auto", _only("auto", "internal", since="secrets are kept in the controller")
    ),
}

LINE = Setting("", _one_line)
_NO_PROXY = Setting("127.0.0.1,localhost,::1", _one_line)

_WITHOUT_EFFECT: dict[str, str | int | bool] = {
    "agent-metadata-url": "",
    "agent-stream": "released",
    "backup-dir": "",
    "container-image-stream": "released",
    "container-networking-method": "",
    "development": False,
    "disable-network-management": False,
    "disable-telemetry": True,
    "fan-config": "",
    "ignore-machine-addresses": False,
    "image-stream": "released",
    "logging-output": "",
    "net-bond-reconfigure-delay": 17,
    "num-container-provision-workers": 4,
    "num-provision-workers": 16,
    "proxy-ssh": False,
    "ssl-hostname-verification": True,
    "test-mode": False,
    "transmit-vendor-metrics": False,
}

# Providers add theirs; see `clouds.settings`.
SETTINGS: dict[str, Setting] = {
    "apt-ftp-proxy": LINE,
    "apt-http-proxy": LINE,
    "apt-https-proxy": LINE,
    "apt-mirror": LINE,
    "apt-no-proxy": LINE,
    "authorized-keys": Setting("", parse_authorized_keys),
    "automatically-retry-hooks": Setting(True),
    "boot-timeout": Setting("20m", _duration("1s", "24h")),
    "charmhub-url": Setting("https://api.charmhub.io", _one_line),  # or a folder of charms
    # Its text is YAML, which `operations.models.settings` reads and checks.
    "cloudinit-userdata": Setting("", longest=4 * MAX_VALUE_LENGTH),
    "container-inherit-properties": Setting("", check_inherited_properties),
    "default-base": Setting("", parse_base),
    "default-space": LINE,
    "egress-subnets": Setting("", _subnets),
    "enable-os-refresh-update": Setting(True),
    "enable-os-upgrade": Setting(False),
    "extra-info": Setting(""),
    "ftp-proxy": LINE,
    "http-proxy": LINE,
    "https-proxy": LINE,
    "image-metadata-url": Setting("", _web_address),  # a mirror of Ubuntu's cloud images
    "juju-ftp-proxy": LINE,
    "juju-http-proxy": LINE,
    "juju-https-proxy": LINE,
    "juju-no-proxy": _NO_PROXY,
    "kvm-emulation": Setting(False),
    "lxd-snap-channel": Setting("5.21/stable", _one_line),
    "logging-config": Setting("<root>=INFO", _logging_config),
    # A simplestreams server, for containers that agents make. Empty: Ubuntu's.
    "container-image-metadata-url": LINE,
    "max-action-results-age": Setting("336h", _duration("1m", "87600h")),
    "max-action-results-size": Setting("5G", size_between("1M", "1T")),
    "max-status-history-age": Setting("336h", _duration("1m", "87600h")),
    "max-status-history-size": Setting("5G", size_between("1M", "1T")),
    "mode": Setting("requires-prompts", _one_line),
    "no-proxy": _NO_PROXY,
    "resource-tags": Setting("", parse_resource_tags),
    "snap-http-proxy": LINE,
    "snap-https-proxy": LINE,
    "snap-store-assertions": Setting(""),
    "snap-store-proxy": LINE,
    "snap-store-proxy-url": LINE,
    "ssh-allow": Setting("0.0.0.0/0,::/0", _subnets),
    "storage-default-block-source": LINE,
    "storage-default-filesystem-source": LINE,
    "substitute-host-base": Setting(False),
    "update-status-hook-interval": Setting("5m", _duration("1s", "24h")),
    **NARROWED,
    **{key: Setting(value, effective=False) for key, value in _WITHOUT_EFFECT.items()},
}
DEFAULTS = {key: setting.default for key, setting in SETTINGS.items()}

_TYPES: dict[type, OptionType] = {str: "string", int: "int", bool: "boolean"}


def setting_named(key: str, known: Mapping[str, Setting]) -> Setting:
    if key in READ_ONLY:
        raise Invalid(f"the model setting {quoted(key)} cannot be changed")
    if key not in known:
        near = get_close_matches(key[:100], known, n=1)
        cure = f'did you mean "{near[0]}"?' if near else "run 'grigri model-config' to list them"
        raise Invalid(f"unknown model setting {quoted(key)}", cure=cure)
    return known[key]


def parse_model_config(
    given: Mapping[str, Any], known: Mapping[str, Setting], warn: Callable[[str], None]
) -> dict[str, Any]:
    """Typed and checked values, from typed ones or from text."""
    parsed = {}
    for key, raw in _with_base_for_series(given).items():
        setting = setting_named(key, known)
        with failing_to(f"set {key}"):
            value = parsed[key] = parse_setting(key, setting, raw)
        if not setting.effective and value != setting.default:
            warn(f"the model setting {key} has no effect in grigri")
    return parsed


def _with_base_for_series(given: Mapping[str, Any]) -> dict[str, Any]:
    """`default-series` is Juju's older way to set `default-base`."""
    settings = dict(given)
    if series := settings.pop("default-series", None):
        with failing_to("set default-series"):
            base = str(base_of_series(str(series)))
            if (settings.get("default-base") or base) != base:
                raise Invalid("default-base is also being set", cure="give only one of them")
        settings["default-base"] = base
    elif "default-series" in given:
        settings.setdefault("default-base", "")
    return settings


def parse_setting(key: str, setting: Setting, raw: object) -> object:
    if raw is None:
        return setting.default
    value = coerce_option(key, Option(_TYPES[type(setting.default)]), raw)
    if isinstance(value, str) and len(value) > setting.longest:
        raise Invalid(f"it is longer than the limit of {setting.longest} characters")
    if setting.check and value != setting.default:
        setting.check(value)
    return value
