"""The schema: one module of records per subject. Importing this package declares them all."""

from grigri.store.records import (
    applications,
    charms,
    clouds,
    controller,
    history,
    jobs,
    machines,
    models,
    relations,
    ssh,
    tasks,
)

__all__ = [
    "applications",
    "charms",
    "clouds",
    "controller",
    "history",
    "jobs",
    "machines",
    "models",
    "relations",
    "ssh",
    "tasks",
]
