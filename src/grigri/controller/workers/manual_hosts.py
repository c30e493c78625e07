"""Giving a manual host back, once the provisioner is done with it."""

import logging

from grigri.controller.engine import Engine
from grigri.domain.errors import GrigriError
from grigri.operations.machines import manual_hosts
from grigri.store.records.machines import Machine

_log = logging.getLogger(__name__)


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
