"""Listing, adding and destroying models, with the client files kept in step."""

import copy
import math
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, NoReturn

from grigri.client.api import Client
from grigri.client.notices import notices
from grigri.client.waiting import TimedOut, next_progress
from grigri.domain.errors import Conflict, NotFound, Unsupported, quoted
from grigri.wire.models import (
    AddModel,
    DestroyController,
    DestroyModel,
    FindModels,
    ModelInfo,
    ShowModel,
)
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
    await_removal(client, model, request, timeout)


def await_removal(
    client: Client,
    model: ModelInfo | ModelSummary,
    request: DestroyModel | DestroyController,
    timeout: float | None,
) -> None:
    """With force, `timeout` is for each step, as in Juju: the hooks, and then the machines."""
    client = copy.copy(client)
    client.model = model.uuid  # Its name may be taken again as soon as it is gone.
    try:
        if request.force and not request.no_wait and timeout is not None:
            with suppress(TimedOut):
                _watch_removal(client, model.name, timeout, force=True)
            client.call(replace(request, no_wait=True))
        _watch_removal(client, model.name, timeout or math.inf, force=request.force)
    except NotFound:
        if client.uses_files:
            client.files.remove_model(client.controller, model.full_name)


def _watch_removal(client: Client, name: str, timeout: float, *, force: bool) -> NoReturn:
    """Raises `NotFound` once the model is gone."""
    action, deadline = f"destroy model {quoted(name)}", time.monotonic() + timeout
    progress = client.call(AwaitSettled())
    while force or not progress.failures:
        pending = "; ".join(progress.failures + progress.pending)
        if (left := deadline - time.monotonic()) <= 0:
            raise TimedOut(f"cannot {action}: timed out waiting for {pending}")
        notices.progress(f"Waiting for {pending}")
        if progress.failures:
            time.sleep(_PAUSE_AT_FAILURE)
        progress = next_progress(client, (), left)
    raise Conflict(
        f"cannot {action}: {'; '.join(progress.failures)}", cure="or run this again with --force"
    )
