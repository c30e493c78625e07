"""Where storage follows the lives of applications, units, machines and models."""

from collections.abc import Mapping, Sequence

from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine
from grigri.wire.requests import Document
from grigri.wire.storage import StorageView


def set_directives(model: ModelScope, application: Application, given: Mapping[str, str]) -> None:
    """At deploy, before its units, and at refresh, once it has its new charm."""
    del model, application, given


def directives_of(model: ModelScope, application: Application) -> dict[str, str]:
    """Its directives as `--storage` and bundles write them."""
    del model, application
    return {}


def give_storage(model: ModelScope, unit: Unit, existing: Sequence[str]) -> None:
    """A unit has been added. `existing` is from --attach-storage."""
    del model, unit, existing


def doom_storage(model: ModelScope, unit: str) -> None:
    """The unit's storage is to be destroyed when it is detached."""
    del model, unit


def let_go_of_unit(model: ModelScope, unit: Unit) -> None:
    """A unit is about to be deleted, perhaps by force."""
    del model, unit


def let_go_of_machine(model: ModelScope, machine: Machine) -> None:
    """A machine whose instance has been released is about to be deleted."""
    del model, machine


def retire_storage(model: ModelScope, *, destroy: bool, release: bool) -> None:
    """The model is being destroyed. Refuses if storage would outlive it and neither is given."""
    del model, destroy, release


def holds_model(model: ModelScope) -> bool:
    del model
    return False


def storage_view(model: ModelScope, unit: Unit) -> dict[str, StorageView]:
    del model, unit
    return {}


def storage_status(model: ModelScope) -> Document:
    del model
    return {}


def unsettled_storage(model: ModelScope, names: Sequence[str]) -> tuple[list[str], list[str]]:
    """For `wait`: failures, each with its cure, and what is pending."""
    del model, names
    return [], []


def add_storage_for_hook(model: ModelScope, unit: Unit, name: str, count: int) -> None:
    del model, unit, name, count
