"""The provider. All that it knows of an instance is in LXD, so it may be killed at any step.

LXD keeps names unique, and a machine's name never changes: that is why a launch is idempotent.
An operation outlives the caller that asked for it, so each change first waits for those in flight.
"""

import contextlib
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from grigri.clouds.addresses import reachable_addresses
from grigri.clouds.lxd import admission, connection, images, inventory, rules
from grigri.clouds.lxd.api import CREATING, STARTING, Api, Missing, NoProject
from grigri.clouds.lxd.documents import Guest, Server
from grigri.clouds.lxd.instances import creation, describe, token_of
from grigri.clouds.lxd.volumes import LxdVolumes
from grigri.clouds.named_locks import NamedLocks
from grigri.clouds.protocol import (
    CloudContext,
    Instance,
    LaunchSpec,
    PassingFailure,
    PermanentFailure,
)
from grigri.domain.bases import Base, Runtime, juju_arch
from grigri.domain.cloud import CloudSpec, MachineWish
from grigri.domain.errors import failing_to, quoted
from grigri.domain.lxd_config import AUTOSTART_KEY
from grigri.domain.lxd_profile import LxdProfile, with_profile

_NAME_PREFIX = "juju-"
_LATE_LAUNCH_SECONDS = 120.0
_STOP_SECONDS = 5


class LxdCloud:
    idempotent = True
    hosts_containers = False
    can_stop = signals_shutdown = True

    def __init__(self, spec: CloudSpec, context: CloudContext) -> None:
        self._spec = spec
        self._controller = context.controller_uuid
        # A controller that is restarted under another LXD_DIR must still find its machines.
        self._socket_link = context.folder / "lxd.socket"
        self._locks = NamedLocks()

    def open(self) -> None:
        with failing_to("use the lxd cloud"):
            inventory.trusting_server(self._api)
            inventory.default_profile(self._api)
        if not self._spec.endpoint and not self._socket_link.is_symlink():
            self._socket_link.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._socket_link.symlink_to(self._socket())

    def check(self, wish: MachineWish) -> list[str]:
        server = inventory.trusting_server(self._api)
        inventory.default_profile(self._api)
        return rules.check_wish(wish, server.environment, inventory.members(self._api, server))

    def runtime(self, base: Base | None) -> Runtime:
        arch = _arch_of(inventory.trusting_server(self._api))
        base = base or images.default_base(inventory.aliases(self._api), arch)
        return Runtime(base, base.python, arch)

    def controller_addresses(self, public: Sequence[str]) -> Sequence[str]:
        remote = connection.endpoint_url(self._spec.endpoint).host if self._spec.endpoint else None
        cure = "give the network of LXD's default profile an IPv4 address"
        bridges = inventory.bridge_addresses(self._api)
        return reachable_addresses(public, bridges=bridges, server=remote, cure=cure)

    def admit_machines(self) -> CloudSpec:
        if self._spec.endpoint:
            return self._spec
        bridges = inventory.bridge_addresses(self._api)
        return admission.admit(self._api, self._spec, self._controller, bridges)

    def expel_machines(self) -> None:
        if not self._spec.endpoint:
            admission.expel(self._api, self._controller)

    def launch(self, spec: LaunchSpec) -> Instance:
        with self._changing(spec.hostname):
            if self._launched(spec) is None:
                self._create(spec)
            guest = self._launched(spec)
            if guest and guest.status == "Stopped":
                self._api.change("PUT", f"{_path(guest.name)}/state", {"action": "start"})
                guest = self._launched(spec)
        if guest is None:
            raise PassingFailure(f"{spec.hostname} was deleted during its launch")
        return describe(guest)

    def find(self, token: str) -> list[Instance]:
        launching = self._launching()
        listed = self._api.get("/instances", list[Guest], recursion=1)
        # A listing with every instance's state is slow, and one without has no addresses.
        found = [self._guest(each.name) for each in listed if self._token(each) == token]
        return [
            describe(each, launching=each.name in launching)
            for each in found
            if each and self._token(each) == token
        ]

    def instances(self) -> list[Instance]:
        try:
            launching = self._launching()
            listed = map(self._confirmed, self._api.get("/instances", list[Guest], recursion=2))
        except NoProject:
            return []
        return [
            describe(each, launching=each.name in launching)
            for each in listed
            if each and self._token(each)
        ]

    def release(self, instance_id: str, token: str | None = None) -> None:
        token = token or self._token(self._guest(instance_id))
        if token is None:
            return
        with self._changing(instance_id), contextlib.suppress(Missing):
            guest = self._guest(instance_id)
            # While we waited, the name may have passed to the machine's next launch.
            if guest and self._token(guest) == token:
                if guest.status != "Stopped":
                    stop = {"action": "stop", "force": True}
                    self._api.change("PUT", f"{_path(instance_id)}/state", stop)
                self._api.change("DELETE", _path(instance_id))

    def stop_instance(self, instance_id: str, token: str, *, force: bool = False) -> None:
        stop = {"action": "stop", "force": force, "timeout": _STOP_SECONDS}
        with self._changing(instance_id):
            guest = self._with_autostart(instance_id, token, "false")
            if guest and guest.status != "Stopped":
                with contextlib.suppress(PassingFailure):  # A shutdown outlasts the time-out.
                    self._api.change("PUT", f"{_path(instance_id)}/state", stop)

    def start_instance(self, instance_id: str, token: str) -> None:
        with self._changing(instance_id):
            guest = self._with_autostart(instance_id, token, "true")
            if guest and guest.status in ("Stopped", "Frozen"):
                action = "start" if guest.status == "Stopped" else "unfreeze"
                self._api.change("PUT", f"{_path(instance_id)}/state", {"action": action})

    def set_profile(self, instance_id: str, profile: LxdProfile) -> None:
        with self._changing(instance_id):
            if self._token(self._guest(instance_id)):
                instance = self._api.get(_path(instance_id), dict[str, Any])
                if (changed := with_profile(instance, profile)) != instance:
                    self._api.change("PUT", _path(instance_id), changed)

    def clear(self) -> None:
        """The link to the socket stays, as other projects may have yet to be cleared."""
        with contextlib.suppress(NoProject):
            self._empty_project()

    def _empty_project(self) -> None:
        # An instance that waits for its image is not listed yet, and nothing says whose it is.
        for operation in self._api.in_flight():
            if any(name.startswith(_NAME_PREFIX) for name in operation.instances):
                with contextlib.suppress(PassingFailure):
                    self._api.wait_for_other(operation, _LATE_LAUNCH_SECONDS)
        for instance in self.instances():
            self.release(instance.id)
        self.volumes().destroy()

    def volumes(self) -> LxdVolumes:
        return LxdVolumes(self._api, self._controller, self._changing)

    @cached_property
    def _api(self) -> Api:
        if self._spec.endpoint:
            client, place = connection.tls_client(self._spec), self._spec.endpoint
            cure = "check the endpoint, and core.https_address on the server"
        else:
            client, place = connection.socket_client(self._socket()), str(self._socket())
            cure = "install LXD or Incus and start it, or set LXD_DIR to its folder"
        project = self._spec.project or self._spec.config.get("project") or "default"
        return Api(client, str(project), place=place, cure=cure)

    def _socket(self) -> Path:
        if self._socket_link.is_symlink():
            return self._socket_link.readlink()
        return connection.find_socket()

    def _guest(self, name: str) -> Guest | None:
        try:
            return self._api.get(_path(name), Guest, recursion=1)
        except Missing:
            return None

    def _with_autostart(self, name: str, token: str, value: str) -> Guest | None:
        """The launch's instance, once LXD knows whether to start it when its host boots."""
        guest = self._guest(name)
        if guest is None or self._token(guest) != token:
            return None
        if (guest.config or {}).get(AUTOSTART_KEY) != value:
            self._api.send("PATCH", _path(name), {"config": {AUTOSTART_KEY: value}})
        return guest

    def _confirmed(self, listed: Guest) -> Guest | None:
        """A listing also says "Error", with no tags, of an instance that it just failed to load."""
        doubtful = listed.status == "Error" and listed.name.startswith(_NAME_PREFIX)
        return self._guest(listed.name) if doubtful else listed

    def _token(self, guest: Guest | None) -> str | None:
        return token_of(guest, self._controller) if guest else None

    def _launching(self) -> set[str]:
        launches = [op for op in self._api.in_flight() if op.description in (CREATING, STARTING)]
        return {name for operation in launches for name in operation.instances}

    @contextlib.contextmanager
    def _changing(self, name: str) -> Iterator[None]:
        with self._locks[name]:
            for operation in self._api.in_flight():
                if name in operation.instances:
                    self._api.wait_for_other(operation)
            yield

    def _launched(self, spec: LaunchSpec) -> Guest | None:
        """The instance that this launch has made so far. Refuses if another has its name."""
        guest = self._guest(spec.hostname)
        if guest is None or self._token(guest) == spec.token:
            return guest
        if self._token(guest):
            raise PassingFailure(f"an earlier launch still holds the name {spec.hostname}")
        raise PermanentFailure(
            f"LXD has an instance named {quoted(spec.hostname)} that is not this controller's",
            cure="rename it in LXD",
        )

    def _create(self, spec: LaunchSpec) -> None:
        server, aliases = inventory.trusting_server(self._api), inventory.aliases(self._api)
        arch = spec.constraints.text("arch") or _arch_of(server)
        remote = str(self._spec.config.get("image-metadata-url") or "")
        source = images.image_source(
            spec, arch, aliases, remote, incus=server.environment.server == "incus"
        )
        member = rules.choose_member(spec, inventory.members(self._api, server))
        target = {"target": member} if member and server.environment.server_clustered else {}
        defaults = inventory.default_profile(self._api)
        body = with_profile(creation(spec, self._controller, source, defaults), spec.profile)
        try:
            self._api.change("POST", "/instances", body, **target)
        except PermanentFailure as refusal:
            refusal.cure = refusal.cure or images.image_cure(source, aliases, refusal.cause)
            raise


def _path(name: str) -> str:
    return f"/instances/{quote(name, safe='')}"


def _arch_of(server: Server) -> str:
    return juju_arch(server.environment.architectures[0])
