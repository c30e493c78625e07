"""The schema: one module of records per subject. Importing this package declares them all."""

from grigri.store.records import (
    applications,
    charms,
    controller,
    history,
    jobs,
    machines,
    models,
    relations,
    tasks,
)

__all__ = [
    "applications",
    "charms",
    "controller",
    "history",
    "jobs",
    "machines",
    "models",
    "relations",
    "tasks",
]
