"""Released names whose home is `grigri.client.store_entries`."""

from grigri.client.store_entries import (
    HOST_ARCH,
    StoreEntry,
    look_up,
    store_at,
    store_of,
    wanted_charm,
)

__all__ = ["HOST_ARCH", "StoreEntry", "look_up", "store_at", "store_of", "wanted_charm"]
