"""Where built and downloaded charms are kept."""

from pathlib import Path

from grigri.client.config.files import user_folder


def cache_folder() -> Path:
    return Path(user_folder("GRIGRI_CACHE", "XDG_CACHE_HOME", "~/.cache"))
