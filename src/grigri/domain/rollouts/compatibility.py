"""Whether two charms can run side by side, as units of one application."""

from collections.abc import Iterator

from grigri.domain.bases import Base
from grigri.domain.charm import CharmMeta
from grigri.domain.errors import Conflict, quoted


def check_side_by_side(old: CharmMeta, new: CharmMeta, new_base: Base | None) -> None:
    """`new_base` is that of the application's new machines, if the refresh changes it."""
    if obstacle := next(_obstacles(old, new, new_base), None):
        raise Conflict(
            f"the new charm cannot run beside the old one, as {obstacle}",
            cure="leave out --rolling to refresh all units at once",
        )


def has_same_endpoint(one: CharmMeta, other: CharmMeta, name: str) -> bool:
    ends = one.all_endpoints.get(name), other.all_endpoints.get(name)
    return len({end and (end.role, end.interface, end.scope) for end in ends}) == 1


def _obstacles(old: CharmMeta, new: CharmMeta, new_base: Base | None) -> Iterator[str]:
    for name in sorted(old.options.keys() & new.options.keys()):
        if (was := old.options[name].type) != (becomes := new.options[name].type):
            yield f"the option {quoted(name)} changes from {was} to {becomes}"
    for name in sorted(old.endpoints.keys() & new.endpoints.keys()):
        # Any other endpoint may change for as long as no relation uses it.
        is_peer = "peer" in (old.endpoints[name].role, new.endpoints[name].role)
        if is_peer and not has_same_endpoint(old, new, name):
            yield f"the peer endpoint {quoted(name)} changes its role or interface"
    for name in sorted(old.storage.keys() | new.storage.keys()):
        if old.storage.get(name) != new.storage.get(name):  # A rollback could not undo that.
            yield f"they declare the storage {quoted(name)} differently"
    if new_base and old.bases and new_base not in old.bases:
        yield f"that does not support {new_base}"
