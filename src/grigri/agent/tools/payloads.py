"""Tools for payloads, which change at once. A unit has at most one of each class."""

from typing import get_args

from grigri.agent.tools.command import Call, Tool
from grigri.domain.errors import Invalid, Misuse, NotFound, quoted
from grigri.wire.payloads import PayloadState, RegisterPayload, SetPayloadStatus, UnregisterPayload


def payload_register(call: Call) -> None:
    """Say that a payload is running."""
    _require(call, 3)
    kind, name, identifier, *tags = call.words
    declared = _classes(call)
    if name not in declared:
        raise NotFound(f"payload {quoted(name)} not found in metadata.yaml")
    if kind != declared[name]:
        expected = f"expected {quoted(declared[name])}"
        raise Invalid(f"incorrect type {quoted(kind)} for payload {quoted(name)}, {expected}")
    call.context.call(RegisterPayload(call.context.unit.name, name, kind, identifier, tuple(tags)))


def payload_status_set(call: Call) -> None:
    """Change the status of a registered payload."""
    _require(call, 3)
    name, _, word = call.at_most(3)
    states: tuple[PayloadState, ...] = get_args(PayloadState)
    if (state := next((state for state in states if state == word), None)) is None:
        choices = ", ".join(map(quoted, states))
        raise Invalid(f"status {quoted(word)} not supported; expected one of [{choices}]")
    call.context.call(SetPayloadStatus(call.context.unit.name, name, state))


def payload_unregister(call: Call) -> None:
    """Say that a payload has gone."""
    _require(call, 2)
    call.context.call(UnregisterPayload(call.context.unit.name, call.at_most(2)[0]))


def _require(call: Call, count: int) -> None:
    if len(call.words) < count:
        raise Misuse("missing required arguments")


def _classes(call: Call) -> dict[str, object]:
    """The type of each class that the charm declares."""
    import yaml

    path = call.context.layout.unit(call.context.unit.name).charm / "metadata.yaml"
    try:
        declared = yaml.safe_load(path.read_bytes()).get("payloads") or {}
        return {name: each["type"] for name, each in declared.items()}
    except (OSError, yaml.YAMLError, AttributeError, LookupError, TypeError):
        cure = "give each of its payloads a type"
        raise Invalid("cannot read the payloads in metadata.yaml", cure=cure) from None


TOOLS = (
    Tool("payload-register", "<type> <class> <id> [<tag> ...]", payload_register),
    Tool("payload-status-set", "<class> <id> <status>", payload_status_set),
    Tool("payload-unregister", "<class> <id>", payload_unregister),
)
