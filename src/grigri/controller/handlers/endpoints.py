"""Where clients and agents are told to look for the controller."""

from grigri.controller.engine import Call
from grigri.controller.workers.launch_specs import addresses_for
from grigri.operations.route import route
from grigri.store.records.controller import CloudBinding
from grigri.store.records.nodes import Node
from grigri.wire.nodes import Endpoints, GetControllerAddresses, ShowEndpoints


@route(access="login", writes=False)
def show_endpoints(call: Call, _request: ShowEndpoints) -> Endpoints:
    with call.engine.controller() as scope:
        if not call.engine.is_public():
            return Endpoints((call.engine.addresses[-1],), scope.controller.ca_cert)
        others = [
            each for addresses in scope.pluck(Node, lambda n: n.addresses) for each in addresses
        ]
        addresses = dict.fromkeys([*call.engine.addresses, *others])
        return Endpoints(tuple(addresses), scope.controller.ca_cert)


@route(access="agent", writes=False)
def get_controller_addresses(call: Call, _request: GetControllerAddresses) -> list[str]:
    with call.engine.model(call.model) as model:
        binding = model.one(CloudBinding, model.machine(call.machine).site)
    return list(addresses_for(call.engine, binding))
