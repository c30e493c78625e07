"""A model's revision, which every change that a user can see raises."""

from grigri.operations.route import route
from grigri.operations.scope import KeepWaiting, ModelScope
from grigri.wire.revisions import AwaitChange


@route(access="read", writes=False)
def await_change(model: ModelScope, request: AwaitChange) -> int | KeepWaiting[int]:
    revision = model.record.revision
    return KeepWaiting(revision) if revision == request.since else revision
