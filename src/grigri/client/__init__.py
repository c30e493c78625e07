"""The Python client. What `__all__` names is public: see docs/reference/python-client.md.

Every command imports this package, so a name that `status` does not need is loaded on first use.
"""

from grigri.client.api import Client
from grigri.client.config.files import ClientFiles
from grigri.domain.errors import (
    Conflict,
    Denied,
    GrigriError,
    Interrupted,
    Invalid,
    NotFound,
    Unauthenticated,
    Unavailable,
    Unsupported,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grigri.client.actions import run_action
    from grigri.client.deploying import deploy
    from grigri.client.models import add_model, destroy_model
    from grigri.client.snapshots import (
        create_snapshot,
        list_snapshots,
        remove_snapshot,
        restore_snapshot,
    )
    from grigri.client.waiting import Failed, TimedOut, wait
    from grigri.wire.applications import (
        AddUnits,
        Integrate,
        RemoveApplications,
        RemoveRelation,
        RemoveUnits,
        Resolve,
        SetConfig,
    )
    from grigri.wire.documents import GetConfig, ListModels
    from grigri.wire.model_snapshots import SnapshotInfo
    from grigri.wire.plans import Plan
    from grigri.wire.requests import Outcome
    from grigri.wire.status import Status
    from grigri.wire.tasks import TaskInfo
    from grigri.wire.why import Cause, Explanation, Why
else:
    _HOMES = {
        "client.actions": "run_action",
        "client.deploying": "deploy",
        "client.models": "add_model destroy_model",
        "client.snapshots": "create_snapshot list_snapshots remove_snapshot restore_snapshot",
        "client.waiting": "Failed TimedOut wait",
        "wire.applications": "AddUnits Integrate RemoveApplications RemoveRelation"
        " RemoveUnits Resolve SetConfig",
        "wire.documents": "GetConfig ListModels",
        "wire.model_snapshots": "SnapshotInfo",
        "wire.plans": "Plan",
        "wire.requests": "Outcome",
        "wire.status": "Status",
        "wire.tasks": "TaskInfo",
        "wire.why": "Cause Explanation Why",
    }

    def __getattr__(name):
        for home, names in _HOMES.items():
            if name in names.split():
                return getattr(__import__(f"grigri.{home}", fromlist=[name]), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "AddUnits",
    "Cause",
    "Client",
    "ClientFiles",
    "Conflict",
    "Denied",
    "Explanation",
    "Failed",
    "GetConfig",
    "GrigriError",
    "Integrate",
    "Interrupted",
    "Invalid",
    "ListModels",
    "NotFound",
    "Outcome",
    "Plan",
    "RemoveApplications",
    "RemoveRelation",
    "RemoveUnits",
    "Resolve",
    "SetConfig",
    "SnapshotInfo",
    "Status",
    "TaskInfo",
    "TimedOut",
    "Unauthenticated",
    "Unavailable",
    "Unsupported",
    "Why",
    "add_model",
    "create_snapshot",
    "deploy",
    "destroy_model",
    "list_snapshots",
    "remove_snapshot",
    "restore_snapshot",
    "run_action",
    "wait",
]
