"""Shared services: the API client, latest view, logs and locks that all workers use."""

import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial

from grigri.agent.api.client import ApiClient
from grigri.agent.api.outbox import Outbox
from grigri.agent.execution.processes import spawn
from grigri.agent.execution.tool_server import ToolServer
from grigri.agent.host.facts import boot_id
from grigri.agent.layout import Layout
from grigri.agent.locks import Activity, FairLock
from grigri.agent.logs import AgentLog
from grigri.agent.unit.charm_deployer import CharmDeployer
from grigri.domain.log_levels import LogLevel
from grigri.domain.names import machine_tag
from grigri.domain.status import HookRun
from grigri.wire.view import View


class Services:
    def __init__(self, layout: Layout, api: ApiClient, view: View) -> None:
        self.layout = layout
        self.api = api
        self.tag = machine_tag(view.machine.id)
        self.boot = boot_id()
        self.outbox = Outbox(api, self.tag)
        self.agent_log = AgentLog(layout.logs, self.outbox.log)
        self.agent_log.ensure_file(self.tag)  # scripts expect it, even with nothing logged
        self.charm_deployer = CharmDeployer(layout.archives, api)
        self.tools = ToolServer(layout)
        self.activity = Activity()
        self.machine_lock = FairLock(self.activity)
        self.group_locks: defaultdict[str, FairLock] = defaultdict(partial(FairLock, self.activity))
        self._changed = threading.Condition()
        self._kills: dict[Callable[[], None], Callable[[], bool]] = {}
        self.publish(view)

    def publish(self, view: View) -> None:
        self.agent_log.logging_config = str(view.model.config.get("logging-config") or "")
        self.agent_log.limits = view.model.limits
        # First, or a worker could start something of the new view and kill it at once.
        self.wanted_units: Collection[str] = view.units
        self.wanted_tasks: Collection[int] = [task.id for task in view.tasks if not task.aborting]
        self.view = view
        self._kill_unwanted()
        self.wake()

    def keep_running(self, units: Collection[str], tasks: Collection[int]) -> None:
        """The hooks of any other unit are killed, and so is any other task."""
        self.wanted_units, self.wanted_tasks = units, tasks
        self._kill_unwanted()
        self.wake()

    def _kill_unwanted(self) -> None:
        for kill, is_unwanted in self._kills.copy().items():
            if is_unwanted():
                spawn(kill)  # It may take seconds.

    @contextmanager
    def killing_if(
        self, is_unwanted: Callable[[], bool], kill: Callable[[], None]
    ) -> Iterator[None]:
        """Inside, ask at each `publish` and `keep_running`. That spares each process a thread."""
        self._kills[kill] = is_unwanted
        try:
            if is_unwanted():
                kill()
            yield
        finally:
            del self._kills[kill]

    def wake(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def wait(self, condition: Callable[[], object], timeout: float | None = None) -> bool:
        """Wait for something that a new view, or a call of `wake`, makes true."""
        with self._changed:
            return bool(self._changed.wait_for(condition, timeout))

    def log(
        self, level: LogLevel, message: str, entity: str = "", hook: HookRun | None = None
    ) -> None:
        self.agent_log.write(entity or self.tag, level, "grigri.agent", message, hook)
