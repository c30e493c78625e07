"""The verbs of `grigri.hosting.subcommands`, each on a controller's folder.

A verb imports what it alone needs, so that ending a controller does not load its server.
"""

import errno
import gc
import logging
import os
import resource
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from grigri.clouds.protocol import Cloud
from grigri.controller.daemon.logfile import LogFile
from grigri.controller.data_directory import Addresses, Home, needs_network
from grigri.controller.handlers.backups import bring_up_to_date
from grigri.controller.timeouts import CALL_SECONDS, within
from grigri.controller.workers.releasing import release_and_wait
from grigri.domain.cloud import CloudSpec
from grigri.domain.errors import Conflict, GrigriError, NotFound, Unavailable
from grigri.hosting.subcommands import LOG_FILE, Founding
from grigri.store.migrations import migrate
from grigri.store.records.controller import Site
from grigri.store.tenancy import check_tenant, vacate
from grigri.store.transaction import Transaction
from grigri.wire.backups import Restoration, Restored
from grigri.wire.nodes import Joining

# Rarer than Python's own, under which a large status spends much of its time collecting.
_USUAL_COLLECTION = (10_000, 10, 10)


def main(verb: str, folder: str) -> int:
    home = Home(Path(folder))
    try:
        home.claim()
        _prepare_process(home)
        if verb == "purge":
            _tell({"ready": _purge(home) if home.is_founded() else []})
        elif verb == "restore":
            _tell({"ready": _restore(home)})
        elif verb == "migrate":
            bring_up_to_date(home, home.database())
            _tell({"ready": None})
        elif verb == "join":
            _join(home)
            _tell({"ready": None})
        elif verb in ("check", "launch", "release"):
            _tell({"ready": _for_first_machine(home.folder, verb)})
        else:
            _run(home, verb)
    except Exception as error:
        known = error if isinstance(error, GrigriError) else _explained(error, home)
        logging.error("the controller cannot %s: %s", verb, known, exc_info=known is not error)
        _tell({"error": {"code": known.code, "cause": known.cause, "cure": known.cure}})
        return 1
    return 0


def _explained(error: Exception, home: Home) -> GrigriError:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Unavailable(f"the disk of {home.folder} is full", cure="free some space on it")
    return GrigriError(repr(error))


def _prepare_process(home: Home) -> None:
    logging.basicConfig(
        level=logging.WARNING,
        format="%(asctime)s %(levelname)s %(name)s %(message)s",
        handlers=[LogFile(home.folder / LOG_FILE)],
    )
    # Every agent keeps connections open.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65536), most))


def _run(home: Home, verb: str) -> None:
    from grigri.controller.daemon.agent_software import build_agent
    from grigri.controller.daemon.bootstrap import found_controller
    from grigri.controller.daemon.server import serve
    from grigri.controller.engine import Engine
    from grigri.controller.metrics import metered_cloud

    gc.freeze()  # What has been imported is here to stay.
    gc.set_threshold(*_USUAL_COLLECTION)
    create = verb in ("create", "found")
    founding = msgspec.json.decode(sys.stdin.buffer.read(), type=Founding) if create else None
    if founding:
        home.found(founding)
    elif home.is_beside:
        create = not home.is_founded()
        home.follow_first()
    elif not home.is_founded():
        cure = "put its files back, or destroy what is left with 'grigri kill-controller'"
        raise NotFound(f"{home.folder} holds no controller", cure=cure)
    database = home.database()
    check_tenant(database, home.settings.uuid, founding=founding is not None)
    if founding:
        migrate(database)
    else:
        bring_up_to_date(home, database)
    network = home.listen_on_network(may_move=create and not home.settings.own_token)
    engine = Engine(
        database,
        lambda spec: metered_cloud(home.cloud(spec), spec.type),
        build_agent(),
        Addresses(home),
        secret_key=home.secret_key(),
        is_public=lambda: home.is_public,
    )
    registration = None
    if founding:
        engine.cloud(founding.cloud).open()
        registration = found_controller(engine, home.settings.uuid, founding)
        if not home.is_public:
            registration = replace(registration, api_endpoints=registration.api_endpoints[-1:])
    if verb == "found":
        _tell({"ready": registration})
    else:
        serve(home, engine, network, lambda: _tell({"ready": registration}))


def _restore(home: Home) -> Restored:
    from grigri.controller.daemon.restoring import restore

    order = msgspec.json.decode(sys.stdin.buffer.read(), type=Restoration)
    return restore(home, order, _release_all)


def _join(home: Home) -> None:
    """Whatever would keep the node from serving is found now, while a client is there to hear."""
    home.join(msgspec.json.decode(sys.stdin.buffer.read(), type=Joining))
    check_tenant(home.database(), home.settings.uuid)
    home.listen_on_network().close()


def _for_first_machine(folder: Path, verb: str) -> object:
    from grigri.controller.daemon import first_machine
    from grigri.hosting.first_machine import Intent, MachineOrder

    given = sys.stdin.buffer.read()
    if verb == "release":
        first_machine.release(msgspec.json.decode(given, type=Intent), folder)
        return None
    order = msgspec.json.decode(given, type=MachineOrder)
    if verb == "check":
        return first_machine.check(order, folder)
    _progress("Preparing the launch")
    return first_machine.launch(order, folder, _progress)


def _progress(text: str) -> None:
    """If the client has gone this fails, and so the launch goes no further."""
    os.write(1, msgspec.json.encode({"progress": text}) + b"\n")


def _purge(home: Home) -> list[str]:
    """Release all that the controller holds in any cloud, and name the sites where that fails."""
    try:
        database = home.database()
        check_tenant(database, home.settings.uuid)
        migrate(database)
        with database.read() as session:
            sites = Transaction(session).find(Site)
    except (Unavailable, NotFound, Conflict) as error:
        home.cloud(CloudSpec("local", "local")).clear()
        return [f"any cloud but this host: {error.cause}"]
    # A database that was deleted has come back empty, but its local machines are still here.
    failures = _release_all(home, sites or [Site("local", CloudSpec("local", "local"))])
    if not failures:
        vacate(database)
    return failures


def _release_all(home: Home, sites: list[Site]) -> list[str]:
    failures = []
    for site in sites:
        if needs_network(site.spec) and (cause := _why_not_cleared(home, site.spec)):
            failures.append(f"{site.name.rstrip('/')}: {cause}")
    # Local machines live in this folder, so a failure here must stop it from being deleted.
    for site in sites:
        if not needs_network(site.spec):
            home.cloud(site.spec).clear()
    return failures


def _why_not_cleared(home: Home, cloud: CloudSpec) -> str | None:
    try:
        _clear(home.cloud(cloud), home.settings.own_token)
    except Exception as error:
        logging.exception("cannot clear the cloud %s", cloud.name)
        return error.cause if isinstance(error, GrigriError) else repr(error)
    return None


def _clear(cloud: Cloud, own_token: str) -> None:
    """Any site may show the controller's own instance, as two credentials may open one account."""
    listed = within(CALL_SECONDS, cloud.instances) if own_token else []
    if all(instance.token != own_token for instance in listed):
        within(CALL_SECONDS, cloud.clear)
        return
    for instance in listed:
        if instance.token != own_token:
            within(CALL_SECONDS, partial(cloud.release, instance.id, instance.token))
    deadline = time.monotonic() + CALL_SECONDS
    for instance in listed:
        if instance.token != own_token:
            release_and_wait(cloud, instance, deadline - time.monotonic())


def _tell(line: object) -> None:
    """Answer the client that started this process, and let go of its pipe."""
    try:
        os.write(1, msgspec.json.encode(line) + b"\n")
    except BrokenPipeError:
        logging.warning("the client that started the controller has gone")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
