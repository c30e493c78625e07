"""Changing the address and the port at which a controller on a client's host listens.

Local machines come in by a Unix socket, and notice nothing. Any other machine knows the address and
the port, so nothing that it may be using is taken away.
"""

from contextlib import closing
from dataclasses import replace

import sqlalchemy as sa

from grigri.controller.data_directory import DataDirectory, Settings, listen_at, needs_network
from grigri.controller.host_addresses import LOOPBACK
from grigri.domain.access import ADMIN
from grigri.domain.errors import Conflict
from grigri.domain.loopback import is_loopback
from grigri.hosting.subcommands import Listening
from grigri.operations.access.audit_log import record_request
from grigri.store.records.controller import CloudBinding
from grigri.store.records.machines import Machine
from grigri.store.tables import columns
from grigri.store.transaction import Transaction
from grigri.wire.models import SetControllerConfig


def checked_settings(data_dir: DataDirectory, wanted: Listening) -> Settings:
    """The settings after the change. The controller may be serving."""
    with closing(data_dir.database()) as database, database.read() as session:
        clouds = {b.name for b in Transaction(session).find(CloudBinding) if needs_network(b.spec)}
        used = set(session.connection.scalars(sa.select(columns(Machine).site).distinct()))
    before = data_dir.settings
    after = before.listening(wanted)
    if not after.host_is_fixed and before.host_is_fixed:
        after = replace(after, host="" if clouds else LOOPBACK)
    is_new_port = after.port != before.port
    if clouds & used and (is_new_port or after.host not in ("", before.host)):
        raise Conflict(
            "machines that are not local know where the controller listens, and cannot follow it",
            cure="remove them first",
        )
    listen_at(after.host, after.port if is_new_port else 0).close()
    return after


def change_listening(data_dir: DataDirectory, wanted: Listening) -> list[str]:
    """Returns the endpoints for clients."""
    after = checked_settings(data_dir, wanted)
    if after.port_is_fixed or not is_loopback(after.host):  # and so it would not move
        listen_at(after.host, after.port).close()
    with closing(data_dir.database()) as database, database.write() as session:
        record_request(Transaction(session), ADMIN, "", _as_request(wanted))
    data_dir.save(after)
    return data_dir.endpoints()


def _as_request(wanted: Listening) -> SetControllerConfig:
    """So that the audit log shows it as it does a change of any other setting."""
    given = {"api-address": wanted.address, "api-port": wanted.port}
    reset = tuple(key for key, value in given.items() if value in ("", 0))
    return SetControllerConfig({key: value for key, value in given.items() if value}, reset)
