"""Listing, adding and destroying models, with the client files kept in step."""

import copy
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from grigri.client.api import Client
from grigri.client.notices import notices
from grigri.client.waiting import TimedOut, next_progress
from grigri.domain.errors import Conflict, NotFound, Unsupported, quoted
from grigri.wire.models import AddModel, DestroyModel, FindModels, ModelInfo, ShowModel
from grigri.wire.status import AwaitSettled

# The controller answers at once while there is a failure, even one that force will pass.
_PAUSE_AT_FAILURE = 0.2


class ModelSummary(NamedTuple):
    """The part of a `ModelInfo` that a controller of any release can give."""

    name: str
    full_name: str
    uuid: str
    machine_count: int
    unit_count: int


def find_models(client: Client) -> Sequence[ModelInfo | ModelSummary]:
    """For commands that must work without an upgrade. Releases share only the public listing."""
    try:
        return client.call(FindModels())
    except Unsupported:
        from grigri.wire.documents import ListModels

        keys = ("short-name", "name", "model-uuid", "machine-count", "unit-count")
        return [ModelSummary(*(model[key] for key in keys)) for model in client.call(ListModels())]


def add_model(
    client: Client,
    name: str,
    *,
    cloud: str = "",
    credential: str = "",
    config: Mapping[str, object] | None = None,
) -> Client:
    """A client for the new model, which shares this one's connection."""
    reply = client.call(AddModel(name, cloud, dict(config or {}), credential))
    model = reply.model
    if client.uses_files:
        client.files.add_model(client.controller, model.full_name, model.uuid)
    for warning in reply.warnings:
        notices.warn(warning)
    added = copy.copy(client)
    added.model = model.full_name
    return added


def destroy_model(
    client: Client,
    *,
    force: bool = False,
    no_wait: bool = False,
    destroy_storage: bool = False,
    release_storage: bool = False,
    timeout: float | None = None,
) -> None:
    """Return when the client's model is gone."""
    model = client.call(ShowModel())
    request = DestroyModel(force, destroy_storage, release_storage, no_wait)
    for warning in client.call(request).warnings:
        notices.warn(warning)
    await_removal(client, model, force, timeout)


def await_removal(
    client: Client, model: ModelInfo | ModelSummary, force: bool, timeout: float | None
) -> None:
    client = copy.copy(client)
    client.model = model.uuid  # Its name may be taken again as soon as it is gone.
    action = f"destroy model {quoted(model.name)}"
    deadline = time.monotonic() + (timeout or float("inf"))
    try:
        progress = client.call(AwaitSettled())
        while force or not progress.failures:
            pending = "; ".join(progress.failures + progress.pending)
            if (left := deadline - time.monotonic()) <= 0:
                raise TimedOut(f"cannot {action}: timed out waiting for {pending}")
            notices.progress(f"Waiting for {pending}")
            if progress.failures:
                time.sleep(_PAUSE_AT_FAILURE)
            progress = next_progress(client, (), left)
    except NotFound:
        if client.uses_files:
            client.files.remove_model(client.controller, model.full_name)
        return
    raise Conflict(
        f"cannot {action}: {'; '.join(progress.failures)}", cure="or run this again with --force"
    )
