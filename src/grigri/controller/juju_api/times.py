"""Times as Juju's API carries them."""

from datetime import UTC, datetime


def timestamp(seconds: float | None) -> str | None:
    if not seconds:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")
