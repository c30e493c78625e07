"""The schema: one module of records per subject. Importing this package declares them all."""

from grigri.store.records import (  # noqa: F401
    annotations,
    applications,
    change_history,
    charms,
    clouds,
    controller,
    jobs,
    logs,
    machines,
    models,
    nodes,
    offers,
    relations,
    rollouts,
    running,
    secrets,
    snapshots,
    storage,
    tasks,
)
