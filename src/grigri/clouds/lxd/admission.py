"""Letting a controller that runs in one of LXD's instances use that LXD, which has only a socket.

The certificate is named for its controller, so it can be withdrawn after any crash.
"""

import datetime
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from grigri.clouds.lxd.api import Api
from grigri.clouds.protocol import PermanentFailure
from grigri.domain.cloud import CloudSpec
from grigri.domain.loopback import is_loopback

_SETTING = "core.https_address"
_PORT = "8443"
_LIFETIME = datetime.timedelta(days=20 * 365)


def admit(api: Api, spec: CloudSpec, controller: str, bridges: Sequence[str]) -> CloudSpec:
    """The same cloud, by TLS. `bridges` are the addresses of the instances' networks."""
    server = api.get("", dict[str, Any])
    address = _listen(api, (server["config"] or {}).get(_SETTING, ""), bridges)
    key = ec.generate_private_key(ec.SECP384R1())
    certificate = _self_signed(_name(controller), key)
    encoded = b64encode(certificate.public_bytes(Encoding.DER)).decode()
    trust = {"type": "client", "name": _name(controller), "certificate": encoded}
    api.send("POST", "/certificates", trust)
    credential = {
        "auth-type": "certificate",
        "client-cert": certificate.public_bytes(Encoding.PEM).decode(),
        "client-key": key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode(),
        "server-cert": server["environment"]["certificate"],
    }
    endpoint = f"https://{address}"
    return replace(spec, endpoint=endpoint, credential_name=spec.name, credential=credential)


def expel(api: Api, controller: str) -> None:
    """LXD goes on listening, as others may have come to rely on that."""
    for trusted in api.get("/certificates", list[dict[str, Any]], recursion=1):
        if trusted["name"] == _name(controller):
            api.send("DELETE", f"/certificates/{trusted['fingerprint']}")


def _name(controller: str) -> str:
    return f"grigri-{controller}"


def _listen(api: Api, setting: str, bridges: Sequence[str]) -> str:
    host, _, port = setting.rpartition(":")
    if not port.isdecimal() or host.endswith(":"):
        host, port = setting, _PORT
    if is_loopback(host):
        raise PermanentFailure(
            f"LXD listens only on {setting}, which its instances cannot reach",
            cure=f"run 'lxc config unset {_SETTING}', or add --here",
        )
    if host.strip("[]") not in ("", "::", "0.0.0.0"):
        return f"{host}:{port}"
    if not (bridge := next((each for each in bridges if ":" not in each), None)):
        raise PermanentFailure(
            "LXD has no IPv4 address that its instances can reach",
            cure=f"set {_SETTING} to one, or add --here",
        )
    if not setting:
        api.send("PATCH", "", {"config": {_SETTING: f"{bridge}:{port}"}})
    return f"{bridge}:{port}"


def _self_signed(name: str, key: ec.EllipticCurvePrivateKey) -> x509.Certificate:
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    start = datetime.datetime.now(datetime.UTC) - datetime.timedelta(days=1)
    serial = x509.random_serial_number()
    draft = x509.CertificateBuilder(
        subject, subject, key.public_key(), serial, start, start + _LIFETIME
    )
    return draft.sign(key, hashes.SHA384())
