"""The controller's settings as users read them, with the facts that only a node knows."""

from typing import Any

from grigri.controller.engine import Call
from grigri.controller.host_addresses import LOOPBACK
from grigri.domain.controller_config import EVERY_ADDRESS
from grigri.hosting.subcommands import API_PORT
from grigri.operations.controller_settings import controller_config
from grigri.operations.route import route
from grigri.wire.models import GetControllerConfig


@route(access="superuser", writes=False)
def get_controller_config(call: Call, _request: GetControllerConfig) -> dict[str, Any]:
    ports = (int(address.rpartition(":")[2]) for address in call.engine.addresses)
    unset = EVERY_ADDRESS if call.engine.is_public() else LOOPBACK
    with call.engine.controller() as scope:
        return controller_config(scope) | {
            "api-address": call.engine.only_host or unset,
            "api-port": next(ports, API_PORT),
            "ca-cert": scope.controller.ca_cert,
            "controller-name": scope.controller.name,
            "controller-uuid": scope.controller.uuid,
        }
