"""Stores of charms: Charmhub, or a folder that stands in for it."""

from pathlib import Path

from grigri.charms.charmhub.listings import Progress, Store


def open_store(url: str, cache: Path, progress: Progress) -> Store:
    if url.lower().startswith(("http://", "https://")):
        from grigri.charms.charmhub.online import OnlineStore

        return OnlineStore(url, cache, progress)
    from grigri.charms.charmhub.folder import FolderStore

    return FolderStore(Path(url.removeprefix("file://")).expanduser())
