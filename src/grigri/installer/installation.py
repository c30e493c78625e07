"""Installing a controller as a systemd service on another host, however that is reached.

Making `HOME` claims the host. Nothing is removed from a host that another controller has claimed.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from shlex import quote
from typing import Any, Protocol

from grigri.charms.build.python.venv import Interpreter
from grigri.client.hosted import not_cleared, ready_value
from grigri.domain.bases import juju_arch
from grigri.domain.errors import Conflict, GrigriError, Unsupported, quoted
from grigri.hosting.openssh import read_facts
from grigri.hosting.subcommands import (
    LOG_FILE,
    OLDEST_PYTHON,
    BootstrapParams,
    Registration,
    runs_controller,
)
from grigri.installer.controller_software import pack_software
from grigri.wire.codec import decode, encode
from grigri.wire.nodes import JoinParams

HOME = "/opt/grigri-controller"
REMOVER = f"{HOME}/remove"
STATE = "/var/lib/grigri-controller"
LOG = f"{STATE}/{LOG_FILE}"
SETTINGS = f"{STATE}/settings.json"
_JOINER = f"{HOME}/joiner"  # whose claim it is, from before there are settings
UNIT = "grigri-controller.service"
_CHUNK = 256 * 1024

_INSPECT = f"""
echo "arch=$(uname -m)"
echo "python=$(python3 -c 'import sys; print(*sys.version_info[:2], sep=".")' 2>/dev/null)"
[ ! -d /run/systemd/system ] || echo systemd=yes
[ ! -e {HOME} ] && [ ! -e {STATE} ] || echo taken=yes
"""

_READ_SHARED = f"""
set -e
settings=$(cat {SETTINGS})
key=$(od -An -v -tx1 {STATE}/secrets.key)
printf 'settings=%s\\nkey=%s\\n' "$settings" "$(printf %s "$key" | tr -d ' \\n')"
"""

_RUNNER_TEXT = f"""#!/bin/sh
cd /
PYTHONPATH={HOME}/lib exec python3 -s -m grigri.controller "$1" {STATE}
"""

_UNIT_TEXT = f"""[Unit]
Description=grigri controller
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
ExecStart=/bin/sh {HOME}/run serve
Restart=always
RestartSec=2
KillMode=process
LimitNOFILE=65536:524288

[Install]
WantedBy=multi-user.target
"""

_REMOVER_TEXT = f"""#!/bin/sh
# Stops grigri's controller, releases its machines, and removes it from this host.
set -e
systemctl disable --now {UNIT} 2>/dev/null || true
[ "$1" = --cleared ] || sh {HOME}/run purge
rm -f /etc/systemd/system/{UNIT}
systemctl daemon-reload
rm -rf --one-file-system {STATE} {HOME}
"""

_CLAIM = f"""
set -e
umask 022
mkdir -p "$(dirname {HOME})"
mkdir {HOME}
mkdir {HOME}/lib
printf %s {quote(_RUNNER_TEXT)} > {HOME}/run
printf %s {quote(_REMOVER_TEXT)} > {REMOVER}
chmod 755 {REMOVER}
mkdir -m 700 {STATE}
"""

_START = f"""
set -e
umask 022
printf %s {quote(_UNIT_TEXT)} > /etc/systemd/system/{UNIT}
systemctl daemon-reload
systemctl enable --quiet --now {UNIT}
"""


class RootShell(Protocol):
    """A way to be root on a host."""

    def run(self, script: str) -> str:
        """Run POSIX sh, which may hold secrets, and return its output."""

    def feed(self, command: Sequence[str], chunks: Iterable[bytes]) -> None:
        """Run a command with these bytes as its input."""


def install(
    host: RootShell,
    params: BootstrapParams,
    progress: Callable[[str], None],
    accept: Callable[[Registration], None],
) -> None:
    """Leave a controller serving, and `accept` it. If any of that fails, nothing is left."""
    software = software_for(host, params.cloud.type, progress)
    claim(host)
    try:
        upload(host, software, progress)
        accept(bootstrap(host, params, progress))
    except BaseException as failure:
        progress("Cleaning the host")
        try:
            host.run(f"{REMOVER} --cleared")
        except GrigriError:
            if isinstance(failure, GrigriError):
                failure.cure = f"run 'sudo {REMOVER} --cleared' on the host before you try again"
        raise


def software_for(
    host: RootShell, cloud_type: str, progress: Callable[[str], None], *, replacing: bool = False
) -> bytes:
    """What `upload` takes. A host that cannot run a new controller is refused."""
    progress("Checking the host")
    return pack_software(_inspect(host, replacing), cloud_type, progress)


def claim(host: RootShell) -> None:
    host.run(_CLAIM)


def upload(
    host: RootShell, software: bytes, progress: Callable[[str], None], folder: str = f"{HOME}/lib"
) -> None:
    """Put the software on a host that has been claimed. Nothing is started."""
    unpack = ("tar", "-xzm", "--no-same-owner", "-C", folder)
    host.feed(unpack, _chunks(software, progress))


def bootstrap(
    host: RootShell, params: BootstrapParams, progress: Callable[[str], None]
) -> Registration:
    """Make a new controller with the software that the host has, and start its service."""
    progress("Starting the controller")
    made = decode(Registration, run_subcommand(host, "found", encode(params).decode()))
    host.run(_START)
    return made


def read_joining(host: RootShell) -> JoinParams:
    """What the node on this host shares with the others."""
    facts = read_facts(host.run(_READ_SHARED))
    settings = json.loads(facts["settings"][-1])
    database, key = settings.get("database", ""), facts["key"][-1]
    return JoinParams(settings["uuid"], database, key, port=settings["port"])


def join(
    host: RootShell, params: JoinParams, cloud_type: str, progress: Callable[[str], None]
) -> None:
    """Start a further node. What an earlier try left goes first, so this is safe to repeat."""
    remove(host, params.uuid)
    software = software_for(host, cloud_type, progress)
    host.run(f"{_CLAIM}printf %s {quote(json.dumps(params.uuid))} > {_JOINER}")
    upload(host, software, progress)
    progress("Starting the controller")
    run_subcommand(host, "join", encode(params).decode())
    host.run(_START)


def stop(host: RootShell, uuid: str) -> bool:
    """Stop the controller with this UUID. False if the host does not have it."""
    script = f"systemctl stop {UNIT} 2>/dev/null; echo own=yes"
    return "own" in read_facts(host.run(_if_named(uuid, [SETTINGS], script)))


def resume(host: RootShell) -> None:
    host.run(f"systemctl start {UNIT}")


def remove(host: RootShell, uuid: str) -> None:
    """Delete the controller with this UUID, if the host has it. No machine is released."""
    host.run(_if_named(uuid, [SETTINGS, _JOINER], f"{REMOVER} --cleared"))


def purge(host: RootShell, *, force: bool) -> list[str]:
    """Release the machines of a controller that is stopped. See `hosted.destroy`."""
    failures: list[str] = run_subcommand(host, "purge")
    if failures and not force:
        raise not_cleared(failures)
    return failures


def _if_named(uuid: str, files: Sequence[str], script: str) -> str:
    return f"if grep -qsF -- {quote(json.dumps(uuid))} {' '.join(files)}; then {script}; fi"


def _inspect(host: RootShell, replacing: bool) -> Interpreter:
    facts = {name: values[-1] for name, values in read_facts(host.run(_INSPECT)).items()}
    if "taken" in facts and not replacing:
        raise Conflict(
            "the host has a controller already",
            cure=f"destroy that first, or run 'sudo {REMOVER}' there",
        )
    if "systemd" not in facts:
        raise Unsupported("the host does not run systemd", cure="choose another, or add --here")
    version = facts.get("python", "")
    if not runs_controller(version):
        has = f"Python {version}" if version else "no python3"
        raise Unsupported(
            f"the host has {has}, and a controller needs {OLDEST_PYTHON} or later",
            cure="choose a newer host, or add --here",
        )
    if not re.fullmatch(r"\w+", facts.get("arch", "")):
        raise Unsupported(f"the host has the unknown architecture {quoted(facts.get('arch'))}")
    return Interpreter(version, juju_arch(facts["arch"]))


def _chunks(software: bytes, progress: Callable[[str], None]) -> Iterator[bytes]:
    for start in range(0, len(software), _CHUNK):
        progress(f"Uploading the controller: {start // 2**20} of {len(software) / 2**20:.0f} MiB")
        yield software[start : start + _CHUNK]


def run_subcommand(host: RootShell, subcommand: str, given: str = "") -> Any:
    """Run a subcommand of the controller. A failure that it could not report is the script's."""
    script = f"""
umask 022
answer=$(printf %s {quote(given)} | sh {HOME}/run {subcommand})
[ -n "$answer" ] && printf 'answer=%s\\n' "$answer"
"""
    return ready_value(json.loads(read_facts(host.run(script))["answer"][-1]))
