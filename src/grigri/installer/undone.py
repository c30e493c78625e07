"""What restoring a backup would undo in the models of a controller that is running."""

import copy
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import msgspec

from grigri.client.api import Client
from grigri.domain.errors import Invalid
from grigri.domain.names import natural_order
from grigri.hosting.backup_archive import Piece
from grigri.wire.charms import FindCharm
from grigri.wire.snapshot import ReadSnapshot

_MOST_NAMES = 10


@dataclass
class Contents:
    """Of one model."""

    charms: dict[str, str] = field(default_factory=dict)  # URLs by application
    digests: dict[str, str] = field(default_factory=dict)  # by URL
    units: set[str] = field(default_factory=set)
    machines: set[str] = field(default_factory=set)


def backed_up(pieces: Iterable[Piece]) -> dict[str, Contents]:
    """By model UUID. Every schema has these columns."""
    found: defaultdict[str, Contents] = defaultdict(Contents)
    try:
        for table, piece in pieces:
            if table in ("applications", "charms", "units", "machines"):
                names, rows = msgspec.msgpack.decode(piece)
                for row in (dict(zip(names, each, strict=True)) for each in rows):
                    _note(found[row["model"]], table, row)
    except (KeyError, TypeError, ValueError, RecursionError):
        raise Invalid("its tables cannot be read", cure="use another backup") from None
    return found


def _note(model: Contents, table: str, row: dict[str, str]) -> None:
    if table == "applications" and not row["remote"]:
        model.charms[row["name"]] = row["charm"]
    elif table == "charms":
        model.digests[row["url"]] = row["digest"]
    elif table == "units":
        model.units.add(row["name"])
    elif table == "machines":
        model.machines.add(row["id"])


def running(client: Client, uuid: str) -> Contents:
    client = copy.copy(client)
    client.model = uuid
    snapshot = client.call(ReadSnapshot())
    charms = {name: each.charm.url for name, each in snapshot.applications.items()}
    digests = {url: client.call(FindCharm(url)).digest for url in set(charms.values())}
    machines = {name for name, each in snapshot.machines.items() if each.base}
    return Contents(charms, digests, set(snapshot.units), machines)


def undone(now: Contents, then: Contents) -> Iterator[str]:
    for name in sorted(now.charms.keys() & then.charms.keys()):
        new, old = now.charms[name], then.charms[name]
        if new != old or now.digests[new] != then.digests.get(old):
            other = "another charm named " if new == old else ""
            yield f'"{name}" goes back from {new} to {other}{old}, and runs upgrade-charm'
    for kind, current, saved in (
        ("applications", set(now.charms), set(then.charms)),
        ("units", now.units, then.units),
        ("machines", now.machines, then.machines),
    ):
        if lost := current - saved:
            yield f"it forgets the {kind} {_listed(lost)}"
        if back := saved - current:
            yield f"it gets back the removed {kind} {_listed(back)}"


def _listed(names: set[str]) -> str:
    shown = ", ".join(sorted(names, key=natural_order)[:_MOST_NAMES])
    return shown if len(names) <= _MOST_NAMES else f"{shown} and {len(names) - _MOST_NAMES} more"
