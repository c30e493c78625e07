"""What other requests must respect while an application runs two revisions."""

from collections.abc import Iterable

from grigri.domain.errors import Conflict, quoted
from grigri.domain.rollouts.compatibility import has_same_endpoint
from grigri.domain.rollouts.policy import UNFINISHED
from grigri.operations.scope import ModelScope
from grigri.store.records.rollouts import Rollout


def unfinished_rollout(model: ModelScope, application: str) -> Rollout | None:
    rollout = model.get(Rollout, application)
    return rollout if rollout and rollout.state in UNFINISHED else None


def revision_for_new_units(model: ModelScope, application: str) -> int | None:
    """They start on the old revision, which is the application's own during a rollback."""
    rollout = unfinished_rollout(model, application)
    return rollout.source if rollout and not rollout.going_back else None


def command_to_end(rollout: Rollout) -> str:
    flag = "--rollback" if rollout.going_back else "--abort"
    return f"grigri refresh {rollout.application} {flag}"


def require_no_rollout(model: ModelScope, application: str) -> None:
    if (rollout := unfinished_rollout(model, application)) is None:
        return
    command = f"grigri refresh {application}"
    is_paused = rollout.state in ("paused", "failed")
    go_on = f"{command} --resume" if is_paused else f"grigri wait {application}"
    raise Conflict(
        f"its rollout of {rollout.new_charm} is {'paused' if is_paused else 'under way'}",
        cure=f"let that finish with '{go_on}', or end it with '{command_to_end(rollout)}'",
    )


def require_shared_endpoints(model: ModelScope, application: str, names: Iterable[str]) -> None:
    """A relation that only one of the two charms could have would stand in a rollback's way."""
    if rollout := unfinished_rollout(model, application):
        old, new = (model.charm(url).meta for url in (rollout.old_charm, rollout.new_charm))
        for name in names:
            if not has_same_endpoint(old, new, name):
                raise Conflict(
                    f"{application} is in a rollout, and only one of its two charms has "
                    f"the endpoint {quoted(name)}",
                    cure="do this once the rollout has ended",
                )
