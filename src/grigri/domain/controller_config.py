"""Controller settings. Each of Juju's keys takes effect, is read-only, warns, or is refused."""

from collections.abc import Callable, Mapping
from difflib import get_close_matches
from ipaddress import IPv4Address
from typing import Any

from grigri.domain.bags import MAX_BAG_BYTES
from grigri.domain.constraints import parse_size_mib
from grigri.domain.errors import Invalid, Unsupported, failing_to, quoted
from grigri.domain.limits import AgentLimits
from grigri.domain.model_config import Setting, parse_setting, size_between
from grigri.domain.times import parse_duration

EVERY_ADDRESS = "0.0.0.0"


def _between(least: int, most: int) -> Callable[[int], None]:
    def check(number: int) -> None:
        if not least <= number <= most:
            raise Invalid(f"{number} is not between {least} and {most}")

    return check


def _check_address(text: str) -> None:
    try:
        address = IPv4Address(text)
    except ValueError:
        address = None
    if address is None or address.is_multicast or address.is_reserved:
        raise Invalid(
            f"{quoted(text)} is not an IPv4 address of a host",
            cure=f"give one, or {EVERY_ADDRESS} for all",
        )


# These are not in the store, and no request changes them: the controller reads them as it starts.
LISTENING = {
    "api-address": Setting("", _check_address),
    "api-port": Setting(0, _between(1, 65535)),
}
READ_ONLY = (*LISTENING, "ca-cert", "controller-name", "controller-uuid")

SETTINGS = {
    "agent-log-rate": Setting(1000, _between(1, 1_000_000)),
    "agent-logfile-max-backups": Setting(AgentLimits.log_file_backups, _between(0, 100)),
    "agent-logfile-max-size": Setting("10M", size_between("1M", "10G")),
    "audit-log-max-age": Setting("0", parse_duration),
    "auditing-enabled": Setting(True),
    "max-charm-size": Setting("512M", size_between("1M", "512M")),
    "max-charm-state-size": Setting(AgentLimits.charm_state_bytes, _between(0, MAX_BAG_BYTES)),
    "max-relation-data-size": Setting(MAX_BAG_BYTES, _between(1024, MAX_BAG_BYTES)),
    "max-resource-size": Setting("1G", size_between("1M", "1G")),
    "model-logs-size": Setting("20M", size_between("1M", "1T")),
}
DEFAULTS = {key: setting.default for key, setting in SETTINGS.items()}

# These tune parts that grigri does not have, so no promise is broken by dropping them.
_WITHOUT_EFFECT = """
    agent-ratelimit-max agent-ratelimit-rate api-port-open-delay application-resource-download-limit
    audit-log-exclude-methods audit-log-max-backups controller-resource-download-limit features
    http-server-read-timeout http-server-write-timeout idle-connection-timeout
    juju-db-snap-channel jujud-controller-snap-source max-agent-state-size max-debug-log-duration
    max-prune-txn-batch-size max-prune-txn-passes max-txn-log-size metering-url
    migration-agent-wait-time model-logfile-max-backups model-logfile-max-size mongo-memory-profile
    prune-txn-query-count prune-txn-sleep-time query-tracing-enabled query-tracing-threshold
    set-numa-control-policy ssh-max-concurrent-connections ssh-server-port state-port
""".split()  # noqa: SIM905

# Whoever sets one of these relies on it, for access or for reaching the controller.
_REFUSED = """
    allow-model-access audit-log-capture-args audit-log-max-size autocert-dns-name
    autocert-url caas-image-repo caas-operator-image-path controller-api-port identity-public-key
    identity-url juju-ha-space juju-mgmt-space login-token-refresh-url public-dns-address
""".split()  # noqa: SIM905

KEYS = frozenset((*SETTINGS, *READ_ONLY, *_WITHOUT_EFFECT, *_REFUSED))


def parse_controller_config(
    given: Mapping[str, Any], warn: Callable[[str], None]
) -> dict[str, Any]:
    """The typed and checked values to store. None stands for a key's default."""
    parsed = {}
    for key, raw in given.items():
        if key in _WITHOUT_EFFECT or (key in _REFUSED and _is_unused(key, raw)):
            warn(f"the controller setting {key} has no effect in grigri, and is not kept")
            continue
        setting = _setting_named(key)
        with failing_to(f"set {key}"):
            parsed[key] = parse_setting(key, setting, raw)
    return parsed


def parse_listening(given: Mapping[str, Any]) -> tuple[str | None, int | None]:
    """The address and the port: None if it is not given, and "" or 0 if it is given as None."""
    parsed: dict[str, Any] = {}
    for key in LISTENING.keys() & given.keys():
        with failing_to(f"set {key}"):
            parsed[key] = parse_setting(key, LISTENING[key], given[key])
    return parsed.get("api-address"), parsed.get("api-port")


def size_in_bytes(config: Mapping[str, Any], key: str) -> int:
    return parse_size_mib(config[key]) << 20


def agent_limits(config: Mapping[str, Any]) -> AgentLimits:
    return AgentLimits(
        charm_state_bytes=config["max-charm-state-size"] or MAX_BAG_BYTES,
        relation_data_bytes=config["max-relation-data-size"],
        log_file_bytes=size_in_bytes(config, "agent-logfile-max-size"),
        log_file_backups=config["agent-logfile-max-backups"],
    )


def _is_unused(key: str, raw: object) -> bool:
    """Juju's `controller-config` lists such a setting too, at its default."""
    return raw in (None, "", False, "false", "0") or (key, raw) == ("audit-log-max-size", "300M")


def _setting_named(key: str) -> Setting:
    if key in SETTINGS:
        return SETTINGS[key]
    if key in LISTENING:
        raise Invalid(
            f"the controller setting {key} cannot be changed except by admin on its own host",
            cure="set it at bootstrap, or leave it out with --ignore-read-only-fields",
        )
    if key in READ_ONLY:
        raise Invalid(
            f"the controller setting {key} cannot be changed",
            cure="leave it out; 'controller-config --ignore-read-only-fields' does that",
        )
    if key in _REFUSED:
        raise Unsupported(f"the controller setting {key} is not supported", cure="leave it out")
    near = get_close_matches(str(key)[:100], [*SETTINGS, *LISTENING], n=1)
    cure = f'did you mean "{near[0]}"?' if near else "run 'grigri controller-config' to list them"
    raise Invalid(f"unknown controller setting {quoted(key)}", cure=cure)
