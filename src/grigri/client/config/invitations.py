"""Registration strings: what a new user's client needs to find, trust and join a controller."""

import base64
import json
import ssl
import zlib
from dataclasses import asdict, dataclass, field

from grigri.client.config.files import is_address
from grigri.domain.errors import Invalid
from grigri.wire.codec import decode

_MAX_BYTES = 64 * 1024


@dataclass(frozen=True)
class Invitation:
    user: str
    controller: str
    addresses: tuple[str, ...]
    ca_cert: str
    token: str = field(repr=False)

    def text(self) -> str:
        packed = zlib.compress(json.dumps(asdict(self)).encode())
        return base64.urlsafe_b64encode(packed).decode().rstrip("=")


def parse_invitation(text: str) -> Invitation:
    """White space is ignored, as mail wraps a long line."""
    try:
        packed = base64.urlsafe_b64decode("".join(text.split()) + "==")
        unpacked = zlib.decompressobj().decompress(packed, _MAX_BYTES)
        invitation = decode(Invitation, json.loads(unpacked))
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=invitation.ca_cert)
        if _is_whole(invitation):
            return invitation
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        RecursionError,
        OSError,
        zlib.error,
    ):
        pass
    raise Invalid(
        "the registration string is not valid", cure="copy all of what 'grigri add-user' printed"
    )


def _is_whole(invitation: Invitation) -> bool:
    texts = (invitation.user, invitation.controller, invitation.token)
    return all(isinstance(text, str) for text in texts) and all(
        map(is_address, invitation.addresses)
    )
