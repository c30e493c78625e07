"""A stand-in controller that speaks the real wire, with the real zipapp running against it."""

import hashlib
import io
import json
import socketserver
import subprocess
import sys
import threading
import zipfile
from base64 import b64decode
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler

from grigri.agent.layout import Layout
from grigri.controller.daemon.agent_software import build_agent
from grigri.domain.bags import with_changes
from grigri.domain.errors import GrigriError, Outdated, Unauthenticated
from grigri.wire import agent, faults, hooks, paths, resources, ssh, tasks
from grigri.wire.codec import decode, encode
from grigri.wire.connection import at_socket_path
from grigri.wire.frames import PING, Frame, FrameReader
from grigri.wire.requests import AgentRequest
from grigri.wire.shared_socket import SharedSocket
from grigri.wire.view import CharmView, MachineView, ModelView, TaskView, UnitView, View
from tests.support.waiting import eventually

REQUESTS = {
    kind.path(): kind
    for module in (agent, faults, hooks, resources, ssh, tasks)
    for kind in vars(module).values()
    if isinstance(kind, type) and issubclass(kind, AgentRequest)
}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.stand_in.downloads.append(self.path)
        self.reply(200, self.server.stand_in.files[self.path])

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        password = b64decode(self.headers["Authorization"].split()[1]).decode().partition(":")[2]
        if self.path == paths.AGENT_CHANNEL:
            self.reply(200, b"")
            self.serve_channel(password)
        else:
            self.reply(*self.answer(self.path, body, password))

    def serve_channel(self, password):
        shared, frames, sending = SharedSocket(self.request), FrameReader(), threading.Lock()

        def answer(frame):
            if frame != PING:
                status, body = self.answer(paths.agent_path(frame.label), frame.body, password)
                frame = Frame(frame.number, str(status), body)
            with sending, suppress(OSError):
                shared.write(frame.packed(), None)

        while data := shared.read(None):
            for frame in frames.feed(data):
                threading.Thread(target=answer, args=(frame,), daemon=True).start()
        self.close_connection = True

    def answer(self, path, body, password):
        try:
            request = decode(REQUESTS[path], json.loads(body))
            return 200, encode(self.server.stand_in.answer(request, password))
        except GrigriError as error:
            refusal = {"code": error.code, "cause": error.cause, "cure": error.cure}
            return 400, encode({"error": refusal})

    def reply(self, status, body):
        self.wfile.write(b"HTTP/1.1 %d\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body))


class Server(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = 64

    def server_bind(self):
        at_socket_path(self.socket.bind, self.server_address)

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], OSError):  # an agent may be killed at any time
            super().handle_error(request, client_address)


class StandIn:
    def __init__(self, root, address, tls=None):
        self.root, self.layout = root, Layout(root, "0")
        self.changed = threading.Condition()
        self.password = "boot"
        self.requests, self.downloads = [], []
        self.other_view = None  # what to send in place of `view`, as another release might
        self.refusals = {}  # by the type of request
        self.resources = {}  # by name
        self.progress, self.ends, self.bags, self.state, self.sequences = {}, {}, {}, {}, {}
        self.files = {paths.AGENT_SOFTWARE: build_agent()}
        model = ModelView("uuid", "test", {"automatically-retry-hooks": False})
        digest = hashlib.sha256(build_agent()).hexdigest()
        self.view = View(1, model, MachineView("0", "alive", "10.0.0.5"), digest)
        self.server = Server(str(address), Handler)
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.server.stand_in = self
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def update(self, **changes):
        with self.changed:
            view = replace(self.view, revision=self.view.revision + 1, **changes)
            self.view = replace(view, unit_names=tuple(view.units))
            self.changed.notify_all()
            return hooks.Committed(self.view.revision)

    def update_unit(self, name, **changes):
        with self.changed:
            return self.update(
                units=self.view.units | {name: replace(self.view.units[name], **changes)}
            )

    def update_relation(self, unit, number, **changes):
        with self.changed:
            relations = self.view.units[unit].relations
            relation = replace(relations[number], **changes)
            return self.update_unit(unit, relations=relations | {number: relation})

    def store(self, content):
        digest = hashlib.sha256(content).hexdigest()
        self.files.setdefault(paths.blob_path(digest), content)
        return digest

    def publish(self, files, url="local:app-0"):
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for path, text in files.items():
                archive.writestr(zipfile.ZipInfo(path), text)
        return CharmView(url, self.store(packed.getvalue()), ("db", "ring"))

    def deploy(self, name, script="", files=None, **fields):
        """The charm notes each hook's name, then runs the script with that name in $hook."""
        dispatch = f"#!/bin/bash\nhook=$JUJU_HOOK_NAME\necho $hook >> ../hooks\n{script}\nexit 0\n"
        charm = self.publish(files or {"dispatch": dispatch})
        unit = replace(UnitView(name, "alive", charm, {}, leader=True), **fields)
        with self.changed:
            self.update(units=self.view.units | {name: unit})

    def settled(self, unit):
        def resting():
            progress = self.progress.get(unit)
            current = progress and progress.seen == self.view.revision
            return current and progress.state != "executing" and progress

        return eventually(resting, timeout=20)

    def hooks(self, unit):
        return (self.layout.unit(unit).home / "hooks").read_text().split()

    def enqueue(self, receiver, command, timeout=0, action="juju-exec", **fields):
        with self.changed:
            parameters = {"command": command, "timeout": int(timeout * 1e9)}
            task = TaskView(self.view.revision, receiver, action, parameters, **fields)
            self.update(tasks=(*self.view.tasks, task))
        return task.id

    def end_of(self, task):
        with self.changed:
            assert self.changed.wait_for(lambda: task in self.ends, 20)
        return self.ends[task]

    def run(self, receiver, command, **fields):
        return self.end_of(self.enqueue(receiver, command, **fields))

    def sent(self, kind):
        return [request for request in self.requests if isinstance(request, kind)]

    def answer(self, request, password):
        with self.changed:
            if password != self.password:
                raise Unauthenticated("wrong password")
            self.requests.append(request)
            if refusal := self.refusals.get(type(request)):
                raise refusal
            if getattr(request, "history", None) not in (None, self.view.restored):
                raise Outdated("it has been restored")
            return self._carry_out(request)

    def _carry_out(self, request):
        match request:
            case agent.Enrol(password):
                self.password = password
            case agent.ReportRelease():
                wanted = tuple(task.id for task in self.view.tasks if not task.aborting)
                return agent.AgentTarget(self.view.agent_digest, self.view.unit_names, wanted)
            case agent.Watch(since, wait):
                self.changed.wait_for(lambda: self.view.revision > since, wait)
                return self.view if self.other_view is None else self.other_view
            case agent.ReportUnits(units):
                self.progress |= units
            case agent.FinishUnit(unit):
                self.last_hooks = self.hooks(unit)
                self.update(units={n: u for n, u in self.view.units.items() if n != unit})
            case agent.StartTask() | faults.TriggerFault():
                return True
            case agent.FinishTask(number):
                self.ends.setdefault(number, request)
                self.update(tasks=tuple(task for task in self.view.tasks if task.id != number))
            case hooks.CommitHook():
                return self._commit(request.unit, request.sequence, request.writes)
            case hooks.EnterRelation(unit, number):
                return self.update_relation(unit, number, entered=True)
            case hooks.LeaveRelation(unit, number):
                return self.update_relation(unit, number, entered=False)
            case hooks.ReadBags(_, number, owners):
                known = [owner for owner in owners if (number, owner) in self.bags]
                return {o: hooks.Bag(self.view.revision, self.bags[number, o]) for o in known}
            case hooks.ReadState(unit):
                return self.state.get(unit, {})
            case hooks.HoldLeadership(unit):
                return 60 * self.view.units[unit].leader
            case hooks.SetLeaderSettings(unit, changes):
                settings = with_changes(self.view.units[unit].leader_settings, changes)
                return self.update_unit(unit, leader_settings=settings)
            case hooks.GetStatus(unit, application):
                owners = [unit, *([unit.partition("/")[0]] if application else [])]
                return {owner: hooks.StatusReading("active", "fine") for owner in owners}
            case resources.FindResource(_, name):
                return self.resources[name]
            case hooks.GetGoalState(unit):
                return hooks.GoalState({unit: hooks.Goal("active", "1970-01-02 00:00:00Z")}, {})
        return None

    def _commit(self, unit, sequence, writes):
        if sequence <= self.sequences.get(unit, 0):
            return hooks.Committed(0)
        self.sequences[unit] = sequence
        self.state[unit] = with_changes(self.state.get(unit, {}), writes.state)
        drafts = {unit: writes.unit_data, unit.partition("/")[0]: writes.application_data}
        bags, version = {}, self.view.revision + 1
        for owner, by_relation in drafts.items():
            for number, changes in by_relation.items():
                self.bags[number, owner] = with_changes(self.bags.get((number, owner), {}), changes)
                bags.setdefault(number, {})[owner] = hooks.Bag(version, self.bags[number, owner])
                self._raise_version(unit, number, owner, version)
        self.update_unit(unit, **({} if writes.ports is None else {"ports": writes.ports}))
        has_more = writes.ports is not None or writes.secrets or writes.added_storage
        return hooks.Committed(version, {} if has_more else bags)

    def _raise_version(self, unit, number, owner, version):
        before = self.view.units[unit]
        if relation := before.relations.get(number):
            versions = {"own_version" if owner == unit else "own_application_version": version}
            if owner == relation.remote_application:
                versions["remote_application_version"] = version
            relations = before.relations | {number: replace(relation, **versions)}
            units = self.view.units | {unit: replace(before, relations=relations)}
            self.view = replace(self.view, units=units)


class Machine(StandIn):
    """With an agent that runs on this host, all within one folder."""

    def __init__(self, root):
        super().__init__(root, root / "api")
        for folder in (self.layout.home, self.layout.tools):
            folder.mkdir(parents=True)
        self.layout.software.write_bytes(build_agent())
        conf = {"machine": "0", "user": "u", "password": "boot", "addresses": [f"unix:{root}/api"]}
        (self.layout.home / "agent.conf").write_text(json.dumps(conf))
        self.start()

    def start(self):
        conf = self.layout.home / "agent.conf"
        self.agent = subprocess.Popen(
            [sys.executable, "-IS", self.layout.software, "machine", conf]
        )

    def kill(self):
        self.agent.kill()
        self.agent.wait()

    def close(self):
        self.kill()
        super().close()
