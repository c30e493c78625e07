"""Model settings: each one's type, default and check. A value is checked when it is set."""

import ipaddress
import json
import math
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
from grigri.domain.proxies import has_proxy
from grigri.domain.resource_tags import parse_resource_tags, tags_as_text
from grigri.domain.ssh_keys import MAX_KEYS, MAX_LINE, check_authorized_keys
from grigri.domain.times import parse_duration
from grigri.domain.userdata import check_inherited_properties

MAX_VALUE_LENGTH = 64 * 1024
MAX_UNKNOWN_KEYS = 100
READ_ONLY = ("agent-version", "name", "type", "uuid")


@frozen
class Setting:
    default: str | int | bool
    check: Callable[[Any], object] | None = None  # not called for an empty value that is default
    effective: bool = True  # False: accepted for the sake of Juju's scripts, with a warning
    longest: int = MAX_VALUE_LENGTH
    as_text: Callable[[Any], str] | None = None  # if it may be given as a mapping or a list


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


def check_egress_subnets(text: str) -> None:
    _subnets(text)
    if "0.0.0.0/0" in map(str.strip, text.split(",")):
        raise Invalid("0.0.0.0/0 would admit everybody", cure="name the subnets that units use")


def _modes(text: str) -> None:
    for mode in filter(None, map(str.strip, text.split(","))):
        if mode not in ("requires-prompts", "strict"):
            raise Invalid(f"{quoted(mode)} is not a mode", cure="use requires-prompts or strict")


def _only(*values: object, since: str) -> Callable[[object], None]:
    def check(value: object) -> None:
        if value not in values:
            choices = " or ".join(str(each).lower() for each in values)
            raise Unsupported(
                f"{quoted(str(value).lower())} is not supported, as {since}", cure=f"use {choices}"
            )

    return check


def _secret_backend(name: str) -> None:
    _only("auto", "internal", since="secrets are kept in the controller")(name or "auto")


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
    "secret-backend": Setting("auto", _secret_backend),
}

LINE = Setting("", _one_line)
_NO_PROXY = Setting("127.0.0.1,localhost,::1", _one_line)

_WITHOUT_EFFECT: dict[str, str | int | bool] = {
    "agent-metadata-url": "",
    "agent-stream": "released",
    "backup-dir": "",
    "container-image-metadata-defaults-disabled": False,
    "container-image-stream": "released",
    "container-networking-method": "",
    "development": False,
    "disable-network-management": False,
    "disable-telemetry": True,
    "fan-config": "",
    "ignore-machine-addresses": False,
    "image-metadata-defaults-disabled": False,
    "image-stream": "released",
    "logging-output": "",
    "net-bond-reconfigure-delay": 17,
    "num-container-provision-workers": 4,
    "num-provision-workers": 16,
    "proxy-ssh": False,
    "saas-ingress-allow": "0.0.0.0/0,::/0",
    "ssl-hostname-verification": True,
    "test-mode": False,
    "transmit-vendor-metrics": False,
}

# Juju's too, and without effect, but listed only where they are set.
_WITHOUT_DEFAULT = (
    *("base-image-path", "cloudimg-base-url", "vpc-id-force"),
    *("syslog-ca-cert", "syslog-client-cert", "syslog-client-key", "syslog-host"),
)

# Providers add theirs; see `clouds.settings`.
SETTINGS: dict[str, Setting] = {
    "apt-ftp-proxy": LINE,
    "apt-http-proxy": LINE,
    "apt-https-proxy": LINE,
    "apt-mirror": LINE,
    "apt-no-proxy": LINE,
    "authorized-keys": Setting("", check_authorized_keys, longest=MAX_KEYS * (MAX_LINE + 2)),
    "automatically-retry-hooks": Setting(True),
    "boot-timeout": Setting("20m", _duration("1s", "24h")),
    "charmhub-url": Setting("https://api.charmhub.io", _one_line),  # or a folder of charms
    # Its text is YAML, which `operations.models.settings` reads and checks.
    "cloudinit-userdata": Setting("", longest=4 * MAX_VALUE_LENGTH),
    "container-inherit-properties": Setting("", check_inherited_properties),
    "default-base": Setting("", parse_base),
    "default-space": LINE,
    "egress-subnets": Setting("", check_egress_subnets),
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
    # Zero is no limit.
    "max-action-results-age": Setting("336h", parse_duration),
    "max-action-results-size": Setting("5G", parse_size_mib),
    "max-status-history-age": Setting("336h", parse_duration),
    "max-status-history-size": Setting("5G", parse_size_mib),
    "mode": Setting("requires-prompts", _modes),
    "no-proxy": _NO_PROXY,
    "preload-hooks": Setting(False),
    "resource-tags": Setting("", parse_resource_tags, as_text=tags_as_text),
    "snap-http-proxy": LINE,
    "snap-https-proxy": LINE,
    "snap-store-assertions": Setting(""),
    "snap-store-proxy": LINE,
    "snap-store-proxy-url": LINE,
    "ssh-allow": Setting("0.0.0.0/0,::/0", _subnets),
    "storage-default-block-source": LINE,
    "storage-default-filesystem-source": LINE,
    "substitute-host-base": Setting(False),
    "update-status-hook-interval": Setting("5m", _duration("1s", "876000h")),
    **NARROWED,
    **{key: Setting(value, effective=False) for key, value in _WITHOUT_EFFECT.items()},
}
DEFAULTS = {key: setting.default for key, setting in SETTINGS.items()}

_TYPES: dict[type, OptionType] = {str: "string", int: "int", bool: "boolean"}


def is_text_setting(keys: tuple[str, ...]) -> bool:
    """Whether a file's value under these keys is text, as that of an unknown setting may be."""
    return all(isinstance(DEFAULTS.get(key, ""), str) for key in keys)


def current_name(key: str) -> str:
    return "default-base" if key == "default-series" else key


def check_changeable(key: str) -> None:
    if key in READ_ONLY:
        raise Invalid(f"the model setting {quoted(key)} cannot be changed")


def unknown_setting(key: str, known: Mapping[str, Setting]) -> str:
    near = get_close_matches(key[:100], known, n=1)
    hint = f'did you mean "{near[0]}"?' if near else "it has no effect"
    return f"unknown model setting {quoted(key)}; {hint}"


def parse_model_config(
    given: Mapping[str, Any], known: Mapping[str, Setting], warn: Callable[[str], None]
) -> dict[str, Any]:
    """Typed and checked values, from typed ones or from text. As in Juju, unknown keys are kept."""
    check_unknown_keys(given := _with_base_for_series(given), known)
    parsed = {}
    for key, raw in given.items():
        check_changeable(key)
        setting = known.get(key)
        with failing_to(f"set {key}"):
            value = parsed[key] = parse_setting(key, setting, raw) if setting else _plain(raw)
        if key in _WITHOUT_DEFAULT or (
            setting and not setting.effective and value != setting.default
        ):
            warn(f"the model setting {key} has no effect in grigri")
        elif not setting:
            warn(unknown_setting(key, known))
    return parsed


def check_unknown_keys(config: Mapping[str, Any], known: Mapping[str, Setting]) -> None:
    unknown = config.keys() - known.keys()
    if len(unknown) > MAX_UNKNOWN_KEYS:
        raise Invalid(f"there are more than the limit of {MAX_UNKNOWN_KEYS} unknown model settings")
    for key in sorted(unknown):
        if not re.fullmatch(r"\w[\w.-]{0,127}", key, re.ASCII):
            cure = "use up to 128 letters, digits and any of . _ -"
            raise Invalid(f"{quoted(key)} is not the name of a setting", cure=cure)


def check_proxies(config: Mapping[str, Any]) -> None:
    """Charms would be told of one proxy, and the machine's other programs of another."""
    if has_proxy(config, "") and has_proxy(config, "juju-"):
        raise Invalid(
            "cannot specify both legacy proxy values and juju proxy values",
            cure="use either http-proxy, https-proxy and ftp-proxy, or their juju- forms",
        )


def _plain(value: object) -> object:
    """The value of an unknown key. A mapping is more likely a wrong indent than a value."""
    is_words = isinstance(value, list) and all(isinstance(each, str) for each in value)
    if not (is_words or isinstance(value, str | int | float | None)):
        raise Invalid("it is no model setting, and its value is nested", cure="check the indent")
    if isinstance(value, float) and not math.isfinite(value):
        raise Invalid(f"{value} is not a number")
    if len(str(value)) > MAX_VALUE_LENGTH:
        raise Invalid(f"it is longer than the limit of {MAX_VALUE_LENGTH} characters")
    return "" if value is None else value


def _with_base_for_series(given: Mapping[str, Any]) -> dict[str, Any]:
    """`default-series` is Juju's older way to set `default-base`."""
    settings = dict(given)
    if series := settings.pop("default-series", None):
        with failing_to("set default-series"):
            base = base_of_series(str(series))
            if (named := settings.get("default-base")) and parse_base(str(named)) != base:
                raise Invalid("default-base is also being set", cure="give only one of them")
        settings["default-base"] = str(base)
    elif "default-series" in given:
        settings.setdefault("default-base", "")
    return settings


def parse_setting(key: str, setting: Setting, raw: object) -> object:
    if raw is None:
        return setting.default
    if setting.as_text and isinstance(raw, dict | list):
        raw = setting.as_text(raw)
    elif isinstance(setting.default, str) and isinstance(raw, int | float):
        raw = json.dumps(raw)  # A file's reader has left as text whatever this would respell.
    value = coerce_option(key, Option(_TYPES[type(setting.default)]), raw)
    if isinstance(value, str) and len(value) > setting.longest:
        raise Invalid(f"it is longer than the limit of {setting.longest} characters")
    if setting.check and value != setting.default:
        setting.check(value)
    return value
