"""Where a PostgreSQL URL leads. It may hold a password, so no message repeats it."""

import re
from ipaddress import ip_address
from urllib.parse import unquote

from grigri.domain.errors import Invalid
from grigri.domain.loopback import is_loopback

_PARTS = re.compile(r"\w+://(?:[^@/]*@)?(?P<hosts>[^/?]*)[^?]*\??(?P<query>.*)", re.DOTALL)


def check_reachable_by_others(url: str) -> None:
    """Refuse a URL that leads each host to itself. No URL means SQLite, and passes."""
    if url and any(map(is_own_host, _hosts(url))):
        raise Invalid(
            "the database's URL names a socket or a loopback address, "
            "which another machine cannot reach",
            cure="give --database a URL with the server's name or address on the network",
        )


def _hosts(url: str) -> list[str]:
    """As libpq reads them: `hostaddr` comes before `host`, and that before the URL's own."""
    parts = _PARTS.fullmatch(url)
    if parts is None:
        raise Invalid("the database's URL is not like postgresql://host/name")
    query = dict(pair.partition("=")[::2] for pair in parts["query"].split("&"))
    if named := query.get("hostaddr") or query.get("host"):
        return unquote(named).split(",")
    return [unquote(re.sub(r":\d*$", "", each)).strip("[]") for each in parts["hosts"].split(",")]


def is_own_host(host: str) -> bool:
    try:
        return is_loopback(host) or ip_address(host).is_unspecified
    except ValueError:
        return host[:1] in ("", "/", "@")  # a Unix socket
