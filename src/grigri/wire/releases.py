"""The one check of releases between a client and its controller. It costs no round trip.

A client ends each request's path with its release. A controller of another release refuses that
before it does anything, and so does 0.1.0, to which it is an unknown path. Releases that differ
only in their last number speak alike. A path without a release is served as it is.
"""

from grigri import VERSION
from grigri.domain.errors import Unsupported, quoted

SEPARATOR = "@"
SUFFIX = f"{SEPARATOR}{VERSION}"
# Its client states no release, and nor do its controller's refusals.
FIRST_RELEASE = "0.1.0"


def check_releases(*, client: str, controller: str) -> None:
    if numbers(client)[:2] > numbers(controller)[:2]:
        raise Unsupported(
            f"the controller runs grigri {controller}, which is older than this client's {client}",
            cure="run 'grigri upgrade-controller'",
        )
    if numbers(client)[:2] < numbers(controller)[:2]:
        raise Unsupported(
            f"the controller runs grigri {controller}, which is newer than this client's {client}",
            cure=f"install grigri {controller}",
        )


def numbers(release: str) -> list[int]:
    parts = release.split(".")
    if len(parts) != 3 or not all(part.isdecimal() and len(part) < 10 for part in parts):
        raise Unsupported(f"{quoted(release)} is not a release of grigri, like {VERSION}")
    return list(map(int, parts))
