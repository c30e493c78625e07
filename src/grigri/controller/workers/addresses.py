"""Where a machine is told to look for the controller."""

from grigri.controller.engine import Engine
from grigri.store.records.controller import Site
from grigri.store.records.nodes import Node


def addresses_for(engine: Engine, site: Site) -> tuple[str, ...]:
    """This node's come first, as it is known to be up."""
    with engine.controller() as scope:
        others = [each for addresses in scope.pluck(Node, "addresses") for each in addresses]
    public = list(dict.fromkeys([*engine.addresses, *others]))
    return tuple(engine.cloud(site.spec).controller_addresses(public))
