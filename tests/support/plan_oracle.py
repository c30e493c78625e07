"""What a model holds, and what a plan's lines say that it will hold.

It reads only what users can: status, config, storage and the plan's text. Both answers are maps
from a kind and a name, like ("unit", "web/0"), to what else is known of that thing.
"""

import re
from collections import Counter

from grigri.wire.documents import GetConfig
from grigri.wire.status import Status
from grigri.wire.storage import ListStorage


def facts(world, model):
    status, found = world.call(Status(), model=model), {}
    for host, machine in status["machines"].items():
        found |= {("machine", name): "" for name in (host, *machine.get("containers", ()))}
    for name, application in status["applications"].items():
        found["application", name] = str(application["charm-rev"])
        found |= {("exposure", name): ""} if application["exposed"] else {}
        for others in application.get("relations", {}).values():
            found |= {_relation(name, each["related-application"]): "" for each in others}
        for unit, details in application.get("units", {}).items():
            found["unit", unit] = details["machine"]
            found |= {("unit", each): unit for each in details.get("subordinates", ())}
    for storage in world.call(ListStorage(), model=model):
        found["storage", storage.id] = storage.attachment.unit if storage.attachment else ""
    if "plain" in status["applications"]:
        size = world.call(GetConfig("plain"), model=model)["settings"]["size"]["value"]
        found["size", "plain"] = str(size)
    return found


def foretold(before, lines):
    """The facts as the lines would leave them. A line that is untrue or unknown is an error."""
    found = dict(before)

    def add(fact, value=""):
        assert fact not in found, line
        found[fact] = value

    def change(fact, old, new):
        assert found[fact] == old != new, line
        found[fact] = new

    for line in lines:
        match line.split():
            case ["add", "application", name, "from", charm, *_]:
                add(("application", name), _revision(charm))
                found |= {("size", name): "1"} if name == "plain" else {}
            case ["add", "machine", name, *_]:
                add(("machine", name))
            case ["add", "unit", name, "on", machine]:
                add(("unit", name), machine)
            case ["add", "a", "unit", "of", name, "beside", principal]:
                add(("unit", f"{name}/{principal}"), principal)
            case ["add", "storage", name, "to", unit, *_]:
                add(("storage", name), unit.removesuffix(":"))
            case ["add", "relation", *ends]:
                add(_relation(*ends))
            case ["attach", "storage", name, "to", unit]:
                change(("storage", name), "", unit)
            case ["detach", "storage", name, "from", unit]:
                if ("storage", name) in found or f"destroy storage {name}" not in lines:
                    change(("storage", name), unit, "")
            case ["remove", "storage", name, "and", "leave", *_]:
                del found["storage", name]
            case ["remove", "relation", *ends]:
                del found[_relation(*ends)]
            case ["remove" | "destroy" | "release", kind, name]:
                del found[kind, name]
                for detail in ("exposure", "size") if kind == "application" else ():
                    found.pop((detail, name), None)
            case ["set", name, "charm:", old, "->", new]:
                change(("application", name), _revision(old), _revision(new))
            case ["set", name, "size:", old, "->", new]:
                change(("size", name), old, new)
            case ["set", _, "storage", *_]:
                pass  # A directive shows in the storage of units that are added later.
            case ["expose", name, "to", *_]:
                add(("exposure", name))
            case ["unexpose", name]:
                del found["exposure", name]
            case _:
                raise AssertionError(f"the oracle does not know {line!r}")
    return found


def comparable(found):
    """A plan does not number a new subordinate unit, so none is compared by its number."""
    return Counter(
        (kind, re.sub(r"^sidecar/.*", "sidecar/N", name), value)
        for (kind, name), value in found.items()
    )


def _relation(*ends):
    return "relation", " ".join(sorted({end.partition(":")[0] for end in ends}))


def _revision(charm):
    return charm.rpartition("-")[2]
