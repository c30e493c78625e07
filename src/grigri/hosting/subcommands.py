"""The controller's subcommands, by which a client makes, starts and destroys it on its host.

It runs `python -m grigri.controller SUBCOMMAND FOLDER`. The process prints one line of JSON: an
`error` object, or a `ready` value.

    found    bootstraps: reads `BootstrapParams` on standard input, and answers a `Registration`
    create   does the same, and goes on to serve
    join     reads a `wire.nodes.JoinParams`, and makes the folder a further node's
    serve    answers once it serves
    resume   boots the local machines first, and answers with a line about each that it cannot
    shutdown shuts the local machines down, and answers with the ids of those that it had to kill
    restore  reads a `RestoreParams`, loads that backup, and answers with a `Restored`
    migrate  backs up and migrates an older store, as `serve` would
    purge    releases every instance, and answers with a line about each cloud where it cannot;
             the controller's own machine is left for the client to release

    check-listening   reads a `Listening`, and refuses one that cannot work; another may be serving
    change-listening  also stores it, and answers with the endpoints for clients
"""

from dataclasses import field
from typing import Any

from grigri.domain.cloud import CloudSpec
from grigri.domain.cloud_definitions import CloudDefinition
from grigri.domain.frozen import frozen

API_PORT = 17070
CLIENT_SOCKET = "client.sock"
# The serving process holds this file locked, with its pid inside.
PID_FILE = "controller.pid"
LOG_FILE = "controller.log"
# There until the client has registered a new controller. The controller removes it too, before its
# first request or its next subcommand, so a folder that has it holds nobody's work.
UNFINISHED_FILE = "unfinished"
# There from `stop-controller` until `start-controller`. Meanwhile nothing else starts it.
STOPPED_FILE = "stopped"
# Each further node on the same host has a folder in this one, named by its id.
NODES_FOLDER = "nodes"
OLDEST_PYTHON = "3.11"


def runs_controller(python: str) -> bool:
    """Whether this version of Python is new enough."""
    found, needed = (
        [int(part) for part in version.split(".") if part.isdecimal()]
        for version in (python, OLDEST_PYTHON)
    )
    return found >= needed


@frozen
class BootstrapMachine:
    """The instance that was launched for a controller, and what it was tagged with."""

    controller_uuid: str
    model_uuid: str
    token: str
    instance_id: str
    base: str
    constraints: str
    directive: str | None
    addresses: tuple[str, ...]
    hardware: dict[str, str]


@frozen
class Listening:
    """`api-address` and `api-port`. None leaves one as it is, and "" or 0 unsets it."""

    address: str | None = None
    port: int | None = None


@frozen
class BootstrapParams:
    name: str
    cloud: CloudSpec
    model: str | None = None
    config: dict[str, Any] = field(default_factory=dict)
    model_defaults: dict[str, Any] = field(default_factory=dict)
    constraints: str = ""  # of the first models
    definition: CloudDefinition | None = None  # the whole cloud, if it has more than that region
    known_as: str = ""  # the name or address by which the client reached the controller's host
    machine: BootstrapMachine | None = None  # if that host is an instance of the cloud
    database: str = field(default="", repr=False)  # PostgreSQL's URL; empty for SQLite
    controller_config: dict[str, Any] = field(default_factory=dict)
    listening: Listening = field(default_factory=Listening)


@frozen
class Registration:
    uuid: str
    api_endpoints: list[str]
    ca_cert: str
    user: str
    password: str = field(repr=False)
    models: dict[str, str]  # UUIDs by name
    boot_script: str = field(default="", repr=False)  # gives the `BootstrapMachine` its agent
