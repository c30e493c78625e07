"""Tables of storage."""

from grigri.cli.render.table import table
from grigri.domain.storage import Directive
from grigri.wire.storage import StorageInfo


def storage_table(listed: list[StorageInfo], color: bool = False) -> str:
    """Empty if there is no storage."""
    rows = []
    for each in listed:
        unit, location = (each.attachment.unit, each.location) if each.attachment else ("", "")
        what = unit, each.id, each.kind, each.pool, location, _size(each.size_mib)
        rows.append((*what, each.status.state, each.message))
    headers = "Unit", "Storage ID", "Type", "Pool", "Mountpoint", "Size", "Status", "Message"
    return table(headers, rows, states=["Status"], color=color) if rows else ""


def directives_table(directives: dict[str, Directive]) -> str:
    rows = [
        (name, each.pool or "", _size(each.size_mib or 0), str(each.count))
        for name, each in sorted(directives.items())
    ]
    return table(("Storage", "Pool", "Size", "Count"), rows)


def _size(mebibytes: int) -> str:
    return f"{mebibytes} MiB" if mebibytes < 1024 else f"{mebibytes / 1024:.1f} GiB"
