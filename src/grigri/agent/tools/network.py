"""Tools for addresses. A binding has the machine's one preferred address in its space."""

from ipaddress import ip_interface

from grigri.agent.execution.context_relations import ContextRelation
from grigri.agent.host import facts
from grigri.agent.tools.command import Call, Tool
from grigri.agent.tools.formats import Fields
from grigri.agent.tools.relations import RELATION, chosen_relation
from grigri.domain.errors import Invalid, Misuse, NotFound, quoted
from grigri.domain.flags import switch
from grigri.domain.network import NetworkInterface


def unit_get(call: Call) -> str:
    """Print the unit's public-address or private-address."""
    [setting] = call.at_most(1)
    if not setting:
        raise Misuse("no setting specified")
    if setting not in ("private-address", "public-address"):
        raise Misuse(f"unknown setting {quoted(setting)}")
    if not call.context.view.machine.address:
        raise NotFound(f"the machine has no {setting.replace('-', ' ')} yet")
    return call.context.view.machine.address


def network_get(call: Call) -> object:
    """Print the network configuration of an endpoint or an extra binding."""
    if not call.words:
        raise Misuse("no arguments specified")
    [binding], view = call.at_most(1), call.context.view
    if not binding:
        raise Misuse("no binding name specified")
    relation = chosen_relation(call) if "relation" in call.flags else call.context.relation
    if binding not in call.context.unit.charm.bindings or not view.machine.address:
        raise NotFound(f"no network config found for binding {quoted(binding)}")
    ingress = call.context.unit.addresses.get(binding, view.machine.address)
    name, interface, bound = _bound_interface(ingress)
    given = _via(call, relation, binding) or view.model.config.get("egress-subnets") or ""
    egress = str(given).replace(",", " ").split() or [f"{ingress}/{128 if ':' in ingress else 32}"]
    values = {"bind-address": bound[0], "ingress-address": ingress, "egress-subnets": egress}
    asked = {key: value for key, value in values.items() if key in call.flags}
    if "primary-address" in call.flags:
        if asked:
            raise Invalid("--primary-address must be the only flag specified")
        return bound[0]
    if asked:
        return asked if len(asked) > 1 else asked.popitem()[1]
    link = _describe(name, interface, bound, legacy_keys=call.flags.get("format") != "json")
    return {"bind-addresses": [link], "egress-subnets": egress, "ingress-addresses": [ingress]}


def _via(call: Call, relation: ContextRelation | None, binding: str) -> str:
    """A relation's own egress subnets hold only for its endpoint."""
    if relation is None or relation.endpoint != binding:
        return ""
    known = call.context.unit.relations.get(relation.id)
    return known.via if known else ""


def _bound_interface(address: str) -> tuple[str, NetworkInterface, tuple[str, str]]:
    """The interface with the address, or behind NAT the first; and its address and subnet."""
    found = [
        (name, interface, (str(parsed.ip), str(parsed.network)))
        for name, interface in facts.interfaces().items()
        for parsed in map(ip_interface, interface.addresses)
    ]
    fallback = found[0] if found else ("", NetworkInterface("", ()), (address, ""))
    return next((each for each in found if each[2][0] == address), fallback)


def _describe(
    name: str, interface: NetworkInterface, bound: tuple[str, str], *, legacy_keys: bool
) -> Fields:
    address = Fields(hostname="", value=bound[0], cidr=bound[1])
    link = Fields({"mac-address": interface.mac_address, "interface-name": name})
    link["addresses"] = [address]
    if legacy_keys:  # Juju's YAML has both spellings, and charm-helpers reads these
        address["address"] = bound[0]
        link.update(macaddress=interface.mac_address, interfacename=name)
    return link


_FLAGS = (
    RELATION,
    switch("bind-address", "the address to listen on"),
    switch("ingress-address", "the address at which others reach the unit"),
    switch("egress-subnets", "the subnets from which the unit's traffic comes"),
    switch("primary-address", "deprecated; the same as --bind-address"),
)

TOOLS = (
    Tool("unit-get", "<setting>", unit_get, prints=True),
    Tool("network-get", "<binding-name>", network_get, _FLAGS, prints=True),
)
