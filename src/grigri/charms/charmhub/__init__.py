"""Stores of charms: Charmhub, or a folder that stands in for it."""

import os
from pathlib import Path

from grigri.charms.charmhub.listings import Progress, Store


def open_store(url: str, cache: Path, progress: Progress) -> Store:
    if url.lower().startswith(("http://", "https://")):
        from grigri.charms.charmhub.online import OnlineStore

        return OnlineStore(url, cache, progress)
    from grigri.charms.charmhub.folder import FolderStore

    # Unlike pathlib's, this leaves an unknown ~user as it is.
    return FolderStore(Path(os.path.expanduser(url.removeprefix("file://"))))  # noqa: PTH111
