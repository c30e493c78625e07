"""How an LXD server is reached: by its Unix socket, or by TLS with both certificates pinned."""

import os
import ssl
from pathlib import Path

import httpx

from grigri.clouds.lxd.descriptor import CREDENTIAL_KEYS
from grigri.clouds.protocol import PermanentFailure
from grigri.domain.cloud import CloudSpec
from grigri.domain.errors import quoted
from grigri.linux import memory_file, path_of

_SOCKET = "unix.socket"
_VARIABLES = {"LXD_DIR": _SOCKET, "INCUS_SOCKET": "", "INCUS_DIR": _SOCKET}
_FOLDERS = tuple(
    map(Path, ("/var/snap/lxd/common/lxd", "/var/lib/lxd", "/run/incus", "/var/lib/incus"))
)
_PORT = 8443
_CREDENTIAL_CURE = (
    f"give the cloud a credential of auth-type certificate, with {', '.join(CREDENTIAL_KEYS)}"
)


def find_socket() -> Path:
    """A variable is final: to fall back from it would put machines on the wrong server."""
    for variable, name in _VARIABLES.items():
        if chosen := os.environ.get(variable):
            return Path(chosen, name).absolute()
    sockets = [folder / _SOCKET for folder in _FOLDERS]
    # A server that is installed and stopped has only its folder.
    likely = [*filter(os.path.exists, sockets), *(each for each in sockets if each.parent.is_dir())]
    return likely[0] if likely else sockets[1]


def socket_client(socket: Path) -> httpx.Client:
    transport = httpx.HTTPTransport(uds=str(socket), verify=False)  # There is no TLS to set up.
    return httpx.Client(base_url="http://lxd", transport=transport, trust_env=False)


def tls_client(spec: CloudSpec) -> httpx.Client:
    return httpx.Client(
        base_url=endpoint_url(spec.endpoint), verify=_pinned(spec.credential), trust_env=False
    )


def endpoint_url(endpoint: str) -> httpx.URL:
    text = endpoint.strip()
    try:
        url = httpx.URL(text if "://" in text else f"https://{text}")
        if url.scheme == "https" and url.host and not url.userinfo:
            # A URL that names no port means 443, as it does to `lxc`.
            return url if url.port or "://" in text else url.copy_with(port=_PORT)
    except httpx.InvalidURL:
        pass
    raise PermanentFailure(
        f"{quoted(endpoint)} is not an LXD endpoint", cure=f"write it like https://HOST:{_PORT}"
    )


def _pinned(credential: dict[str, str]) -> ssl.SSLContext:
    if missing := [key for key in CREDENTIAL_KEYS if not credential.get(key)]:
        raise PermanentFailure(f"the credential has no {missing[0]}", cure=_CREDENTIAL_CURE)
    certificate, key, server = (
        credential[key].encode().decode("utf-8-sig") for key in CREDENTIAL_KEYS
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # The server's own certificate is the only one trusted, whatever names it bears.
    context.check_hostname = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        context.load_verify_locations(cadata=server)
    except (ssl.SSLError, TypeError, ValueError):
        raise PermanentFailure(
            "the credential's server-cert is not a PEM certificate", cure=_CREDENTIAL_CURE
        ) from None
    with memory_file(f"{certificate}\n{key}\n") as file:
        try:
            context.load_cert_chain(path_of(file), password="")
        except ssl.SSLError:
            raise PermanentFailure(
                "the credential's client-cert and client-key are not a PEM certificate and its key",
                cure=_CREDENTIAL_CURE,
            ) from None
    return context
