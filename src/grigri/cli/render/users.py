"""Users as documents and tables."""

from collections.abc import Callable, Iterable, Mapping

from grigri.cli.render.table import table
from grigri.domain.documents import Json, hyphenated, without_blanks
from grigri.wire.users import Grantee, UserInfo

NEVER_CONNECTED = "never connected"

_Time = Callable[[float], str]


def user_document(user: UserInfo, time: _Time) -> Json:
    dates = {"date_created": time(user.date_created), "last_connection": last_seen(user, time)}
    return without_blanks(hyphenated(user, **dates))


def grantee_documents(users: Mapping[str, Grantee], time: _Time) -> Json:
    return {
        name: without_blanks(hyphenated(user, last_connection=last_seen(user, time)))
        for name, user in users.items()
    }


def user_table(users: Iterable[UserInfo], own_name: str, time: _Time) -> str:
    rows = [
        [
            user.user_name + "*" * (user.user_name == own_name),
            user.display_name,
            user.access,
            time(user.date_created),
            last_seen(user, time) + " (disabled)" * user.disabled,
        ]
        for user in users
    ]
    return table(("Name", "Display name", "Access", "Date created", "Last connection"), rows)


def grantee_table(users: Mapping[str, Grantee], own_name: str, time: _Time) -> str:
    rows = [
        [name + "*" * (name == own_name), user.display_name, user.access, last_seen(user, time)]
        for name, user in users.items()
    ]
    return table(("Name", "Display name", "Access", "Last connection"), rows)


def last_seen(user: UserInfo | Grantee, time: _Time) -> str:
    return NEVER_CONNECTED if user.last_connection is None else time(user.last_connection)
