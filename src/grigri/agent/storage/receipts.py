"""Mount records: the storage that this machine has mounted, readable without a controller."""

import json
from pathlib import Path

from grigri.agent.layout import Layout
from grigri.agent.storage.disks import Identity
from grigri.domain.frozen import frozen
from grigri.durable import write_durably
from grigri.wire.codec import decode, encode
from grigri.wire.storage import StorageView


@frozen
class Receipt:
    unit: str
    storage: StorageView  # with its location, once it has been in place
    identity: Identity | None
    # The model's last restore, when it was last seen to have this storage. Old agents kept none.
    restored: int | None = None


def receipt_files(layout: Layout) -> list[Path]:
    return sorted(layout.storage_receipts.glob("*.json"))


def receipt_file(layout: Layout, storage: str) -> Path:
    return layout.storage_receipts / f"{storage.replace('/', '-')}.json"


def read_receipt(path: Path) -> Receipt | None:
    """None if it is missing or damaged. The unit's next start writes it again."""
    try:
        return decode(Receipt, json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def read_receipts(layout: Layout) -> list[Receipt]:
    """Outermost first."""
    found = filter(None, map(read_receipt, receipt_files(layout)))
    return sorted(found, key=lambda each: Path(each.storage.mount_point).parts)


def write_receipt(layout: Layout, receipt: Receipt) -> None:
    path = receipt_file(layout, receipt.storage.id)
    content = encode(receipt)
    if not path.exists() or path.read_bytes() != content:  # A full disk must not fail a mount.
        write_durably(path, content)
