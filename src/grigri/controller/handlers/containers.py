"""Handing a host's agent the user data for one of its containers."""

from dataclasses import replace

from grigri.clouds.cloud_config import cloud_config
from grigri.controller.engine import Call
from grigri.controller.workers.launch_specs import boot_of
from grigri.domain.errors import Denied
from grigri.operations.route import route
from grigri.store.records.machines import Machine
from grigri.wire.containers import GetContainerBoot


@route(access="agent", writes=False)
def get_container_boot(call: Call, request: GetContainerBoot) -> str:
    with call.engine.model(call.model) as model:
        found = model.find(Machine, id=request.machine, parent=call.machine, errand="launch")
    if not found:
        raise Denied(f"machine {call.machine} has not been asked to launch that container")
    boot = boot_of(call.engine, call.model, found[0])
    return cloud_config(replace(boot, addresses=request.relays or boot.addresses))
