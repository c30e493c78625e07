"""A connection from what a program gives in place of the client files, checked before any use."""

import re
import ssl
from collections.abc import Sequence

from grigri.domain.errors import Invalid, quoted
from grigri.wire.connection import Connection


def connection_to(addresses: Sequence[str], ca_cert: str, user: str, password: str) -> Connection:
    if not addresses:
        raise Invalid("no address was given", cure="give the controller's HOST:PORT")
    for address in addresses:
        match = re.fullmatch(r"(?:[\w-]{1,63}(?:\.[\w-]{1,63})*|\[[\w:.%]+\]):(\d{1,5})", address)
        if not match or int(match[1]) > 65535:
            raise Invalid(f"{quoted(address)} is not an address", cure="write it as HOST:PORT")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=ca_cert)
    except (ssl.SSLError, TypeError, ValueError):
        raise Invalid(
            "ca_cert is not a certificate",
            cure="give the PEM text that 'grigri show-controller' prints",
        ) from None
    return Connection(list(addresses), ca_cert=ca_cert, user=user, password=password)
