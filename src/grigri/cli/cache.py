"""Released names whose home is `grigri.client.cache`."""

from grigri.client.cache import cache_folder

__all__ = ["cache_folder"]
