"""The subcommands that `grigri.hosting.subcommands` describes, each on a data directory.

Each imports what it alone needs, so that destroying a controller does not load its server.
"""

import errno
import logging
import os
import resource
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

import msgspec

from grigri.clouds.protocol import Cloud
from grigri.controller.daemon import listening
from grigri.controller.daemon.garbage import start_collecting
from grigri.controller.daemon.logfile import LogFile
from grigri.controller.data_directory import Addresses, DataDirectory, needs_network
from grigri.controller.handlers.backups import migrate_store
from grigri.controller.timeouts import CALL_SECONDS, with_timeout
from grigri.controller.workers.releasing import release_and_wait
from grigri.domain.cloud import CloudSpec
from grigri.domain.errors import Conflict, GrigriError, NotFound, Unavailable
from grigri.hosting.subcommands import LOG_FILE, BootstrapParams, Listening, Registration
from grigri.linux import return_freed_memory
from grigri.store.migrations import migrate
from grigri.store.records.controller import CloudBinding
from grigri.store.tenancy import check_tenant, drop_tables
from grigri.store.transaction import Transaction
from grigri.wire.backups import Restored, RestoreParams
from grigri.wire.nodes import JoinParams

if TYPE_CHECKING:
    from grigri.clouds.local.cloud import LocalCloud


def main(subcommand: str, folder: str) -> int:
    data_dir = DataDirectory(Path(folder))
    try:
        if subcommand == "check-listening":
            listening.checked_settings(data_dir, _read_listening())
            _reply({"ready": None})
            return 0
        data_dir.claim()
        _prepare_process(data_dir)
        data_dir.delete_unfinished()
        if data_dir.is_bootstrapped() and subcommand != "purge":
            data_dir.mark_used()
        if subcommand == "purge":
            _reply({"ready": _purge(data_dir) if data_dir.is_bootstrapped() else []})
        elif subcommand == "restore":
            _reply({"ready": _restore(data_dir)})
        elif subcommand == "migrate":
            migrate_store(data_dir, data_dir.database())
            _reply({"ready": None})
        elif subcommand == "shutdown":
            _reply(
                {"ready": _local_cloud(data_dir).shut_down() if data_dir.has_local_cloud else []}
            )
        elif subcommand == "change-listening":
            _reply({"ready": listening.change_listening(data_dir, _read_listening())})
        elif subcommand == "join":
            _join(data_dir)
            _reply({"ready": None})
        elif subcommand in ("check", "launch", "release"):
            _reply({"ready": _for_first_machine(data_dir.folder, subcommand)})
        else:
            _run(data_dir, subcommand)
    except Exception as error:
        known = error if isinstance(error, GrigriError) else _explained(error, data_dir)
        logging.error(
            "the controller cannot %s: %s", subcommand, known, exc_info=known is not error
        )
        _reply({"error": {"code": known.code, "cause": known.cause, "cure": known.cure}})
        return 1
    return 0


def _explained(error: Exception, data_dir: DataDirectory) -> GrigriError:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Unavailable(f"the disk of {data_dir.folder} is full", cure="free some space on it")
    return GrigriError(repr(error))


def _prepare_process(data_dir: DataDirectory) -> None:
    logging.basicConfig(
        level=logging.WARNING,
        format="%(asctime)s %(levelname)s %(name)s %(message)s",
        handlers=[LogFile(data_dir.folder / LOG_FILE)],
    )
    return_freed_memory()
    # Every agent keeps a connection open.
    soft, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(most, 65536)), most))


def _run(data_dir: DataDirectory, subcommand: str) -> None:
    from grigri.controller.daemon.agent_software import build_agent
    from grigri.controller.daemon.bootstrap import bootstrap_controller
    from grigri.controller.daemon.server import serve
    from grigri.controller.engine import Engine
    from grigri.controller.metrics import instrumented_cloud

    start_collecting()
    create = subcommand in ("create", "found")
    params = msgspec.json.decode(sys.stdin.buffer.read(), type=BootstrapParams) if create else None
    if params:
        data_dir.initialize(params)
    elif data_dir.is_colocated:
        create = not data_dir.is_bootstrapped()
        data_dir.copy_first_settings()
    elif not data_dir.is_bootstrapped():
        cure = "put its files back, or destroy what is left with 'grigri kill-controller'"
        raise NotFound(f"{data_dir.folder} holds no controller", cure=cure)
    database = data_dir.database()
    check_tenant(database, data_dir.settings.uuid, bootstrapping=params is not None)
    if params:
        migrate(database)
    else:
        migrate_store(data_dir, database)
    network = data_dir.listen_on_network(may_move=create and not data_dir.settings.own_token)
    engine = Engine(
        database,
        lambda spec: instrumented_cloud(data_dir.cloud(spec), spec.type),
        build_agent(),
        Addresses(data_dir),
        secret_key=data_dir.secret_key(),
        is_public=lambda: data_dir.is_public,
        backups=data_dir.backups,
        only_host=data_dir.settings.only_host,
        port=data_dir.settings.port,
    )
    answer: Registration | list[str] | None = None
    if params:
        engine.cloud(params.cloud).open()
        registration = bootstrap_controller(engine, data_dir.settings.uuid, params)
        answer = replace(registration, api_endpoints=data_dir.endpoints())
    elif subcommand == "resume":
        answer = _boot_machines(data_dir)
    if subcommand == "found":
        _reply({"ready": answer})
    else:
        serve(data_dir, engine, network, lambda: _reply({"ready": answer}))


def _boot_machines(data_dir: DataDirectory) -> list[str]:
    """No failure keeps the controller from serving, as that is how a user would put it right."""
    try:
        return _local_cloud(data_dir).boot_machines() if data_dir.has_local_cloud else []
    except GrigriError as error:
        return [f"cannot boot its machines: {error}"]


def _local_cloud(data_dir: DataDirectory) -> "LocalCloud":
    return cast("LocalCloud", data_dir.cloud(CloudSpec("local", "local")))


def _read_listening() -> Listening:
    return msgspec.json.decode(sys.stdin.buffer.read(), type=Listening)


def _restore(data_dir: DataDirectory) -> Restored:
    from grigri.controller.daemon.restoring import restore

    order = msgspec.json.decode(sys.stdin.buffer.read(), type=RestoreParams)
    return restore(data_dir, order, _release_all)


def _join(data_dir: DataDirectory) -> None:
    """Whatever would keep the node from serving is found now, while a client is there to hear."""
    data_dir.join(msgspec.json.decode(sys.stdin.buffer.read(), type=JoinParams))
    check_tenant(data_dir.database(), data_dir.settings.uuid)
    data_dir.listen_on_network().close()


def _for_first_machine(folder: Path, subcommand: str) -> object:
    from grigri.controller.daemon import bootstrap_machine
    from grigri.hosting.bootstrap_machine import LaunchIntent, LaunchRequest

    given = sys.stdin.buffer.read()
    if subcommand == "release":
        bootstrap_machine.release(msgspec.json.decode(given, type=LaunchIntent), folder)
        return None
    order = msgspec.json.decode(given, type=LaunchRequest)
    if subcommand == "check":
        return bootstrap_machine.check(order, folder)
    _progress("Preparing the launch")
    return bootstrap_machine.launch(order, folder, _progress)


def _progress(text: str) -> None:
    """If the client has gone this fails, and so the launch goes no further."""
    os.write(1, msgspec.json.encode({"progress": text}) + b"\n")


def _purge(data_dir: DataDirectory) -> list[str]:
    """Release all that the controller holds in any cloud, and name those where that fails."""
    try:
        database = data_dir.database()
        check_tenant(database, data_dir.settings.uuid)
        migrate(database)
        with database.read() as session:
            bindings = Transaction(session).find(CloudBinding)
    except (Unavailable, NotFound, Conflict) as error:
        data_dir.cloud(CloudSpec("local", "local")).clear()
        return [f"any cloud but this host: {error.cause}"]
    # A database that was deleted has come back empty, but its local machines are still here.
    failures = _release_all(
        data_dir, bindings or [CloudBinding("local", CloudSpec("local", "local"))]
    )
    if not failures:
        drop_tables(database)
    return failures


def _release_all(data_dir: DataDirectory, bindings: list[CloudBinding]) -> list[str]:
    failures = []
    for binding in bindings:
        if needs_network(binding.spec) and (cause := _why_not_cleared(data_dir, binding.spec)):
            failures.append(f"{binding.name.rstrip('/')}: {cause}")
    # Local machines live in this folder, so a failure here must stop it from being deleted.
    for binding in bindings:
        if not needs_network(binding.spec):
            data_dir.cloud(binding.spec).clear()
    return failures


def _why_not_cleared(data_dir: DataDirectory, cloud: CloudSpec) -> str | None:
    try:
        _clear(data_dir.cloud(cloud), data_dir.settings.own_token)
    except Exception as error:
        logging.exception("cannot clear the cloud %s", cloud.name)
        return error.cause if isinstance(error, GrigriError) else repr(error)
    return None


def _clear(cloud: Cloud, own_token: str) -> None:
    """Any binding may show the controller's own instance, as credentials may share an account."""
    listed = with_timeout(CALL_SECONDS, cloud.instances) if own_token else []
    if all(instance.token != own_token for instance in listed):
        with_timeout(CALL_SECONDS, cloud.clear)
        return
    for instance in listed:
        if instance.token != own_token:
            with_timeout(CALL_SECONDS, partial(cloud.release, instance.id, instance.token))
    deadline = time.monotonic() + CALL_SECONDS
    for instance in listed:
        if instance.token != own_token:
            release_and_wait(cloud, instance, deadline - time.monotonic())


def _reply(line: object) -> None:
    """Answer the client that started this process, and let go of its pipe."""
    try:
        os.write(1, msgspec.json.encode(line) + b"\n")
    except BrokenPipeError:
        logging.warning("the client that started the controller has gone")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
