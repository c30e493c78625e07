"""The value of --database. It may hold a password, so no message repeats it."""

import os
from urllib.parse import quote

from grigri.domain.errors import Invalid

_MAX_LENGTH = 4096
_FORM = "write it like postgresql://user@host1,host2:5432/name"


def read_database_url(given: str | None) -> str:
    """A password can stay off the command line, in a file or in PGPASSWORD."""
    if given is None:
        return ""
    if given.startswith("@"):
        with open(os.path.expanduser(given[1:]), encoding="utf-8-sig", errors="replace") as file:
            given = file.read(_MAX_LENGTH + 1)
    scheme, _, rest = given.strip().partition("://")
    if scheme.lower().partition("+")[0] not in ("postgresql", "postgres"):
        raise Invalid("--database takes a PostgreSQL URL", cure=_FORM)
    if len(given) > _MAX_LENGTH or not rest.isprintable():
        raise Invalid(f"the database's URL must be one line of at most {_MAX_LENGTH} characters")
    has_password = "password=" in rest or ":" in rest.rpartition("@")[0]
    if (password := os.environ.get("PGPASSWORD")) and not has_password:
        rest += f"{'&' if '?' in rest else '?'}password={quote(password, safe='')}"
    return f"postgresql://{rest}"
