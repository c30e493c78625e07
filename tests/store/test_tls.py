"""How a controller connects to a PostgreSQL server that is not known to be on its own host."""

import shutil
import socket
import subprocess
from contextlib import closing, contextmanager

import pytest

from grigri.domain.errors import Unavailable
from grigri.store.database import Database
from tests.support.postgresql import postgresql_server

pytestmark = pytest.mark.slow

# Only the resolver knows that these lead to 127.0.0.1, so they count as other hosts.
NAME, OTHER_NAME = "127.1", "127.0.1"


@pytest.fixture(scope="module")
def server():
    with postgresql_server() as server:
        server.stop()
        data = server.folder / "data"
        request = f"req -x509 -newkey ed25519 -nodes -subj /CN={NAME} -keyout server.key"
        subprocess.run(["openssl", *request.split(), "-out", "server.crt"], cwd=data, check=True)
        shutil.chown(data / "server.key", data.owner())
        yield server


@pytest.fixture(autouse=True)
def no_own_authority(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))


@contextmanager
def listening(server, ssl):
    """Gives a function that says whether a connection by that host and query is encrypted."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    options = f"-k {server.folder} -p {port} -c listen_addresses=127.0.0.1 -c ssl={ssl}"
    server.control("pg_ctl", "start", "-w", "-l", server.folder / "log", "-o", options)

    def is_encrypted(host, query=""):
        url = f"postgresql://postgres:hunter2@{host}/postgres?port={port}&{query}".rstrip("&")
        with closing(Database(url)) as database, database.read() as session:
            own = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
            return session.connection.exec_driver_sql(own).scalar_one()

    try:
        yield is_encrypted
    finally:
        server.stop()


def refusal(connect, *arguments):
    with pytest.raises(Unavailable, match="cannot verify the database's server") as raised:
        connect(*arguments)
    assert "sslrootcert=FILE" in raised.value.cure and "hunter2" not in str(raised.value)
    return raised.value.cause


def test_a_server_without_tls_is_used_only_on_loopback_or_if_the_url_says_so(server, monkeypatch):
    with listening(server, "off") as is_encrypted:
        assert "does not support SSL" in refusal(is_encrypted, NAME)
        assert not is_encrypted("127.0.0.1")
        assert not is_encrypted(NAME, "sslmode=disable")
        monkeypatch.setenv("PGSSLMODE", "disable")
        refusal(is_encrypted, NAME)
        monkeypatch.setenv("PGHOST", NAME)
        refusal(is_encrypted, "")


def test_a_certificate_must_be_trusted_and_have_the_hosts_name(server, monkeypatch):
    authority = server.folder / "data/server.crt"
    with listening(server, "on") as is_encrypted:
        assert "certificate" in refusal(is_encrypted, NAME)
        assert is_encrypted(NAME, f"sslrootcert={authority}")
        assert "does not match" in refusal(is_encrypted, OTHER_NAME, f"sslrootcert={authority}")
        assert is_encrypted(NAME, "sslmode=require")
        monkeypatch.setenv("SSL_CERT_FILE", str(authority))  # the system's bundle
        assert is_encrypted(NAME)
