"""What only PostgreSQL needs: connecting to whichever server is primary, and the shared feed."""

import logging
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn

import msgspec
import sqlalchemy as sa

from grigri.domain.errors import Invalid, Unsupported
from grigri.store.feed import ANYTHING, Change, Feed

if TYPE_CHECKING:
    from psycopg import Connection

_CHANNEL = "grigri"
_MACHINES_AT_ONCE = 200  # A notification holds 8,000 bytes.
_PAUSE = 0.25
# A URL may override these. They notice a server that has vanished within about ten seconds.
_DEFAULTS = {
    "target_session_attrs": "read-write",
    "connect_timeout": "3",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "10000",
}
_NOTIFY = sa.text(f"SELECT pg_notify('{_CHANNEL}', :payload)")
_DISCONNECT = sa.text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
    " WHERE datname = current_database() AND application_name = :name AND pid <> pg_backend_pid()"
)

_log = logging.getLogger(__name__)


class Server:
    def __init__(self, url: str, node: str) -> None:
        self._settings: dict[str, Any] = _DEFAULTS | _parse(url) | {"application_name": _name(node)}
        self._node = node

    def connect(self, *, autocommit: bool = False) -> "Connection[Any]":
        import psycopg

        return psycopg.connect(autocommit=autocommit, **self._settings)

    def announce(self, connection: sa.Connection, change: Change) -> None:
        """The other nodes hear of it when the transaction commits."""
        for part in _parts(change):
            payload = msgspec.json.encode((self._node, part)).decode()
            connection.execute(_NOTIFY, {"payload": payload})

    def relay(self, feed: Feed) -> NoReturn:
        """Publish the other nodes' changes here."""
        import psycopg

        while True:
            try:
                with self.connect(autocommit=True) as connection:
                    connection.execute(f"LISTEN {_CHANNEL}")
                    feed.publish(Change(ANYTHING))
                    for notice in connection.notifies():
                        node, change = msgspec.json.decode(notice.payload, type=tuple[str, Change])
                        if node != self._node:
                            feed.publish(change)
            except (psycopg.Error, msgspec.DecodeError) as error:
                _log.debug("cannot hear the other nodes: %s", error)
                time.sleep(_PAUSE)


def disconnect(connection: sa.Connection, node: str) -> None:
    """End a node's sessions. One that is paused inside a transaction would hold its locks."""
    connection.execute(_DISCONNECT, {"name": _name(node)})


def is_worth_repeating(error: BaseException | None) -> bool:
    """Whether a transaction lost its server, or a race with another node's."""
    state = getattr(error, "sqlstate", None) or "08"
    return state.startswith(("08", "40", "57P", "23505"))


def _name(node: str) -> str:
    return f"grigri node {node}"


def _parts(change: Change) -> Iterator[Change]:
    machines = sorted(change.machines)
    if machines or change.revised or change.logged or change.scheduled or change.model == ANYTHING:
        for start in range(0, len(machines) or 1, _MACHINES_AT_ONCE):
            yield replace(change, machines=set(machines[start : start + _MACHINES_AT_ONCE]))


def _parse(url: str) -> dict[str, Any]:
    try:
        import psycopg
    except ImportError:
        cure = "install 'grigri[postgresql]' where the controller runs"
        raise Unsupported("the library for PostgreSQL is missing", cure=cure) from None
    try:
        return psycopg.conninfo.conninfo_to_dict(url)
    except psycopg.Error:
        # Its own words would repeat the URL, and so the password.
        cure = "write it like postgresql://user@host1,host2:5432/name"
        raise Invalid("the database's URL is malformed", cure=cure) from None
