"""Stores of charms: Charmhub, or a folder that stands in for it."""

import os
from pathlib import Path

from grigri.charms.charmhub.listings import Progress, Store
from grigri.domain.variables import defaults_from_environment


def store_url(setting: str, *, is_default: bool) -> str:
    """$CHARMHUB_URL replaces the default, and never a URL that someone has set."""
    return (defaults_from_environment().get("charmhub-url") if is_default else None) or setting


def is_online(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def open_store(url: str, cache: Path, progress: Progress) -> Store:
    if is_online(url):
        from grigri.charms.charmhub.online import OnlineStore

        return OnlineStore(url, cache, progress)
    from grigri.charms.charmhub.folder import FolderStore

    # Unlike pathlib's, this leaves an unknown ~user as it is.
    return FolderStore(Path(os.path.expanduser(url.removeprefix("file://"))))  # noqa: PTH111
