"""Whose certificate a cloud's endpoint may show, by its `ca-certificates` and `skip-tls-verify`."""

import hashlib
import ssl
import threading
from pathlib import Path

from grigri.clouds.protocol import PermanentFailure
from grigri.domain.cloud import CloudSpec
from grigri.durable import write_durably

_writing = threading.Lock()


def skips_verification(spec: CloudSpec) -> bool:
    return spec.config.get("skip-tls-verify") is True


def tls_context(spec: CloudSpec) -> ssl.SSLContext:
    """It trusts the host's authorities and the cloud's."""
    context = ssl.create_default_context()
    _add_authorities(context, spec)
    return context


def authorities_file(spec: CloudSpec, folder: Path) -> str | None:
    """The cloud's authorities, if it names any, for an SDK that takes only a path."""
    if skips_verification(spec) or not spec.config.get("ca-certificates"):
        return None
    _add_authorities(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), spec)
    content = "\n".join(spec.config["ca-certificates"]).encode()
    path = folder / f"{hashlib.sha256(content).hexdigest()}.pem"
    with _writing:
        if not path.exists():
            write_durably(path, content)
    return str(path)


def refuse_if_untrusted(error: Exception, service: str) -> None:
    """SDKs wrap OpenSSL's error in their own, which keep only its text."""
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        raise PermanentFailure(
            f"the certificate of {service} is not trusted",
            cure="check the cloud's endpoint, or give it ca-certificates",
        ) from None


def _add_authorities(context: ssl.SSLContext, spec: CloudSpec) -> None:
    for certificate in spec.config.get("ca-certificates", ()):
        try:
            context.load_verify_locations(cadata=certificate)
        except (ssl.SSLError, TypeError, ValueError):
            cause = "one of the cloud's ca-certificates is not a certificate in PEM"
            raise PermanentFailure(cause, cure="fix it with 'grigri update-cloud'") from None
