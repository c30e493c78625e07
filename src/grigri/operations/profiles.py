"""The LXD profiles that charms bring."""

from grigri.domain.charm import CharmMeta
from grigri.operations.scope import ModelScope


def check_profile(meta: CharmMeta, *, force: bool) -> None:
    del meta, force


def profiles_changed(model: ModelScope, machine: str) -> None:
    """A unit whose charm has, or had, a profile has come, gone or been refreshed."""
    del model, machine
