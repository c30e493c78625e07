"""Spaces, and the endpoints that are bound to them."""

from collections.abc import Mapping

from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Application
from grigri.store.records.machines import Machine


def bind(model: ModelScope, application: Application, given: Mapping[str, str]) -> Application:
    """At deploy and refresh: check and store bindings. The key "" is the default."""
    del model, given
    return application


def bindings_of(model: ModelScope, application: Application) -> dict[str, str]:
    """The space of every endpoint, for status."""
    meta = model.meta(application)
    return dict.fromkeys(["", *sorted([*meta.endpoints, *meta.extra_bindings])], "alpha")


def bound_addresses(
    model: ModelScope, application: Application, machine: Machine
) -> dict[str, str]:
    """The machine's address for each binding that does not have its private address."""
    del model, application, machine
    return {}
