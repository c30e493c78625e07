"""The files that an application's charm asks for."""

from collections.abc import Mapping

from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Application
from grigri.wire.resources import GivenResource


def set_resources(
    model: ModelScope, application: Application, given: Mapping[str, GivenResource]
) -> None:
    """At deploy, and at refresh once it has its new charm."""
    del model, application, given
