"""Making and ending a controller on this host, in step with the client's files.

One lock covers both, so two commands that each find no controller make only one.
"""

import os
from typing import Any

from grigri import JUJU_VERSION
from grigri.client import hosted
from grigri.client.files import ClientFiles
from grigri.client.storage import Lock
from grigri.domain.cloud import CloudSpec
from grigri.domain.errors import Conflict, quoted
from grigri.domain.names import check_model

LOCAL_CLOUD = CloudSpec("local", "local", "localhost")


def bootstrap_lock(files: ClientFiles) -> Lock:
    return Lock(os.path.join(files.folder, ".bootstrap.lock"))


def create_controller(
    files: ClientFiles,
    name: str,
    *,
    cloud: CloudSpec = LOCAL_CLOUD,
    model: str | None = None,
    config: dict[str, Any] | None = None,
    model_defaults: dict[str, Any] | None = None,
) -> None:
    """Start a controller and register it. The caller holds `bootstrap_lock`."""
    folder = files.hosted_folder(name)
    if model is not None:
        check_model(model)
    if name in files.controllers() or os.path.lexists(folder):
        raise Conflict(
            f"controller {quoted(name)} already exists",
            cure=f"choose another name, or end it with 'grigri kill-controller {name}'",
        )
    os.makedirs(os.path.dirname(folder), mode=0o700, exist_ok=True)
    made = hosted.create(
        folder,
        name=name,
        cloud=cloud,
        model=model,
        config=config or {},
        model_defaults=model_defaults or {},
    )
    details = {
        "uuid": made.uuid,
        "api-endpoints": list(made.api_endpoints),
        "ca-cert": made.ca_cert,
        "cloud": cloud.name,
        "region": cloud.region,
        "type": cloud.type,
        "agent-version": JUJU_VERSION,
    }
    account = {"user": made.user, "password": made.password, "last-known-access": "superuser"}
    models = {f"{made.user}/{short}": uuid for short, uuid in made.models.items()}
    try:
        files.add_controller(name, details, account, models, model and f"{made.user}/{model}")
    except BaseException:
        hosted.destroy(folder)
        raise


def end_controller(files: ClientFiles, name: str) -> None:
    """Stop the controller, release its instances and forget it. Safe to repeat."""
    with bootstrap_lock(files):
        if files.is_hosted(name):
            hosted.destroy(files.hosted_folder(name))
        files.remove_controller(name)
