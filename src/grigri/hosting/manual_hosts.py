"""Shell scripts that authorize and revoke the controller's SSH key on a manual host.

The controller has a key for each host. The client authorizes it for a day; the launch makes that
permanent, and removal revokes it. So a request that is refused or interrupted leaves no lasting
access.
"""

import shlex

CLEANER = "/usr/local/sbin/remove-grigri-services"
_COMMENT = "grigri-controller"
_FILE = ".ssh/authorized_keys"


def authorize_for_a_day(public_key: str) -> str:
    """A script for the login's own user, like the two below."""
    expiry = "$(env -u TZ date -d tomorrow +%Y%m%d%H%M)"
    line = f'"restrict,expiry-time=\\"{expiry}\\" "{shlex.quote(public_key)} {_COMMENT}'
    return _rewrite(_without(public_key), f"echo {line}")


def authorize_permanently(public_key: str) -> str:
    """It also sweeps out the keys of introductions that came to nothing."""
    unused = f"sed '/^restrict,expiry-time=.* {_COMMENT}$/d'"
    line = shlex.quote(f"restrict {public_key} {_COMMENT}")
    return _rewrite(f"{_without(public_key)} | {unused}", f"echo {line}")


def revoke_key(public_key: str) -> str:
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
