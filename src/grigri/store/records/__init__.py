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
    networks,
    offers,
    relations,
    resources,
    secrets,
    ssh,
    storage,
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
    "networks",
    "offers",
    "relations",
    "resources",
    "secrets",
    "ssh",
    "storage",
    "tasks",
]
