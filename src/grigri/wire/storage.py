"""What a unit sees of its storage."""

from dataclasses import dataclass


@dataclass(frozen=True)
class StorageView:
    id: str  # like data/0
