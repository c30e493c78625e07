"""The reply to `ListStorage`, as the three lists that Juju's API has for it."""

from dataclasses import dataclass

from grigri.controller.juju_api.formats.tags import tag
from grigri.domain.times import timestamp
from grigri.wire.requests import Document

_KINDS = {"block": 1, "filesystem": 2}


@dataclass(frozen=True)
class StorageDetails:
    listed: Document

    def instances(self) -> list[Document]:
        return [self._instance(name) for name in self.listed.get("storage", ())]

    def filesystems(self, machines: tuple[str, ...] = ()) -> list[Document]:
        return self._backings("filesystem", machines)

    def volumes(self, machines: tuple[str, ...] = ()) -> list[Document]:
        return self._backings("volume", machines)

    def _instance(self, name: str) -> Document:
        storage = self.listed["storage"][name]
        attachments = {
            tag("unit", unit): {
                "storage-tag": tag("storage", name),
                "unit-tag": tag("unit", unit),
                "machine-tag": tag("machine", each["machine"]),
                "location": each.get("location", ""),
                "life": each["life"],
            }
            for unit, each in storage.get("attachments", {}).get("units", {}).items()
        }
        return _standing(storage) | {
            "storage-tag": tag("storage", name),
            "owner-tag": next(iter(attachments), ""),
            "kind": _KINDS[storage["kind"]],
            "persistent": storage["persistent"],
            "attachments": attachments,
        }

    def _backings(self, kind: str, machines: tuple[str, ...]) -> list[Document]:
        """All, or those that are attached to one of the machines, which are tags."""
        every = [self._backing(kind, *each) for each in self.listed.get(f"{kind}s", {}).items()]
        return [e for e in every if not machines or e["machine-attachments"].keys() & set(machines)]

    def _backing(self, kind: str, number: object, backing: Document) -> Document:
        info = {key: backing[key] for key in ("pool", "size", "persistent") if key in backing}
        return _standing(backing) | {
            f"{kind}-tag": tag(kind, str(number)),
            "info": info | {f"{kind}-id": backing.get("provider-id", "")},
            "storage": self._instance(backing["storage"]),
            "machine-attachments": {
                tag("machine", machine): {
                    key.replace("device", "device-name"): value for key, value in each.items()
                }
                for machine, each in backing.get("attachments", {}).get("machines", {}).items()
            },
        }


def _standing(thing: Document) -> Document:
    status = thing["status"]
    return {
        "life": thing["life"],
        "status": {
            "status": status["current"],
            "info": status.get("message", ""),
            "since": timestamp(status["since"]),
        },
    }
