"""What a client and the manual provider agree on about a host.

The controller has a key for each host. The client lets it in for a day; the launch makes that
lasting, and removal ends it. So a request that is refused or cut off leaves no lasting way in.
"""

import shlex
from dataclasses import field

from grigri.domain.frozen import frozen
from grigri.wire.requests import ModelRequest

CLEANER = "/usr/local/sbin/remove-grigri-services"
_COMMENT = "grigri-controller"
_FILE = ".ssh/authorized_keys"


@frozen
class HostFacts:
    user: str
    address: str  # a host name or an IP address
    port: int
    host_keys: tuple[str, ...]
    base: str
    python: str
    hardware: dict[str, str]  # arch, cores and mem


@frozen
class IntroduceHost(ModelRequest[None]):
    """Make an `ssh:` placement usable. It is refused unless the controller can log in."""

    directive: str
    facts: HostFacts
    public_key: str  # its kind and data, with no comment
    private_key: str = field(repr=False)


def admit_for_a_day(public_key: str) -> str:
    """A script for the login's own user, like the two below."""
    expiry = "$(env -u TZ date -d tomorrow +%Y%m%d%H%M)"
    line = f'"restrict,expiry-time=\\"{expiry}\\" "{shlex.quote(public_key)} {_COMMENT}'
    return _rewrite(_without(public_key), f"echo {line}")


def admit_for_good(public_key: str) -> str:
    """It also sweeps out the keys of introductions that came to nothing."""
    unused = f"sed '/^restrict,expiry-time=.* {_COMMENT}$/d'"
    line = shlex.quote(f"restrict {public_key} {_COMMENT}")
    return _rewrite(f"{_without(public_key)} | {unused}", f"echo {line}")


def shut_out(public_key: str) -> str:
    return _rewrite(_without(public_key), "true")


def _without(public_key: str) -> str:
    return f"{{ grep -avF -e {shlex.quote(public_key)} {_FILE} || [ $? = 1 ]; }}"


def _rewrite(kept: str, added: str) -> str:
    """The file is replaced whole, so that no crash or full disk can lock its user out."""
    return f"""
set -e
cd
umask 077
mkdir -p .ssh
touch {_FILE}
file=$(readlink -f {_FILE})
cat "$file" >/dev/null
draft=$(mktemp "$file.XXXXXX")
trap 'rm -f "$draft"' EXIT
{kept} > "$draft"
{added} >> "$draft"
sync "$draft"
mv "$draft" "$file"
"""
