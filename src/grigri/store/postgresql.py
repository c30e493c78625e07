"""What only PostgreSQL needs: connecting to whichever server is primary, and the shared feed."""

import logging
import os
import re
import ssl
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import msgspec
import sqlalchemy as sa

from grigri.domain.database_urls import is_own_host
from grigri.domain.errors import Invalid, Unavailable, Unsupported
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
_OWN_AUTHORITY = "~/.postgresql/root.crt"  # where libpq looks
# libpq gives these failures no code.
_TLS_FAILURE = re.compile(r"server does not support SSL|.*certificate.*")
_NOTIFY = sa.text(f"SELECT pg_notify('{_CHANNEL}', :payload)")
_DISCONNECT = sa.text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
    " WHERE datname = current_database() AND application_name = :name AND pid <> pg_backend_pid()"
)

_log = logging.getLogger(__name__)


class Server:
    def __init__(self, url: str, node: str) -> None:
        given = _parse(url)
        self._tls = _tls_defaults(given)
        self._settings: dict[str, Any] = _DEFAULTS | self._tls | given
        self._settings |= {"application_name": _name(node), "client_encoding": "UTF8"}
        self._node = node

    def connect(self, *, autocommit: bool = False) -> "Connection[Any]":
        import psycopg

        return psycopg.connect(autocommit=autocommit, **self._settings)

    def tls_refusal(self, error: BaseException | None) -> Unavailable | None:
        """The cure, if the error is that the server could not prove who it is."""
        if not self._tls or getattr(error, "sqlstate", None):
            return None
        if not (found := _TLS_FAILURE.search(str(error))):
            return None
        return Unavailable(
            f"cannot verify the database's server by TLS: {found[0].rpartition('failed: ')[2]}",
            cure="give it a certificate for its name, and add sslrootcert=FILE to the URL if a "
            "private authority signed that; or add sslmode=require or sslmode=disable to take the "
            "risk. A controller keeps the URL in its settings.json",
        )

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


def is_transient(error: BaseException | None) -> bool:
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


def _tls_defaults(given: dict[str, Any]) -> dict[str, str]:
    """libpq's own default falls back to clear text, and never checks a certificate."""

    def setting(name: str) -> str:
        return given.get(name) or os.environ.get(f"PG{name.upper()}", "")

    hosts = (setting("hostaddr") or setting("host")).split(",")
    is_near = all(map(is_own_host, hosts)) and not setting("service")
    if "sslmode" not in given and is_near:
        return {}
    if given.get("sslmode", "verify-full") != "verify-full":
        return {}
    has_authority = setting("sslrootcert") or Path(_OWN_AUTHORITY).expanduser().exists()
    # Not sslrootcert=system: the driver's wheel has its own OpenSSL, which looks elsewhere.
    bundle = None if has_authority else ssl.get_default_verify_paths().cafile
    return {"sslmode": "verify-full"} | ({"sslrootcert": bundle} if bundle else {})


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
