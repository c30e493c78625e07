"""What the reading commands print, with a placeholder for whatever changes from run to run."""

import datetime
import json
import re
import shlex
from pathlib import Path

import yaml

COMMANDS = Path(__file__).with_name("commands.txt").read_text().splitlines()
# These go first and in order, as they make the operations that the others read.
TASKS = (
    "run db/0 dump file=a.sql",
    "run db/0 db/1 refuse",
    "exec --unit db/0 'echo out; echo err >&2; exit 3'",
    "exec --machine 0 true",
)
_WITH_NO_JSON = ("export-bundle", "show-credential")
_AS_TEXT = ("debug-log", "show-action")

_CLOCK = r"\d\d:\d\d:\d\d"
_DAY = r"\d{4}-\d\d-\d\d"
# Each way of writing a time has its own placeholder, so that the formats are compared.
_PLACEHOLDERS = {
    r"(?s)-----BEGIN CERTIFICATE.*": "<certificate>",
    r"(\w\w:){31}\w\w": "<fingerprint>",
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}": "<uuid>",
    r"(?<=remote-)[0-9a-f]{32}": "<token>",
    r"\b[0-9a-v]{20}\b": "<secret>",
    r"([0-9a-f]{2}:){5}[0-9a-f]{2}": "<mac>",
    rf"{_DAY}T{_CLOCK}(\.\d+)?Z": "<RFC 3339 time>",
    rf"{_DAY} {_CLOCK}(\.\d+)? \+0000 UTC": "<Go time>",
    rf"{_DAY} {_CLOCK}Z": "<ISO time>",
    rf"\d\d \w\w\w \d{{4}} {_CLOCK}Z": "<local time>",
    _CLOCK: "<clock>",
    r"just now|\d+ \w+ ago": "<ago>",
    rf"{_DAY}T\d\d:\d\d": "<minute>",
    r"\b3\.6\.\d+(\.\d+)?": "<version>",
    r"(?<=arch=amd64 )cores=\d+ mem=\d+M": "<hardware>",
}


def run_tasks(system):
    return {line: read(system, line) for task in TASKS for line in in_each_format(task)}


def read_all(system):
    """Each command's documents, by the command line with its format."""
    return {line: read(system, line) for command in COMMANDS for line in in_each_format(command)}


def in_each_format(command):
    if command.startswith(_WITH_NO_JSON + _AS_TEXT):
        return [command]
    return [f"{command} --format {each}" for each in ("json", "yaml")]


def read(system, line):
    """What a command prints, and its exit status if it fails."""
    done = system.run(*shlex.split(line))
    printed = _normalised(_parsed(line, done.stdout), _addresses(system) | _PLACEHOLDERS)
    return {"exit": done.returncode, "printed": printed} if done.returncode else printed


def _parsed(line, text):
    if not text.strip():
        return "<nothing>"
    if line.startswith(_AS_TEXT):
        return text
    if line.endswith("json"):
        return json.loads(text)
    documents = list(yaml.safe_load_all(text))
    return documents if documents[1:] else documents[0]


def _addresses(system):
    hosts = enumerate([system.controller_host, *system.hosts])
    network = re.escape(system.controller_host.address.rsplit(".", 2)[0])
    own = {rf"\b{re.escape(host.address)}\b": f"<host {number}>" for number, host in hosts}
    return own | {rf"\b{network}\.\d+\.0/22": "<subnet>", rf"\b{network}\.\d+\.\d+\b": "<gateway>"}


def _is_of_the_host(key, value):
    """Juju gives the size of the whole disk for storage on it."""
    return key == "core-count" or (key == "size" and isinstance(value, int) and value > 1000)


def _normalised(value, placeholders):
    match value:
        case {"cores": int(), **others} if not others:  # a machine's, in `show-model`
            return {"cores": "<cores>"}
        case dict():
            return {
                _normalised(key, placeholders): (
                    f"<{key}>" if _is_of_the_host(key, item) else _normalised(item, placeholders)
                )
                for key, item in value.items()
            }
        case list():
            return [_normalised(item, placeholders) for item in value]
        case datetime.date():
            return "<YAML time>"
        case str():
            for pattern, placeholder in placeholders.items():
                value = re.sub(pattern, placeholder, value)
    return value
