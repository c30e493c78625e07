"""Where secrets follow the lives of units, applications and relations."""

from collections.abc import Sequence

from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Unit
from grigri.wire.secrets import SecretChange, SecretsView


def secrets_view(model: ModelScope, unit: Unit, *, leader: bool) -> SecretsView:
    del model, unit, leader
    return SecretsView()


def commit_secret_changes(model: ModelScope, unit: Unit, changes: Sequence[SecretChange]) -> None:
    del model, unit, changes


def forget_owner(model: ModelScope, name: str) -> None:
    """A unit or an application is about to be deleted."""
    del model, name


def forget_relation(model: ModelScope, relation: int) -> None:
    """A relation is about to be deleted."""
    del model, relation


def check_deadlines(model: ModelScope, subject: str) -> float | None:
    """A job: rotation and expiry."""
    del model, subject
    return None
