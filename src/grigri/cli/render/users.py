"""Users as tables, and their times as text."""

from collections.abc import Callable

from grigri.cli.render.table import table
from grigri.wire.requests import Document


def with_connection(user: Document, render: Callable[[float], str]) -> Document:
    seen = user["last-connection"]
    return user | {"last-connection": "never connected" if seen is None else render(seen)}


def user_table(users: list[Document], own_name: str, *, with_dates: bool) -> str:
    rows = [
        [
            user["user-name"] + "*" * (user["user-name"] == own_name),
            user.get("display-name"),
            user["access"],
            *([user["date-created"]] if with_dates else []),
            user["last-connection"] + " (disabled)" * user.get("disabled", False),
        ]
        for user in users
    ]
    dates = ["Date created"] if with_dates else []
    return table(["Name", "Display name", "Access", *dates, "Last connection"], rows)
