"""Bootstrapping a controller on this host, and registering any new one in the client's files.

One lock covers bootstrap, upgrade, restore and destruction, so two commands that each find no
controller make only one.
"""

import os
from contextlib import AbstractContextManager

from grigri import JUJU_VERSION
from grigri.client import hosted
from grigri.client.config.files import ClientFiles
from grigri.clouds.local.descriptor import LOCAL
from grigri.domain.errors import Conflict, quoted
from grigri.domain.names import check_model
from grigri.file_locks import locked
from grigri.hosting.subcommands import BootstrapParams, Registration


def bootstrap_lock(files: ClientFiles) -> AbstractContextManager[bool]:
    return locked(os.path.join(files.folder, ".bootstrap.lock"), create=True)


def create_controller(files: ClientFiles, name: str, *, model: str | None = None) -> None:
    """Start a local controller, and switch to it. The caller holds `bootstrap_lock`."""
    bootstrap_here(files, BootstrapParams(name, LOCAL.spec(), model, definition=LOCAL), switch=True)


def bootstrap_here(files: ClientFiles, params: BootstrapParams, *, switch: bool) -> None:
    """Start a controller on this host and register it. The caller holds `bootstrap_lock`."""
    folder = files.hosted_folder(params.name)
    if params.name not in files.controllers():
        hosted.discard_if_unfinished(folder)
    check_bootstrap_params(files, params)
    os.makedirs(os.path.dirname(folder), mode=0o700, exist_ok=True)
    hosted.create(folder, params, lambda made: register(files, params, made, {}, switch=switch))


def check_bootstrap_params(files: ClientFiles, params: BootstrapParams) -> None:
    name, model = params.name, params.model
    folder = files.hosted_folder(name)
    if model is not None:
        check_model(model)
    if name in files.controllers() or os.path.lexists(folder) or files.is_launched(name):
        raise Conflict(
            f"controller {quoted(name)} already exists",
            cure=f"choose another name, or destroy that controller, its machines and their data "
            f"with 'grigri kill-controller {name}'",
        )


def register(
    files: ClientFiles,
    params: BootstrapParams,
    made: Registration,
    more: dict[str, str],
    *,
    switch: bool = False,
) -> None:
    """`more` goes into the client's entry for the controller."""
    cloud, model = params.cloud, params.model
    details = {
        "uuid": made.uuid,
        "api-endpoints": list(made.api_endpoints),
        "ca-cert": made.ca_cert,
        "cloud": cloud.name,
        "region": cloud.region,
        "type": cloud.type,
        "agent-version": JUJU_VERSION,
        **more,
    }
    account = {"user": made.user, "password": made.password, "last-known-access": "superuser"}
    models = {f"{made.user}/{short}": uuid for short, uuid in made.models.items()}
    current = model and f"{made.user}/{model}"
    files.add_controller(params.name, details, account, models, current, switch=switch)
