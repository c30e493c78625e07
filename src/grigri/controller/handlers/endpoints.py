"""Where a user's client is told to look for the controller."""

from grigri.controller.engine import Call
from grigri.store.records.nodes import Node
from grigri.wire.endpoints import Endpoints, ShowEndpoints


def show_endpoints(call: Call, _request: ShowEndpoints) -> Endpoints:
    with call.engine.controller() as scope:
        if not call.engine.is_public():
            return Endpoints((call.engine.addresses[-1],), scope.controller.ca_cert)
        others = [each for addresses in scope.pluck(Node, "addresses") for each in addresses]
        addresses = dict.fromkeys([*call.engine.addresses, *others])
        return Endpoints(tuple(addresses), scope.controller.ca_cert)
