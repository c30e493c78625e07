"""The flags that adjust a bundle: --map-machines and --storage."""

from collections.abc import Sequence
from dataclasses import replace

from grigri.domain.bundles.bundle import Bundle, MachineMap
from grigri.domain.bundles.targets import is_machine_number
from grigri.domain.errors import Misuse, NotFound, quoted


def machine_map(text: str | None) -> MachineMap:
    items = [item.strip() for item in text.split(",")] if text else []
    pairs: dict[str, str] = {}
    for item in (each for each in items if each != "existing"):
        ours, _, theirs = (part.strip() for part in item.partition("="))
        if not (is_machine_number(ours) and is_machine_number(theirs)) or ours in pairs:
            raise Misuse(
                f"invalid --map-machines item {quoted(item)}",
                cure='use "existing", or a pair like 1=4 for each bundle machine at most once',
            )
        pairs[ours] = theirs
    return MachineMap(pairs, "existing" in items)


def with_storage(bundle: Bundle, flags: Sequence[str]) -> Bundle:
    applications = dict(bundle.applications)
    for flag in flags:
        key, equals, directive = flag.partition("=")
        name, _, storage = key.partition(":")
        if not (equals and storage):
            raise Misuse(
                f"invalid --storage {quoted(flag)}", cure="for a bundle, write it like db:data=10G"
            )
        if name not in applications:
            raise NotFound(f"--storage names {quoted(name)}, which the bundle does not have")
        directives = applications[name].storage | {storage: directive}
        applications[name] = replace(applications[name], storage=directives)
    return replace(bundle, applications=applications)
