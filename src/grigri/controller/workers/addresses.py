"""Where a machine is told to look for the controller."""

from grigri.controller.engine import Call, Engine
from grigri.store.records.controller import Site
from grigri.store.records.nodes import Node
from grigri.wire.nodes import GetControllerAddresses


def addresses_for(engine: Engine, site: Site) -> tuple[str, ...]:
    """This node's come first, as it is known to be up."""
    with engine.controller() as scope:
        others = [each for addresses in scope.pluck(Node, "addresses") for each in addresses]
    public = list(dict.fromkeys([*engine.addresses, *others]))
    return tuple(engine.cloud(site.spec).controller_addresses(public))


def get_controller_addresses(call: Call, _request: GetControllerAddresses) -> list[str]:
    with call.engine.model(call.model) as model:
        site = model.one(Site, model.machine(call.machine).site)
    return list(addresses_for(call.engine, site))
