"""history: who changed what in a model, and when."""

import re
import time
from collections.abc import Iterator
from datetime import UTC as UTC_ZONE
from datetime import datetime

from grigri.cli.command import MODEL, UTC, Arguments, Command, count, output_flags
from grigri.cli.output import show
from grigri.cli.render.table import table
from grigri.cli.render.text import plural
from grigri.cli.render.times import date_and_time
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.documents import Json
from grigri.domain.errors import Invalid, Misuse, quoted
from grigri.domain.flags import Flag
from grigri.domain.times import parse_duration, rfc3339
from grigri.wire.change_history import PastChange, ReadHistory


@Command(
    "[<application, unit or machine>]",
    MODEL,
    *output_flags("tabular", "json", "yaml"),
    Flag("user u", "Only this user's changes"),
    Flag("since", "Only changes since a time, like 2h, 7d, 2030-01-31 or 2030-01-31T14:00"),
    Flag("limit n", "How many of the newest changes to show", read=count, default=100),
    UTC,
)
def history(args: Arguments) -> None:
    """Show each change to the model: who made it and when, with old and new values.

    Its lines are those that --dry-run would have printed.

    Examples:
        grigri history
        grigri history web --since 2h
        grigri history --user ops -n 5 --format json
    """
    if args.limit < 1:
        raise Misuse("-n must be at least 1")
    since = _moment(args.since, utc=args.utc) if "since" in args.given else 0
    with Client.for_model(args.model) as client:
        found = client.call(ReadHistory(args.word(0) or "", args.user or "", since, args.limit))
    rows = [row for change in found for row in _rows(change, args.utc)]
    headers = ("Time", "User", "Request", "Change")
    show(args, list(map(_document, found)), lambda: table(headers, rows) if rows else "")
    if not found and args.format == "tabular":
        terminal.note("No such change is on record")
    elif len(found) == args.limit and "limit" not in args.given:
        terminal.note(f"These are the newest {args.limit}; raise -n to see earlier ones")


def _moment(text: str, *, utc: bool) -> float:
    """A time with no zone is read in the one in which times are shown."""
    try:
        if days := re.fullmatch("([0-9]{1,4})d", text):
            return time.time() - int(days[1]) * 86400
        if not re.match("[0-9]{4}-", text):
            return max(time.time() - parse_duration(text), 0)
        moment = datetime.fromisoformat(text)
        return (moment.replace(tzinfo=moment.tzinfo or UTC_ZONE) if utc else moment).timestamp()
    except (Invalid, ValueError, OverflowError):
        raise Misuse(
            f"--since {quoted(text)} is neither a duration nor a time",
            cure="write it like 2h, 7d, 2030-01-31 or 2030-01-31T14:00",
        ) from None


def _rows(change: PastChange, utc: bool) -> Iterator[tuple[str, ...]]:
    user = f"controller for {change.user}" if change.automatic else change.user
    first, *others = *change.changes, *(f"then {line}" for line in change.consequences)
    yield date_and_time(change.time, utc), user, change.request, first
    if change.omitted:
        others.append(f"({plural(change.omitted, 'more line')})")
    yield from (("", "", "", line) for line in others)


def _document(change: PastChange) -> Json:
    return vars(change) | {
        "time": rfc3339(change.time),
        "changes": list(change.changes),
        "consequences": list(change.consequences),
    }
