"""What Juju's documents have in common."""

from typing import Any


def without_blanks(document: dict[str, Any]) -> dict[str, Any]:
    """Juju leaves out what is empty, zero or false."""
    return {key: value for key, value in document.items() if value}
