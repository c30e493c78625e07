"""Sends a recording's requests to a new site, and checks that each is answered as it was."""

import base64
import contextlib
import json
import ssl
import time

import httpx
from websockets.sync.client import connect

from grigri.wire.connection import SERVER_NAME
from tests.juju_clients import recording
from tests.juju_clients.sites import CONTROLLER, ROOT

_SECONDS = 90


def trusting(ca_cert):
    return ssl.create_default_context(cadata=ca_cert)


class Replay:
    def __init__(self, site):
        self._site = site
        details = site.files.controller(CONTROLLER)
        self._address, self._tls = details["api-endpoints"][0], trusting(details["ca-cert"])
        self._values = site.constants()
        self._connections = {}
        self._open = contextlib.ExitStack()

    def run(self, steps):
        with self._site.network.entered(), self._open:
            for number, step in enumerate(steps, 1):
                try:
                    self._take(recording.replaced(step, self._values))
                except AssertionError as error:
                    error.add_note(f"at line {number} of the recording: {step}")
                    raise

    def _take(self, step):
        reply = getattr(self, f"_{next(iter(step))}")(step)
        found = recording.variables(reply)
        self._values |= {name: found[place] for name, place in step.get("learns", {}).items()}

    def _ran(self, _step):
        self._open.close()
        return {}

    def _grigri(self, step):
        printed = self._site.grigri(*step["grigri"], cwd=ROOT)
        assert printed == step.get("prints", printed), printed
        return self._site.identifiers()

    def _connect(self, step):
        self._connections[step["connect"]] = socket = self._socket(step["path"])
        reply = _exchange(socket, step["login"])
        assert recording.outcome(reply)["faults"] == step.get("faults", {}), reply
        return reply

    def _call(self, step):
        """The client may have polled for this answer, so a replay does too.

        A call that should have been refused is not sent again, as its own effect might refuse it.
        """
        deadline, faults = time.monotonic() + _SECONDS, step.get("faults", {})
        while True:
            reply = _exchange(self._connections[step["on"]], step["call"])
            outcome = recording.outcome(reply)
            has_keys = set(step.get("keys", ())) <= set(outcome["keys"])
            has_values = set(step.get("learns", {}).values()) <= recording.variables(reply).keys()
            if has_keys and has_values and outcome["faults"] == faults:
                return reply
            assert outcome["faults"] or set(faults.values()) <= {"not found"}, reply
            assert time.monotonic() < deadline, reply
            time.sleep(0.1)

    def _http(self, step):
        with httpx.Client(verify=self._tls, trust_env=False, timeout=_SECONDS) as client:
            answer = client.request(
                step["http"],
                f"https://{self._address}{step['path']}",
                headers=_headers(step),
                content=base64.b64decode(step["body"]),
                extensions={"sni_hostname": SERVER_NAME},
            )
        assert answer.status_code == step["status"], answer.text
        return answer.json() if "learns" in step else {}

    def _stream(self, step):
        first = json.loads(self._socket(step["path"], _headers(step)).recv(_SECONDS))
        assert "error" not in first, first
        return first

    def _socket(self, path, headers=None):
        socket = connect(
            f"wss://{self._address}{path}",
            ssl=self._tls,
            server_hostname=SERVER_NAME,
            additional_headers=headers,
            max_size=None,
            max_queue=None,
            proxy=None,
        )
        return self._open.enter_context(socket)


def _exchange(socket, call):
    socket.send(json.dumps({"request-id": 1, **call}))
    return json.loads(socket.recv(_SECONDS))


def _headers(step):
    basic = base64.b64encode(step["user"].encode()).decode()
    return step["headers"] | ({"authorization": f"Basic {basic}"} if basic else {})
