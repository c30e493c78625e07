"""Tools for ports, which change when the hook succeeds. An empty endpoint means every one."""

from grigri.agent.execution.context import HookContext
from grigri.agent.tools.command import IGNORED_FORMAT, Call, Tool, as_misuse
from grigri.domain.charm import JUJU_INFO
from grigri.domain.errors import Conflict, Misuse, NotFound, quoted
from grigri.domain.flags import Flag, switch
from grigri.domain.ports import OpenPort, PortRange, parse_port_range


def open_port(call: Call) -> None:
    """Open a port or a range of ports."""
    ports, endpoints = _request(call, "open")
    opened = _opened(call.context)
    call.context.pending.ports = tuple(sorted(opened | {OpenPort(ports, e) for e in endpoints}))


def close_port(call: Call) -> None:
    """Close a port or a range of ports."""
    ports, closing = _request(call, "close")
    opened = _opened(call.context)
    endpoints = {each.endpoint for each in opened if each.ports == ports}
    if "" in endpoints:
        endpoints = set(call.context.unit.charm.bindings) - {JUJU_INFO.name}
    left = set() if "" in closing else endpoints - closing
    others = {each for each in opened if each.ports != ports}
    call.context.pending.ports = tuple(sorted(others | {OpenPort(ports, e) for e in left}))


def opened_ports(call: Call) -> list[str]:
    """List the ports that the unit has open."""
    call.at_most(0)
    endpoints: dict[PortRange, list[str]] = {}
    for each in sorted(_opened(call.context)):
        endpoints.setdefault(each.ports, []).append(each.endpoint)
    if "endpoints" not in call.flags:
        return [str(ports) for ports in endpoints]
    return [f"{p} ({'*' if '' in names else ', '.join(names)})" for p, names in endpoints.items()]


def _opened(context: HookContext) -> set[OpenPort]:
    return set(context.unit.ports if context.pending.ports is None else context.pending.ports)


def _request(call: Call, verb: str) -> tuple[PortRange, set[str]]:
    context = call.context
    if not call.words:
        raise Misuse("no port or range specified")
    with as_misuse():
        ports = parse_port_range(call.at_most(1)[0])
    endpoints = {name.strip() for name in call.flags.get("endpoints", "").split(",")}
    for name in sorted(endpoints - {"", *context.unit.charm.bindings}):
        raise NotFound(f"cannot {verb} {ports}: endpoint {quoted(name)} not found")
    for name, unit in context.view.units.items():
        own = name == context.unit.name
        opened = _opened(context) if own and verb == "open" else unit.ports
        for held in (each.ports for each in opened):
            if held.overlaps(ports) and not (held == ports and (own or verb == "close")):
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
