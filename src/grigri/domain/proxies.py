"""What a model's proxy settings mean for a machine's files and programs."""

import shlex
from collections.abc import Mapping
from typing import Any

PROXY_SCRIPT = "etc/juju-proxy.conf"

_SNAP_KEYS = ("http-proxy", "https-proxy", "store-proxy", "store-assertions", "store-proxy-url")
_SNAP_OPTIONS = {
    "http-proxy": "proxy.http",
    "https-proxy": "proxy.https",
    "store-proxy": "proxy.store",
    "store-proxy-url": "proxy.store",
}
_SCHEMES = ("http", "https", "ftp")
_SOURCING = '[ -f "/etc/juju-proxy.conf" ] && . "/etc/juju-proxy.conf"'


def proxy_files(config: Mapping[str, Any]) -> dict[str, str]:
    """By path from the root. A file that should not exist is empty."""
    proxied = has_proxy(config, "")
    pairs = [
        (name, value)
        for kind in (*_SCHEMES, "no")
        if proxied and (value := config.get(f"{kind}-proxy"))
        for name in (f"{kind}_proxy", f"{kind.upper()}_PROXY")
    ]
    systemd = " ".join(_systemd_word(f"{name}={value}") for name, value in pairs)
    lines = {
        PROXY_SCRIPT: [f"export {name}={shlex.quote(value)}" for name, value in pairs],
        "etc/juju-proxy-systemd.conf": ["[Manager]", f"DefaultEnvironment={systemd}"] * proxied,
        "etc/profile.d/juju-proxy.sh": [_SOURCING] * proxied,
        "etc/apt/apt.conf.d/95-juju-proxy-settings": _apt_lines(config),
    }
    return {path: "".join(f"{line}\n" for line in each) for path, each in lines.items()}


def lxd_proxies(config: Mapping[str, Any]) -> dict[str, str]:
    """The server settings of a hosted LXD; none if there is no proxy."""
    keys = {f"core.proxy_{s}": _first(config, s, "juju-", "") for s in ("http", "https")}
    exempt = _first(config, "no", "juju-" if has_proxy(config, "juju-") else "")
    return keys | {"core.proxy_ignore_hosts": exempt} if any(keys.values()) else {}


def snap_settings(config: Mapping[str, Any]) -> dict[str, str]:
    return {key: value for key in _SNAP_KEYS if (value := config.get(f"snap-{key}"))}


def snap_options(settings: dict[str, str]) -> dict[str, str]:
    """snapd's system options. A store's URL has yet to be exchanged for its id."""
    return {option: settings[key] for key, option in _SNAP_OPTIONS.items() if key in settings}


def _apt_lines(config: Mapping[str, Any]) -> list[str]:
    exempt = _first(config, "no", "apt-", "" if has_proxy(config, "") else "juju-")
    lines = []
    for scheme in _SCHEMES:
        if proxy := _first(config, scheme, "apt-", "juju-", ""):
            url = proxy if "://" in proxy else f"{scheme}://{proxy}"
            lines.append(f"Acquire::{scheme}::Proxy {_apt_word(url)};")
            hosts = exempt.replace(",", " ").split()
            lines += [f'Acquire::{scheme}::Proxy::{_apt_word(host)} "DIRECT";' for host in hosts]
    return lines


def has_proxy(config: Mapping[str, Any], prefix: str) -> bool:
    return any(config.get(f"{prefix}{scheme}-proxy") for scheme in _SCHEMES)


def _first(config: Mapping[str, Any], kind: str, *prefixes: str) -> str:
    return next(filter(None, (config.get(f"{prefix}{kind}-proxy") for prefix in prefixes)), "")


def _apt_word(text: str) -> str:
    return '"' + text.replace('"', "%22") + '"'


def _systemd_word(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
