"""Where a machine is told to look for the controller."""

from grigri.controller.engine import Engine
from grigri.store.records.controller import CloudBinding
from grigri.store.records.nodes import Node


def addresses_for(engine: Engine, binding: CloudBinding) -> tuple[str, ...]:
    """This node's come first, as it is known to be up."""
    with engine.controller() as scope:
        others = [
            each for addresses in scope.pluck(Node, lambda n: n.addresses) for each in addresses
        ]
    public = list(dict.fromkeys([*engine.addresses, *others]))
    return tuple(engine.cloud(binding.spec).controller_addresses(public))
