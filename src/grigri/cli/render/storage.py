"""Tables of storage."""

from grigri.cli.render.table import table
from grigri.wire.requests import Document


def storage_table(document: Document, color: bool = False) -> str:
    """Empty if there is no storage."""
    sections = (document.get(key, {}) for key in ("filesystems", "volumes"))
    backings = {each["storage"]: each for section in sections for each in section.values()}
    rows = []
    for name, storage in document.get("storage", {}).items():
        units = storage.get("attachments", {}).get("units", {})
        unit = next(iter(units), "")
        backing, status = backings[name], storage["status"]
        what = unit, name, storage["kind"], backing["pool"], units.get(unit, {}).get("location")
        rows.append((*what, _size(backing["size"]), status["current"], status.get("message")))
    headers = "Unit", "Storage ID", "Type", "Pool", "Mountpoint", "Size", "Status", "Message"
    return table(headers, rows, states=["Status"], color=color) if rows else ""


def _size(mebibytes: int) -> str:
    return f"{mebibytes} MiB" if mebibytes < 1024 else f"{mebibytes / 1024:.1f} GiB"
