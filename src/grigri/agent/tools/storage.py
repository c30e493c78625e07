"""Tools for storage."""

import re

from grigri.agent.tools.command import Call, Tool
from grigri.domain.errors import Invalid, Misuse, NotFound, quoted
from grigri.domain.flags import Flag
from grigri.domain.names import natural_order
from grigri.domain.storage import storage_name


def storage_get(call: Call) -> object:
    """Print the kind and the location of a storage instance, or one of them."""
    [key] = call.at_most(1)
    name = call.flags.get("s") or (call.context.hook.storage if call.context.hook else "")
    if not name:
        raise Misuse("no storage instance specified")
    storage = call.context.unit.storage.get(name)
    if storage is None or not storage.location:
        cause = f"storage {quoted(name)} not found"
        raise call.flags.invalid("s", cause) if call.flags.get("s") else NotFound(cause)
    values = {"kind": storage.kind, "location": storage.location}
    if key and key not in values:
        raise Invalid(f"invalid storage attribute {quoted(key)}", cure="use kind or location")
    return values[key] if key else values


def storage_list(call: Call) -> object:
    """List the unit's attached storage, or only that of one name."""
    [name] = call.at_most(1)
    attached = [each.id for each in call.context.unit.storage.values() if each.location]
    chosen = [each for each in attached if name in ("", storage_name(each))]
    return sorted(chosen, key=natural_order)


def storage_add(call: Call) -> None:
    """Add storage to the unit, once the hook has succeeded."""
    if not call.words:
        raise Misuse("storage add requires a storage directive")
    counts: dict[str, int] = {}
    for word in call.words:
        if not (match := re.fullmatch(r"([^=]+)(?:=([1-9][0-9]{0,8}))?", word)):
            raise Misuse(
                "only a count, of 1 or more, can be specified", cure="write it like data=2"
            )
        if match[1] in counts:
            raise Misuse(f"storage {quoted(match[1])} specified more than once")
        counts[match[1]] = int(match[2] or 1)
    added = call.context.pending.added_storage
    added.update({name: added.get(name, 0) + count for name, count in counts.items()})


_INSTANCE = Flag("s", "the storage's id, like data/0")

TOOLS = (
    Tool("storage-get", "[<key>]", storage_get, (_INSTANCE,), prints=True),
    Tool("storage-list", "[<storage-name>]", storage_list, prints=True),
    Tool("storage-add", "<storage-name>[=<count>] ...", storage_add),
)
