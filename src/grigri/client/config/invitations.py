"""Registration strings: what a new user's client needs to find, trust and join a controller.

They have Juju's format, so either program takes what the other printed.
"""

import base64
import json
import ssl
import zlib
from contextlib import closing
from dataclasses import dataclass, field

from grigri.client.config.files import is_address
from grigri.domain.errors import Invalid
from grigri.domain.passwords import authority_proof
from grigri.wire.codec import decode
from grigri.wire.connection import Connection
from grigri.wire.requests import send
from grigri.wire.users import ShowAuthority, spent_invitation

_MAX_BYTES = 64 * 1024
_DER_SEQUENCE = b"\x30"


@dataclass(frozen=True)
class Invitation:
    user: str
    controller: str
    addresses: tuple[str, ...]
    token: str = field(repr=False)
    ca_cert: str = ""  # only in a string of the first release

    def text(self) -> str:
        from pyasn1.codec.der.encoder import encode
        from pyasn1.type.char import UTF8String
        from pyasn1.type.univ import OctetString, Sequence, SequenceOf

        addresses, record = SequenceOf(), Sequence()
        addresses.extend(map(UTF8String, self.addresses))
        name, proxy = UTF8String(self.controller), UTF8String("")
        parts = UTF8String(self.user), addresses, OctetString(self.token), name, proxy
        for position, part in enumerate(parts):
            record[position] = part
        packed = encode(record)
        # Padded with zeros, as Juju insists on the "=" that a double click would leave out.
        return base64.urlsafe_b64encode(packed + bytes(-len(packed) % 3)).decode()

    def authority(self) -> str:
        """The controller's CA. It is believed only from one who shows that they hold the token."""
        if self.ca_cert:
            return self.ca_cert
        with closing(Connection(list(self.addresses), unverified=True)) as connection:
            told = send(connection, ShowAuthority(self.user))
        if told.proof != authority_proof(self.token, told.ca_cert):
            raise spent_invitation()
        return told.ca_cert


def parse_invitation(text: str) -> Invitation:
    """White space is ignored, as mail wraps a long line."""
    from pyasn1.error import PyAsn1Error

    try:
        packed = base64.urlsafe_b64decode("".join(text.split()) + "==")
        invitation = _from_der(packed) if packed.startswith(_DER_SEQUENCE) else _from_json(packed)
        if _is_whole(invitation):
            return invitation
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        OverflowError,
        RecursionError,
        OSError,
        PyAsn1Error,
        zlib.error,
    ):
        pass
    raise Invalid(
        "the registration string is not valid", cure="copy all of what 'grigri add-user' printed"
    )


def _from_der(packed: bytes) -> Invitation:
    from pyasn1.codec.der import decoder

    record, _padding = decoder.decode(packed)
    user, addresses, token, name = (record[position] for position in range(4))
    # Juju writes a user's name as it was typed.
    return Invitation(str(user).lower(), str(name), tuple(map(str, addresses)), str(token))


def _from_json(packed: bytes) -> Invitation:
    unpacked = zlib.decompressobj().decompress(packed, _MAX_BYTES)
    invitation = decode(Invitation, json.loads(unpacked))
    ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=invitation.ca_cert)
    return invitation


def _is_whole(invitation: Invitation) -> bool:
    texts = (invitation.user, invitation.controller, invitation.token)
    return all(isinstance(text, str) for text in texts) and all(
        map(is_address, invitation.addresses)
    )
