"""A node's background threads: its jobs, its heartbeat, and its restart if it is expelled."""

import logging
import os
import sys
import threading
import time
from typing import NoReturn

from grigri.controller.data_directory import DataDirectory
from grigri.controller.engine import Engine
from grigri.controller.timeouts import with_timeout
from grigri.controller.workers.failures import cause_of
from grigri.controller.workers.jobs import JobRunner
from grigri.controller.workers.membership import BEAT_SECONDS, Membership
from grigri.domain.errors import GrigriError
from grigri.operations.agents.leadership import extend_leases
from grigri.operations.agents.reports import ask_units_to_report
from grigri.operations.agents.upgrades import wake_outdated_agents
from grigri.operations.controller.nodes import announce_nodes
from grigri.store.fencing import Fenced
from grigri.store.records.controller import CloudBinding
from grigri.store.records.machines import Machine
from grigri.store.records.models import Model

_BEATS_BETWEEN_CLOCK_CHECKS = 60
_OPEN_SECONDS = 15.0

_log = logging.getLogger(__name__)


def open_clouds(engine: Engine) -> None:
    """No job runs until then, so a cloud that does not answer is not waited for."""
    try:
        with engine.controller() as scope:
            bindings = scope.find(CloudBinding)
    except GrigriError:
        return
    for binding in bindings:
        try:
            with_timeout(_OPEN_SECONDS, engine.cloud(binding.spec).open)
        except Exception as error:  # If that lasts, its polls fail too, and status shows it.
            _log.error("cannot open the cloud %s: %s", binding.name, cause_of(error))


class RunningNode:
    def __init__(self, data_dir: DataDirectory, engine: Engine) -> None:
        self._data_dir = data_dir
        self._engine = engine
        self._membership = Membership(engine, data_dir.settings.node)
        self._jobs = JobRunner(engine)

    def join(self) -> None:
        """Before it answers any request. On SQLite the lock on its folder is all that it needs."""
        database = self._engine.database
        if database.is_shared:
            database.follow_server_clock()
            self._membership.join()
            threading.Thread(target=self._beat, name="heartbeat", daemon=True).start()
            threading.Thread(target=database.relay_other_nodes, name="feed", daemon=True).start()
        with self._engine.controller(writes=True) as scope:
            for uuid in sorted(scope.pluck(Model, lambda m: m.uuid)):
                model = scope.model(uuid)
                extend_leases(model)
                ask_units_to_report(model)
                wake_outdated_agents(model)
                announce_nodes(model)
                for machine in model.pluck(Machine, lambda m: m.id) if database.is_shared else ():
                    model.wake_machine(machine)  # to learn this node's address

    def work(self) -> None:
        threading.Thread(target=self._work, name="jobs", daemon=True).start()

    def _work(self) -> None:
        open_clouds(self._engine)
        self._jobs.run_forever()

    def _beat(self) -> NoReturn:
        beats, outage = 0, ""
        while True:
            time.sleep(BEAT_SECONDS)
            try:
                self._membership.beat()
                if not (beats := beats + 1) % _BEATS_BETWEEN_CLOCK_CHECKS:
                    self._engine.database.follow_server_clock()
            except Fenced:
                self._restart()
            except Exception as error:
                if not outage:
                    _log.error("%s", error, exc_info=not isinstance(error, GrigriError))
                outage = str(error)
            else:
                if outage:
                    _log.warning("the database answers again")
                outage = ""

    def _restart(self) -> NoReturn:
        """That also drops the requests that queued up here, which others have since answered."""
        _log.warning("the other nodes have taken this one's place; it is starting afresh")
        command = [sys.executable, *sys.orig_argv[1:-2], "serve", str(self._data_dir.folder)]
        os.execv(sys.executable, command)
