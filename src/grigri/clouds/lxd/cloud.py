"""The provider. All that it knows of an instance is in LXD, so it may be killed at any step.

LXD keeps names unique, and a machine's name never changes: that is why a launch is idempotent.
An operation outlives the caller that asked for it, so each change first waits for those in flight.
"""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from grigri.clouds.addresses import reachable_addresses
from grigri.clouds.lxd import admission, connection, images, rules
from grigri.clouds.lxd.api import CREATING, STARTING, Api, Missing
from grigri.clouds.lxd.documents import Alias, Guest, Interface, Member, Profile, Server, root_disk
from grigri.clouds.lxd.instances import creation, describe, token_of
from grigri.clouds.lxd.volumes import LxdVolumes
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
from grigri.domain.lxd_profile import LxdProfile, with_profile
from grigri.domain.lxd_terms import UBUNTU_IMAGES

_NAME_PREFIX = "juju-"
_LATECOMER_SECONDS = 120.0


class LxdCloud:
    idempotent = True
    hosts_containers = False

    def __init__(self, spec: CloudSpec, context: CloudContext) -> None:
        self._spec = spec
        self._controller = context.controller_uuid
        # A controller that is restarted under another LXD_DIR must still find its machines.
        self._socket_link = context.folder / "lxd.socket"
        self._locks: dict[str, threading.Lock] = {}

    def open(self) -> None:
        with failing_to("use the lxd cloud"):
            self._server()
            self._profile()
        if not self._spec.endpoint and not self._socket_link.is_symlink():
            self._socket_link.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._socket_link.symlink_to(self._socket())

    def check(self, wish: MachineWish) -> list[str]:
        server = self._server()
        return rules.check_wish(wish, server.environment, self._members(server))

    def runtime(self, base: Base | None) -> Runtime:
        arch = _arch_of(self._server())
        base = base or images.default_base(self._aliases(), arch)
        return Runtime(base, base.python, arch)

    def controller_addresses(self, public: Sequence[str]) -> Sequence[str]:
        remote = connection.endpoint_url(self._spec.endpoint).host if self._spec.endpoint else None
        cure = "give the network of LXD's default profile an IPv4 address"
        return reachable_addresses(public, bridges=self._bridges(), server=remote, cure=cure)

    def admit_machines(self) -> CloudSpec:
        if self._spec.endpoint:
            return self._spec
        return admission.admit(self._api, self._spec, self._controller, self._bridges())

    def expel_machines(self) -> None:
        if not self._spec.endpoint:
            admission.expel(self._api, self._controller)

    def _bridges(self) -> list[str]:
        bridges = []
        for device in (self._profile().devices or {}).values():
            if device.get("type") == "nic" and (
                name := device.get("network", device.get("parent"))
            ):
                with contextlib.suppress(Missing):
                    state = self._api.get(f"/networks/{quote(name, safe='')}/state", Interface)
                    bridges += state.global_addresses
        return bridges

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
        launching = self._launching()
        listed = map(self._confirmed, self._api.get("/instances", list[Guest], recursion=2))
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

    def set_profile(self, instance_id: str, profile: LxdProfile) -> None:
        with self._changing(instance_id):
            if self._token(self._guest(instance_id)):
                instance = self._api.get(_path(instance_id), dict[str, Any])
                if (changed := with_profile(instance, profile)) != instance:
                    self._api.change("PUT", _path(instance_id), changed)

    def clear(self) -> None:
        # An instance that waits for its image is not listed yet, and nothing says whose it is.
        for operation in self._api.in_flight():
            if any(name.startswith(_NAME_PREFIX) for name in operation.instances):
                with contextlib.suppress(PassingFailure):
                    self._api.outwait(operation, _LATECOMER_SECONDS)
        for instance in self.instances():
            self.release(instance.id)
        self.volumes().destroy()
        self._socket_link.unlink(missing_ok=True)

    def volumes(self) -> LxdVolumes:
        return LxdVolumes(self._api, self._controller, self._changing)

    @cached_property
    def _api(self) -> Api:
        if self._spec.endpoint:
            client, place = connection.tls_client(self._spec), self._spec.endpoint
            cure = "check the endpoint, and core.https_address on the server"
        else:
            client, place = connection.socket_client(self._socket()), str(self._socket())
            cure = "install LXD and start it, or set LXD_DIR to its folder"
        return Api(
            client, str(self._spec.config.get("project") or "default"), place=place, cure=cure
        )

    def _socket(self) -> Path:
        if self._socket_link.is_symlink():
            return self._socket_link.readlink()
        return connection.find_socket()

    def _server(self) -> Server:
        server = self._api.get("", Server)
        if server.auth != "trusted":
            raise PermanentFailure(
                "LXD does not trust the credential's client-cert",
                cure="run 'lxc config trust add' with it on the server",
            )
        if "cloud_init" not in server.api_extensions:
            version = server.environment.server_version
            raise PermanentFailure(f"LXD {version} is too old", cure="upgrade it to 5.0 or later")
        return server

    def _profile(self) -> Profile:
        profile = self._api.get("/profiles/default", Profile)
        has_disk = root_disk(profile.devices)[1]
        has_nic = any(each.get("type") == "nic" for each in (profile.devices or {}).values())
        if not (has_disk and has_nic):
            raise PermanentFailure(
                f"LXD's default profile has no {'network' if has_disk else 'root disk'}",
                cure="run 'lxd init --auto', or add one with 'lxc profile edit default'",
            )
        return profile

    def _members(self, server: Server) -> list[Member]:
        if server.environment.server_clustered:
            return self._api.get("/cluster/members", list[Member], recursion=1)
        return [Member(server.environment.server_name, "Online")]

    def _aliases(self) -> set[str]:
        return {alias.name for alias in self._api.get("/images/aliases", list[Alias], recursion=1)}

    def _guest(self, name: str) -> Guest | None:
        try:
            return self._api.get(_path(name), Guest, recursion=1)
        except Missing:
            return None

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
        with self._locks.setdefault(name, threading.Lock()):
            for operation in self._api.in_flight():
                if name in operation.instances:
                    self._api.outwait(operation)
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
            cure="rename it or delete it",
        )

    def _create(self, spec: LaunchSpec) -> None:
        server, aliases = self._server(), self._aliases()
        arch = spec.constraints.text("arch") or _arch_of(server)
        remote = str(self._spec.config.get("image-metadata-url") or UBUNTU_IMAGES)
        source = images.image_source(spec, arch, aliases, remote)
        member = rules.choose_member(spec, self._members(server))
        target = {"target": member} if member and server.environment.server_clustered else {}
        body = with_profile(creation(spec, self._controller, source, self._profile()), spec.profile)
        try:
            self._api.change("POST", "/instances", body, **target)
        except PermanentFailure as refusal:
            refusal.cure = refusal.cure or images.image_cure(source, aliases, refusal.cause)
            raise


def _path(name: str) -> str:
    return f"/instances/{quote(name, safe='')}"


def _arch_of(server: Server) -> str:
    return juju_arch(server.environment.architectures[0])
