"""The machine agent: enrols, watches the controller, and runs a worker for each unit and task."""

import contextlib
import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from grigri import VERSION
from grigri.agent.api.client import ApiClient, Credential, learn_addresses, load_addresses
from grigri.agent.containers import host_containers
from grigri.agent.execution.juju_exec import juju_exec
from grigri.agent.execution.processes import kill_context, spawn
from grigri.agent.execution.tool_shim import JUJU_EXEC, install_shim, kill_unanswered_tools
from grigri.agent.host.authorized_keys import AuthorizedKeys, sync_authorized_keys
from grigri.agent.host.facts import address_changes, describe_machine
from grigri.agent.host.machine_settings import apply_settings
from grigri.agent.host.machine_tasks import MachineTasks
from grigri.agent.host.stops import follow_stops
from grigri.agent.host.tunnels import Tunnels
from grigri.agent.layout import Layout
from grigri.agent.services import Services
from grigri.agent.storage.mounts import clean_up_storage, clear_abandoned_storage
from grigri.agent.tools import TOOLS
from grigri.agent.unit.folders import clear_unit_folders
from grigri.agent.unit.journal import Journal
from grigri.agent.unit.worker import UnitWorker
from grigri.agent.upgrade import Upgrader
from grigri.domain.errors import GrigriError, Unauthenticated, Unsupported
from grigri.durable import write_durably
from grigri.file_locks import locked
from grigri.retry import delays
from grigri.wire.agent import Enrol, ReportMachine, Watch
from grigri.wire.requests import MAX_WAIT
from grigri.wire.view import View

# A node that is paused is noticed only once its answer is overdue.
_HA_POLL_SECONDS = 10.0


def serve(layout: Layout, boot: Credential) -> None:
    """Runs until the machine is removed, which raises Unauthenticated."""
    _kill_interrupted(layout)
    install_shim(layout, [*TOOLS, JUJU_EXEC])
    keys = AuthorizedKeys(layout)
    api, upgrader = _enrol(layout, boot, keys)
    with locked(layout.boot_lock):
        pass  # A preinstalled agent starts before the system has. This waits for the system.
    api.call(facts := describe_machine())
    views = _views(layout, api, upgrader)
    services = upgrader.services = Services(layout, api, next(views))
    services.log("INFO", f"started the agent of grigri {VERSION} on {facts.hostname}, {facts.base}")
    clear_unit_folders(layout, services.view)
    clear_abandoned_storage(services)
    apply_settings(services, services.view, None)
    units: dict[str, UnitWorker] = {}
    tasks, tunnels = MachineTasks(services), Tunnels(api, services.layout)
    _spawn_critical(services.outbox.run)
    for serve_tools in services.tools.workers(partial(juju_exec, services, units)):
        _spawn_critical(serve_tools)
    _spawn_critical(partial(_watch_addresses, services, facts))
    _spawn_critical(partial(sync_authorized_keys, services, keys))
    _spawn_critical(partial(clean_up_storage, services))
    _spawn_critical(partial(host_containers, services))
    _spawn_critical(partial(follow_stops, services))
    charms: set[str] | None = None
    while True:
        if charms != (charms := {unit.charm.digest for unit in services.view.units.values()}):
            services.charm_deployer.keep_only(charms)
        _update_units(services, units)
        tasks.update(services.view)
        view = next(views)
        if view.machine.tunnel_call != services.view.machine.tunnel_call:
            tunnels.answer()
        apply_settings(services, view, services.view)
        services.publish(view)


def _kill_interrupted(layout: Layout) -> None:
    """Before any hook runs, as a hook that was cut off still holds the machine in effect."""
    for path in (*layout.unit_journals(), *layout.tasks.glob("*.json")):
        with contextlib.suppress(GrigriError, OSError):  # its own worker reports that
            record = Journal(path).record
            if record.running and not record.unsent:
                kill_context(record.running.context)
    kill_unanswered_tools(layout)
    for script in layout.home.glob("command-*"):
        script.unlink()


def _enrol(layout: Layout, boot: Credential, keys: AuthorizedKeys) -> tuple[ApiClient, Upgrader]:
    """Returns once the controller knows this agent, and serves no other.

    The password is on disk before the controller hears of it, so no crash can lose it.
    """
    if first_start := not layout.password.exists():
        write_durably(layout.password, os.urandom(24).hex().encode())
    api = ApiClient(replace(boot, password=layout.password.read_text()))
    load_addresses(layout, api)
    upgrader = Upgrader(layout, api, keys)
    if not first_start:
        with contextlib.suppress(Unauthenticated):
            upgrader.follow_controller()
            return api, upgrader
    with contextlib.suppress(Unauthenticated):  # it was spent, and only the answer was lost
        ApiClient(boot).call(Enrol(api.credential.password))
    upgrader.follow_controller()
    return api, upgrader


def _views(layout: Layout, api: ApiClient, upgrader: Upgrader) -> Iterator[View]:
    """Only those that are meant for this agent. Any failure may be that of another release."""
    view, known_nodes, restored, waits = None, 0, None, delays(0.02, 30)
    has_failed = False
    while True:
        try:
            if has_failed:
                upgrader.follow_controller()
            hold = _HA_POLL_SECONDS if known_nodes else MAX_WAIT
            if (news := api.watch(Watch.after(view, hold))) is None:
                assert view
                news = replace(view)  # At each new view, workers retry what has failed.
            if news.agent_digest != upgrader.digest:
                raise Unsupported("the controller serves another agent")
            view = news.after(view)
            if restored not in (None, view.restored):  # The backup may know an earlier release.
                upgrader.follow_controller()
            restored = view.restored
            if view.roster != known_nodes:
                learn_addresses(layout, api)
                known_nodes = view.roster
        except Unauthenticated:
            raise
        except Exception as error:
            print(f"ERROR cannot watch the model: {error}", file=sys.stderr, flush=True)
            view, has_failed = None, True  # start again from a whole view
            time.sleep(next(waits))
        else:
            waits, has_failed = delays(0.02, 30), False
            yield view


def _update_units(services: Services, workers: dict[str, UnitWorker]) -> None:
    units = services.view.units
    for name in workers.keys() - units.keys():
        del workers[name]
        services.log("INFO", f"unit {name} has left this machine")
    for name in units:
        if name not in workers:
            services.log("INFO", f"starting unit {name}")
            workers[name] = UnitWorker(services, name)
            _spawn_critical(workers[name].run)


def _watch_addresses(services: Services, reported: ReportMachine) -> None:
    for _ in address_changes():
        if (facts := describe_machine()) != reported:
            try:
                services.api.call(facts)
                reported = facts
                services.log("INFO", "reported the machine's new addresses")
            except GrigriError as error:
                services.log("WARNING", f"cannot report the machine's addresses: {error}")


def _spawn_critical(work: Callable[[], None]) -> None:
    """An agent that has lost this thread would hang in silence; systemd restarts a dead one."""

    def guarded() -> None:
        try:
            work()
        except BaseException:
            traceback.print_exc()
            os._exit(1)

    spawn(guarded)
