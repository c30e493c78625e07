"""Taking on a manual host, and giving it back. The provisioner does all that lies between."""

import logging
from dataclasses import replace

from grigri.controller.engine import Call, Engine
from grigri.domain.errors import Conflict, GrigriError
from grigri.operations.machines import manual_hosts
from grigri.operations.models.models import require_alive
from grigri.store.records.machines import Machine
from grigri.wire.manual_hosts import IntroduceHost

_log = logging.getLogger(__name__)


def introduce_host(call: Call, request: IntroduceHost) -> None:
    with call.engine.model(call.model) as model:
        require_alive(model)
        site = manual_hosts.proposed_site(model, request)
    try:
        call.engine.cloud(site.spec).instances()
    except GrigriError as error:
        raise Conflict(
            f"the controller cannot log in: {error.cause}",
            cure="it must reach the host directly, and sshd must read ~/.ssh/authorized_keys",
        ) from None
    with call.engine.model(call.model, writes=True) as model:
        model.put(replace(manual_hosts.proposed_site(model, request), owner=call.user))


def give_back_host(engine: Engine, uuid: str, machine: Machine) -> None:
    """The last step of a removal, and no part of a release, after which a launch may follow.

    The store forgets the key first, so no repeat of the removal meets a host that shuts it out.
    """
    if manual_hosts.is_host(machine):
        with engine.model(uuid, writes=True) as model:
            spec = manual_hosts.forget_key(model, machine)
        try:
            engine.cloud(spec).clear()
        except GrigriError as error:
            _log.warning("the host %s is left as it is: %s", spec.endpoint, error.cause)
