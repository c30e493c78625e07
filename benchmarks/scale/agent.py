"""A simulated agent: the real link, outbox and hook chooser, with hooks that take no time.

Its charm sets a status when it starts, and does nothing else. It has no relation and no storage.
It reports as the boot script does, but does not download the agent's software.
"""

import io
import os
import threading
import time
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import count
from typing import Any

from grigri.agent.api.client import ApiClient, Credential
from grigri.agent.api.outbox import Outbox
from grigri.agent.unit.hook import Hook
from grigri.agent.unit.local_state import LocalState, RemoteState, after_hook
from grigri.agent.unit.resolver import next_hook
from grigri.domain.bases import DEFAULT_BASE
from grigri.domain.names import machine_tag, unit_tag
from grigri.domain.network import NetworkInterface
from grigri.domain.status import HookRun
from grigri.wire import paths
from grigri.wire.agent import Enrol, ReportBoot, ReportMachine, SendLogs, UnitProgress, Watch
from grigri.wire.hooks import SetStatus
from grigri.wire.requests import MAX_WAIT
from grigri.wire.status import LogRecord
from grigri.wire.view import UnitView, View

_LINES_IN_A_FLOOD = 100


class Agent:
    def __init__(self, launch: dict[str, Any]) -> None:
        self._address = launch["address"]
        self._boot = Credential(
            launch["machine"],
            launch["user"],
            launch["password"],
            tuple(launch["addresses"]),
            launch["ca_cert"],
        )
        self._api = ApiClient(replace(self._boot, password=os.urandom(24).hex()))
        self._outbox = Outbox(self._api, machine_tag(self._boot.machine))
        self._seen: defaultdict[str, LocalState] = defaultdict(LocalState)
        self._charms: set[str] = set()
        self.hooks = Counter[str]()
        self.view: View | None = None

    def run(self) -> None:
        self._enrol()
        threading.Thread(target=self._outbox.run, daemon=True).start()
        while True:
            if (news := self._api.watch(Watch.after(self.view, MAX_WAIT))) is None:
                continue
            self.view = view = news.after(self.view)
            for name in news.units:
                self._catch_up(view, view.units[name])

    def flood(self) -> None:
        """Log, and change a status, as fast as the controller answers."""
        assert self.view
        unit = self.view.unit_names[0]
        for number in count():
            self._api.call(SendLogs([_record(unit, "chatter " * 10)] * _LINES_IN_A_FLOOD))
            self._api.call(SetStatus(unit, "active", f"chatter {number}"))

    def _enrol(self) -> None:
        boot = ApiClient(self._boot)
        boot.call(ReportBoot("downloading the agent"))
        boot.call(ReportBoot("starting the agent"))
        boot.call(Enrol(self._api.credential.password))
        interfaces = {"eth0": NetworkInterface("02:00:00:00:00:01", (f"{self._address}/16",))}
        self._api.call(ReportMachine(f"host-{self._boot.machine}", DEFAULT_BASE, interfaces))

    def _catch_up(self, view: View, unit: UnitView) -> None:
        if unit.charm.digest not in self._charms:
            self._charms.add(unit.charm.digest)
            self._api.download(paths.blob_path(unit.charm.digest), io.BytesIO())
        remote = RemoteState(unit, view.machine.address)
        seen = self._seen[unit.name].with_first_charm(unit)
        progress = UnitProgress("idle", view.revision, started=True, charm=unit.charm.url)
        while hook := next_hook(seen, remote):
            assert isinstance(hook, Hook)
            busy = replace(progress, state="executing", message=f"running {hook.name} hook")
            self._outbox.report(unit.name, busy)
            if hook.kind == "start":
                self._api.call(SetStatus(unit.name, "active"))
            seen = after_hook(seen, hook, remote)
            self.hooks[hook.kind] += 1
            self._outbox.log(_record(unit.name, f'ran "{hook.name}" hook', HookRun(hook.name, 0)))
        self._seen[unit.name] = seen
        self._outbox.report(unit.name, progress)


def _record(unit: str, message: str, hook: HookRun | None = None) -> LogRecord:
    return LogRecord(time.time(), unit_tag(unit), "INFO", "grigri", message, hook)
