"""Times in the fields of Juju's API that may be null. `domain.times` writes those that may not."""

from datetime import UTC, datetime


def timestamp(seconds: float | None) -> str | None:
    if not seconds:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")
