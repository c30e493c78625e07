"""Where offers meet relations, removal and status."""

from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Application
from grigri.wire.requests import Document


def consume_if_offer(model: ModelScope, word: str) -> str:
    """For `integrate`: consume an offer that is named by its URL, and give its name here."""
    del model
    return word


def check_no_consumers(model: ModelScope, application: Application, *, force: bool) -> None:
    del model, application, force


def offers_status(model: ModelScope) -> Document:
    """Status's "offers" and "application-endpoints", where there are any."""
    del model
    return {}
