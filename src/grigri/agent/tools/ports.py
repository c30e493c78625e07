"""Tools for ports, which change when the hook succeeds. An empty endpoint means every one."""

from grigri.agent.execution.context import HookContext
from grigri.agent.tools.command import IGNORED_FORMAT, Call, Tool, as_misuse
from grigri.domain.charm import JUJU_INFO
from grigri.domain.errors import Conflict, Misuse, NotFound, quoted
from grigri.domain.flags import Flag, switch
from grigri.domain.ports import PortRange, PortSet, parse_port_range


def open_port(call: Call) -> None:
    """Open a port or a range of ports."""
    ports, endpoints = _request(call, "open")
    opened = _draft(call.context)
    opened.set_endpoints(ports, opened.endpoints(ports) | endpoints)


def close_port(call: Call) -> None:
    """Close a port or a range of ports."""
    ports, closing = _request(call, "close")
    opened = _draft(call.context)
    endpoints = opened.endpoints(ports)
    if "" in endpoints:
        endpoints = set(call.context.unit.charm.bindings) - {JUJU_INFO.name}
    opened.set_endpoints(ports, set() if "" in closing else endpoints - closing)


def opened_ports(call: Call) -> list[str]:
    """List the ports that the unit has open."""
    call.at_most(0)
    endpoints: dict[PortRange, list[str]] = {}
    for each in _opened(call.context):
        endpoints.setdefault(each.ports, []).append(each.endpoint)
    if "endpoints" not in call.flags:
        return [str(ports) for ports in endpoints]
    return [f"{p} ({'*' if '' in names else ', '.join(names)})" for p, names in endpoints.items()]


def _opened(context: HookContext) -> PortSet:
    return context.pending.ports or context.stored_ports()[context.unit.name]


def _draft(context: HookContext) -> PortSet:
    if context.pending.ports is None:
        context.pending.ports = PortSet.of(context.unit.ports)
    return context.pending.ports


def _request(call: Call, verb: str) -> tuple[PortRange, set[str]]:
    context = call.context
    if not call.words:
        raise Misuse("no port or range specified")
    with as_misuse():
        ports = parse_port_range(call.at_most(1)[0])
    endpoints = {name.strip() for name in call.flags.get("endpoints", "").split(",")}
    for name in sorted(endpoints - {"", *context.unit.charm.bindings}):
        raise NotFound(f"cannot {verb} {ports}: endpoint {quoted(name)} not found")
    for name, stored in context.stored_ports().items():
        own = name == context.unit.name
        held = (_opened(context) if own and verb == "open" else stored).overlapping(ports)
        if held and not (held == ports and (own or verb == "close")):
            raise Conflict(
                f'cannot {verb} {ports} (unit "{context.unit.name}"): '
                f'port range conflicts with {held} (unit "{name}")'
            )
    return ports, endpoints


_USAGE = "<port>[/<protocol>] or <from>-<to>[/<protocol>] or icmp"
_FOR_ENDPOINTS = Flag("endpoints", "only for these, separated by commas")
_WITH_ENDPOINTS = switch("endpoints", "show the endpoints of each range")

TOOLS = (
    Tool("open-port", _USAGE, open_port, (_FOR_ENDPOINTS, IGNORED_FORMAT)),
    Tool("close-port", _USAGE, close_port, (_FOR_ENDPOINTS, IGNORED_FORMAT)),
    Tool("opened-ports", "", opened_ports, (_WITH_ENDPOINTS,), prints=True),
)
