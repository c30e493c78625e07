"""The stand-in's server: idempotency, the life of an instance, and the switches for faults."""

import base64
import contextlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from grigri.domain.cloud import CloudSpec
from tests.support.ec2 import rules
from tests.support.ec2.access import (
    CREDENTIAL,
    REGION,
    check_signature,
    documented_actions,
    needed_actions,
)
from tests.support.ec2.account import Account
from tests.support.ec2.faults import Refusal
from tests.support.ec2.pages import page_of
from tests.support.ground import Ground

_NEW_ID = {
    "RunInstances": "instanceId",
    "CreateSecurityGroup": "groupId",
    "CreateVolume": "volumeId",
}
_CODES = {"pending": 0, "running": 16, "shutting-down": 32, "terminated": 48, "stopping": 64}


class Ec2StandIn:
    """An instance is pending, stopping or shutting down until instances are next listed."""

    def __init__(self, endpoint, guests=None):
        self.spec = CloudSpec("standin", "ec2", REGION, endpoint, credential=CREDENTIAL)
        self.account = Account()
        self.guests = guests
        self.allowed = documented_actions()
        self.calls = []  # each one's parameters, in order
        self.launches = {}  # the call that made each instance, by its id
        # Each is given the call, and may raise a `Refusal` or HANG_UP, or take its time.
        self.before = self.after = lambda call: None
        self.full_zones = set()
        self.free_plan = False
        self.page_size = None
        self.lag = 0  # how many listings of its kind leave out something new
        self._unlisted = {}
        self._replies = {}
        self._lock = threading.RLock()

    def introduce(self, grigri, folder):
        cloud = {
            "type": "ec2",
            "auth-types": ["access-key"],
            "regions": {REGION: {"endpoint": self.spec.endpoint}},
        }
        clouds, credentials = folder / "ec2-cloud.yaml", folder / "ec2-credential.yaml"
        clouds.write_text(json.dumps({"clouds": {"standin": cloud}}))
        credentials.write_text(json.dumps({"credentials": {"standin": {"me": CREDENTIAL}}}))
        grigri("add-cloud", "standin", "-f", clouds, "--client")
        grigri("add-credential", "standin", "-f", credentials, "--client")

    def fail(self, action, *faults, when="before"):
        """The next calls of an action meet these faults, `before` or `after` they take effect."""
        ahead = list(faults)

        def strike(call):
            if call["Action"] == action and ahead:
                raise ahead.pop(0)

        setattr(self, when, strike)

    def instances(self):
        """moto's records of those that have not been terminated."""
        with self._lock:
            return [each for each in self.account.instances() if each.state != "shutting-down"]

    def user_data(self, instance_id):
        return base64.b64decode(self.launches[instance_id]["UserData"])

    def ingress(self, instance_id):
        """(protocol, first port, source range) of all that an instance's groups let in."""
        with self._lock:
            groups = self.account.groups_of(self.account.moto.get_instance(instance_id))
            return {
                (rule.ip_protocol, int(rule.from_port), source)
                for group in groups
                for rule in group.ingress_rules
                if (source := rule.ip_range.get("CidrIp") or rule.ip_range.get("CidrIpv6"))
            }

    def leftovers(self):
        with self._lock:
            account = self.account
            held = (*account.instances(), *account.groups(), *account.moto.volumes.values())
            return [each.id for each in held]

    def answer(self, headers, body):
        check_signature(headers, body)
        call = dict(parse_qsl(body.decode(), keep_blank_values=True))
        self.calls.append(call)
        if denied := needed_actions(call) - self.allowed:
            words = f"You are not authorized to perform: {min(denied)}. "
            words += "Encoded authorization failure message: AAAA"
            raise Refusal("UnauthorizedOperation", words, 403)
        self.before(call)
        with self._lock:
            reply = self._once(call) if "ClientToken" in call else self._act(call)
        self.after(call)
        return reply

    def _once(self, call):
        key = call["Action"], call["ClientToken"], self._zone(call)
        if key not in self._replies:
            status, reply = self._act(call)
            if status != 200:
                return status, reply
            self._replies[key] = call, reply
        first, reply = self._replies[key]
        if first != call:
            raise Refusal(
                "IdempotentParameterMismatch", "Arguments on this request are inconsistent"
            )
        return 200, reply

    def _zone(self, call):
        subnet = call.get("NetworkInterface.1.SubnetId")
        return subnet and self.account.moto.get_subnet(subnet).availability_zone

    def _act(self, call):
        action = call["Action"]
        rules.check(self.account, call)
        if self.free_plan and action == "RunInstances":
            rules.check_free_plan(call)
        if (zone := self._zone(call)) in self.full_zones:
            words = (
                f"We currently do not have sufficient {call['InstanceType']} capacity in {zone}."
            )
            raise Refusal("InsufficientInstanceCapacity", words, 500)
        if action == "TerminateInstances":
            return self._terminate(call["InstanceId.1"])
        if action in ("StartInstances", "StopInstances"):
            return self._switch(call)
        if action == "DescribeInstances":
            self._move_on()
        whole = {
            key: value for key, value in call.items() if key not in ("MaxResults", "NextToken")
        }
        status, reply = self.account.ask(whole)
        if status == 200 and action in _NEW_ID:
            made = re.search(f"<{_NEW_ID[action]}>(.*?)<", reply.decode())[1]
            self._unlisted[made] = self.lag
            if action == "RunInstances":
                reply = self._started(made, call, reply)
        if status == 200 and "MaxResults" in call:
            reply = page_of(call, reply, size=self.page_size, hidden=self._hidden(call, reply))
        return status, self._with_guests(reply)

    def _started(self, instance_id, call, reply):
        self.launches[instance_id] = call
        _set_state(self.account.moto.get_instance(instance_id), "pending")
        if self.guests:
            self.guests.start(instance_id, self.user_data(instance_id))
        reply = re.sub(rb"<ipAddress>.*?</ipAddress>", b"", reply)
        return reply.replace(b"<name>running<", b"<name>pending<")

    def _terminate(self, instance_id):
        if instance_id not in self.launches:
            raise Refusal("InvalidInstanceID.NotFound", f"The ID '{instance_id}' does not exist")
        instance = self.account.moto.get_instance(instance_id)
        if instance.state != "terminated":
            _set_state(instance, "shutting-down")
        if self.guests:
            self.guests.stop(instance_id)
        return 200, b"<TerminateInstancesResponse><instancesSet/></TerminateInstancesResponse>"

    def _switch(self, call):
        instance, action = self.account.moto.get_instance(call["InstanceId.1"]), call["Action"]
        before = instance.state
        passing, end = ("pending", "running") if "Start" in action else ("stopping", "stopped")
        if before in ("pending", "stopping", "shutting-down", "terminated") and before != passing:
            words = f"The instance '{instance.id}' is not in a state from which it can be {end}"
            raise Refusal("IncorrectInstanceState", words)
        if passing == "pending" and instance.placement.zone in self.full_zones:
            raise Refusal("InsufficientInstanceCapacity", "Insufficient capacity.", 500)
        status, reply = self.account.ask(call)
        if status == 200 and before != end:
            _set_state(instance, passing)
        return status, reply

    def _move_on(self):
        for instance in self.account.instances():
            if instance.state == "pending":
                _set_state(instance, "running")
            elif instance.state == "stopping":
                instance.stop()
            elif instance.state == "shutting-down":
                instance.terminate()

    def _hidden(self, call, reply):
        hidden = {name for name, left in self._unlisted.items() if left and name.encode() in reply}
        if "NextToken" not in call:
            self._unlisted |= {name: self._unlisted[name] - 1 for name in hidden}
        return hidden

    def _with_guests(self, reply):
        for instance_id, address in self.guests.addresses.items() if self.guests else ():
            instance = self.account.moto.get_instance(instance_id)
            for own in filter(None, (instance.private_ip_address, instance.public_ip_address)):
                reply = reply.replace(f">{own}<".encode(), f">{address}<".encode())
        return reply


def _set_state(instance, name):
    instance.instance_state.name, instance.instance_state.code = name, _CODES[name]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        with contextlib.suppress(ConnectionError):
            try:
                status, reply = self.server.stand_in.answer(self.headers, body)
            except Refusal as refusal:
                status, reply = refusal.status, refusal.body
            self.send_response(status)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def ec2_stand_in(guests=None, host="127.0.0.1", tls=None):
    with ThreadingHTTPServer((host, 0), _Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        origin = "https://localhost" if tls else f"http://{host}"
        server.stand_in = Ec2StandIn(f"{origin}:{server.server_port}", guests)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server.stand_in
        finally:
            server.shutdown()


def ground(_folder):
    with ec2_stand_in() as ec2:
        yield Ground(
            ec2.spec,
            user_data=lambda instance: ec2.user_data(instance.id),
            power_off=lambda _, instance: ec2.account.moto.stop_instances([instance.id]),
            held=ec2.leftovers,
            open_ports=lambda instance: {port for _, port, _ in ec2.ingress(instance.id)},
        )
