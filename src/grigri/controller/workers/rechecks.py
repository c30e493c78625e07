"""Doing an expelled node's work again, until it can no longer undo it.

Fencing stops its commits, but not its calls to a provider. A node that was only paused may wake at
any time, make the call that it had decided on, and die. So the jobs that would mend such a call are
repeated for as long as the node is away, and once more when it has started afresh or been removed.
"""

from typing import cast

from grigri.operations.models.models import CONTROLLER_MODEL
from grigri.operations.scope import ModelScope
from grigri.store.records.controller import CloudBinding
from grigri.store.records.jobs import Job, JobKind
from grigri.store.records.nodes import Lease, Node, Presence
from grigri.store.tables import columns

# A node that starts brings every job forward, so this delays only the mending after one that dies.
RECHECK_SECONDS = 300.0


def schedule_rechecks(model: ModelScope, expelled: Presence) -> None:
    """A job stays due while it runs. What a late launch leaves, the instance poller finds."""
    jobs: list[tuple[JobKind, str]] = []
    if model.exists(Lease, model_uuid=model.record.uuid, fence=expelled.fence):
        due = model.find(Job, columns(Job).due <= model.now, kind=("firewall", "profiles"))
        jobs += [(job.kind, job.subject) for job in due]
    if model.record.name == CONTROLLER_MODEL:
        jobs += [("survey", name) for name in model.pluck(CloudBinding, lambda c: c.name)]
    for kind, subject in jobs:
        model.schedule("recheck", f"{expelled.node} {kind} {subject}")


def recheck(model: ModelScope, what: str) -> float | None:
    """A job, whose subject is a node and then the kind and subject of the job to repeat."""
    node, kind, subject = what.split(" ", 2)
    model.schedule(cast(JobKind, kind), subject)
    is_away = model.exists(Node, id=node) and not model.exists(Presence, node=node)
    return model.now + RECHECK_SECONDS if is_away else None
