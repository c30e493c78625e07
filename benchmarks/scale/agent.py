"""A simulated agent: the real link, outbox and hook chooser, with hooks that take no time.

Its charm sets a status when it starts. It publishes its option `word` in each relation, and reads
an application's data when that changes. It has no storage. It reports as the boot script does, but
does not download the agent's software. One thread watches and runs all its units.
"""

import io
import os
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import count
from typing import Any

from grigri.agent.api.client import ApiClient, Credential
from grigri.agent.api.outbox import Outbox
from grigri.agent.unit.hook import Enter, Finish, Hook, Leave
from grigri.agent.unit.local_state import LocalState, RemoteState, after_hook
from grigri.agent.unit.resolver import next_hook
from grigri.domain.bases import DEFAULT_BASE
from grigri.domain.names import machine_tag, unit_tag
from grigri.domain.network import NetworkInterface
from grigri.domain.status import HookRun
from grigri.wire import paths
from grigri.wire.agent import (
    Enrol,
    FinishUnit,
    ReportBoot,
    ReportMachine,
    SendLogs,
    UnitProgress,
    Watch,
)
from grigri.wire.hooks import (
    CommitHook,
    EnterRelation,
    HookWrites,
    LeaveRelation,
    ReadBags,
    SetStatus,
)
from grigri.wire.requests import MAX_WAIT
from grigri.wire.status import LogRecord
from grigri.wire.view import UnitView, View

_LINES_IN_A_FLOOD = 100
# Its watch is its heartbeat. After so many seconds of work, it takes any news that is waiting.
_LONGEST_WITHOUT_WATCHING = 10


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
        self._due = Counter[str]()  # by unit: nothing may run from a view before this revision
        self._commits = count(1)
        self._charms: set[str] = set()
        self.hooks = Counter[str]()
        self.view: View | None = None

    def run(self) -> None:
        self._enrol()
        threading.Thread(target=self._outbox.run, daemon=True).start()
        behind: list[str] = []
        while True:
            if (news := self._api.watch(Watch.after(self.view, MAX_WAIT))) is None:
                continue
            self.view = view = news.after(self.view)
            behind = [name for name in dict.fromkeys([*behind, *news.units]) if name in view.units]
            deadline = time.monotonic() + _LONGEST_WITHOUT_WATCHING
            while behind:
                self._catch_up(view, view.units[name := behind.pop(0)])
                if time.monotonic() > deadline and self._due[name] > view.revision:
                    break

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
        name, remote = unit.name, RemoteState(unit, view.machine.address)
        self._seen[name] = self._seen[name].with_first_charm(unit)
        progress = UnitProgress("idle", view.revision, started=True, charm=unit.charm.url)
        while view.revision >= self._due[name]:
            match next_hook(self._seen[name], remote):
                case None:
                    self._outbox.report(name, progress)
                    return
                case Enter(number):
                    self._change(name, EnterRelation(name, number, view.restored))
                    return
                case Leave(number):
                    self._change(name, LeaveRelation(name, number, view.restored))
                    self._seen[name] = self._seen[name].without(number)
                case Finish():
                    self._api.call(FinishUnit(name))
                    return
                case hook:
                    assert isinstance(hook, Hook)
                    busy = replace(progress, state="executing", message=hook.running_message)
                    self._outbox.report(name, busy)
                    self._run(hook, view, unit)
                    self._seen[name] = after_hook(self._seen[name], hook, remote)
                    self.hooks[hook.kind] += 1
                    run = HookRun(hook.name, 0)
                    self._outbox.log(_record(name, f'ran "{hook.name}" hook', run))

    def _run(self, hook: Hook, view: View, unit: UnitView) -> None:
        known = self._seen[unit.name].relations
        match hook.kind, hook.relation:
            case "start", _:
                self._api.call(SetStatus(unit.name, "active"))
            case "relation-created", int(number):
                self._publish(view, unit, [number])
            case "config-changed", _ if known and self._seen[unit.name].started_in:
                self._publish(view, unit, known)
            case "relation-changed", int(number) if not hook.remote_unit:
                self._api.call(ReadBags(unit.name, number, (hook.remote_application,)))

    def _publish(self, view: View, unit: UnitView, relations: Iterable[int]) -> None:
        word = str(unit.config["word"])
        writes = HookWrites(unit_data={number: {"word": word} for number in relations})
        self._change(unit.name, CommitHook(unit.name, next(self._commits), writes, view.restored))

    def _change(self, unit: str, request: CommitHook | EnterRelation | LeaveRelation) -> None:
        self._due[unit] = self._api.call(request).due


def _record(unit: str, message: str, hook: HookRun | None = None) -> LogRecord:
    return LogRecord(time.time(), unit_tag(unit), "INFO", "grigri", message, hook)
