"""The provider. All that it knows is in its spec or on the host, so any controller can be it.

A spec with no key stands for no host: the cloud of `bootstrap manual/…`, or a host that has been
given back. It has no instances, and refuses new ones. Nor has a host whose key is being revoked
any instance, and if that one refuses the login, the key is out. A host that its client sets up is
never logged in to: its spec names its one launch.
"""

import hashlib
import socket
from collections.abc import Sequence
from contextlib import suppress

from grigri.clouds.manual import scripts
from grigri.clouds.protocol import (
    CloudContext,
    Instance,
    InstanceState,
    LaunchSpec,
    PassingFailure,
    PermanentFailure,
)
from grigri.domain.bases import DEFAULT_BASE, Base, Runtime, parse_base
from grigri.domain.cloud import CloudSpec, MachineWish
from grigri.domain.errors import GrigriError, Unavailable, Unsupported
from grigri.domain.instance_types import DEFAULT_ARCH
from grigri.domain.userdata import keys_needing_cloud_init
from grigri.hosting import openssh
from grigri.hosting.manual_hosts import CLEANER, authorize_permanently, revoke_key
from grigri.linux import memory_file, path_of
from grigri.wire.codec import decode
from grigri.wire.manual_hosts import CLIENTS_LAUNCH, INSTANCE_PREFIX, LAUNCHED, REVOKING, HostFacts

_FORCE_CURE = "to go on without cleaning the host, remove it with --force"


class _ShutOut(PermanentFailure):
    """The host does not accept the controller's key."""


class ManualCloud:
    idempotent = True
    hosts_containers = False

    def __init__(self, spec: CloudSpec, context: CloudContext) -> None:
        self._spec = spec
        self._public_key = spec.credential.get("public-key", "")
        self._clients_launch = spec.credential.get(CLIENTS_LAUNCH)
        self._has_host = bool(self._public_key) or self._clients_launch is not None
        self._is_revoking = REVOKING in spec.credential
        self._may_have_instance = bool(self._public_key) and not self._is_revoking
        # The key is this controller's for this host, so one host under two names has two owners.
        key_id = hashlib.sha256(self._public_key.encode()).hexdigest()[:12]
        self._owner = f"{context.controller_uuid}.{key_id}"

    @property
    def _host(self) -> HostFacts:
        if not self._has_host:
            raise Unsupported(
                "a manual cloud cannot make machines",
                cure="name a host, as in 'add-machine ssh:user@host' or '--to ssh:user@host'",
            )
        return decode(HostFacts, self._spec.config)

    def check(self, wish: MachineWish) -> list[str]:
        arch = self._host.hardware["arch"]
        if (wanted := wish.constraints.text("arch")) not in (None, arch):
            raise Unsupported(f"the host is {arch}, not {wanted}", cure="drop the arch constraint")
        warnings = []
        ignored = sorted(k for k, value in wish.constraints.values.items() if value and k != "arch")
        if ignored:
            warnings.append(f"a manual host ignores these constraints: {', '.join(ignored)}")
        if keys := keys_needing_cloud_init(wish.userdata_keys):
            warnings.append(
                f"a manual host ignores these keys of cloudinit-userdata: {', '.join(keys)}"
            )
        return warnings

    def runtime(self, base: Base | None) -> Runtime:
        if not self._has_host:  # for an application with no units, such as a subordinate
            base = base or DEFAULT_BASE
            return Runtime(base, base.python, DEFAULT_ARCH)
        host = self._host
        return Runtime(parse_base(host.base), host.python, host.hardware["arch"], stands_in=True)

    def controller_addresses(self, public: Sequence[str]) -> Sequence[str]:
        """First the address that this host reaches the other from; loopback only if that is it."""
        if self._public_key:
            return self._facing_first(public)
        if self._clients_launch:
            with suppress(PassingFailure):  # Only its client need know the host by that name.
                return self._facing_first(public)
        return public

    def _facing_first(self, public: Sequence[str]) -> Sequence[str]:
        ports = dict.fromkeys(address.rpartition(":")[2] for address in public)
        facing = _source_address(self._host)
        own = [f"[{facing}]:{port}" if ":" in facing else f"{facing}:{port}" for port in ports]
        others = [each for each in public if not each.startswith(("127.", "[::1]", "localhost:"))]
        return list(dict.fromkeys(own + others))

    def launch(self, spec: LaunchSpec) -> Instance:
        self._run(scripts.claim(f"{self._owner}:{spec.token}", self._host.user, self._public_key))
        self._run(authorize_permanently(self._public_key), root=False)
        self._run(scripts.boot(spec.boot_script))
        return self._instance(spec.token, launched=True)

    def find(self, token: str) -> list[Instance]:
        return [instance for instance in self.instances() if instance.token == token]

    def instances(self) -> list[Instance]:
        if token := self._clients_launch:
            host = self._host
            name, addresses = INSTANCE_PREFIX + host.address, (host.address,)
            return [Instance(name, token, "running", LAUNCHED, addresses, host.hardware)]
        if not self._may_have_instance:
            return []
        facts = openssh.read_facts(self._run(scripts.DESCRIBE))
        owner, _, token = facts.get("claim", [""])[-1].partition(":")
        return [self._instance(token, launched="launched" in facts)] if owner == self._owner else []

    def release(self, instance_id: str, token: str | None = None) -> None:
        """Clean the host. The controller's key stays, as another launch may follow."""
        token_start = instance_id.rpartition(":")[2]
        if not self._may_have_instance or (token and not token.startswith(token_start)):
            return
        try:
            self._run(scripts.clean(f"{self._owner}:{token_start}"))
        except GrigriError as error:
            error.cure = _FORCE_CURE
            raise

    def open(self) -> None:
        """A host revives its own agent, and one that is away is only its machine's concern."""

    def clear(self) -> None:
        """Clean the host and take the key out."""
        if not self._public_key:
            return
        try:
            self._run(scripts.clean(f"{self._owner}:"))
        except GrigriError as error:
            if self._is_revoking and isinstance(error, _ShutOut):
                return
            error.cause += f" (to clean the host by hand, run 'sudo {CLEANER}' there)"
            error.cure = _FORCE_CURE
            raise
        try:
            self._run(revoke_key(self._public_key), root=False)
        except GrigriError as error:
            error.cause += f" (the controller's key may be in ~{self._host.user}/.ssh still)"
            error.cure = _FORCE_CURE
            raise

    def _instance(self, token: str, *, launched: bool) -> Instance:
        """Its id ends with some of the token, so that a late release spares the next launch."""
        host = self._host
        name, address = f"{INSTANCE_PREFIX}{host.address}:{token[:8]}", str(_resolve(host)[1][0])
        state: InstanceState = "running" if launched else "incomplete"
        message = LAUNCHED if launched else ""
        return Instance(name, token, state, message, (address,), host.hardware)

    def _run(self, script: str, *, root: bool = True) -> str:
        host = self._host
        with (
            memory_file(self._spec.credential["private-key"]) as key,
            memory_file(openssh.known_hosts(host.host_keys)) as known,
        ):
            settings = openssh.trusting_only(path_of(known)) | {
                "BatchMode": "yes",
                "IdentitiesOnly": "yes",
                "IdentityAgent": "none",
                "IdentityFile": path_of(key),
                "Port": str(host.port),
            }
            options = ("-F", "/dev/null", *openssh.as_options(settings))
            try:
                return openssh.Login(f"{host.user}@{host.address}", options).run(script, root=root)
            except Unavailable as error:
                raise PassingFailure(error.cause) from None
            except openssh.LoginRefused as error:
                raise _ShutOut(error.cause) from None
            except GrigriError as error:
                raise PermanentFailure(error.cause, cure=error.cure) from None


def _resolve(host: HostFacts) -> tuple[int, tuple[object, ...]]:
    """The host's address family and socket address, IPv4 for choice."""
    try:
        found = socket.getaddrinfo(host.address, host.port, type=socket.SOCK_DGRAM)
    except OSError as error:
        raise PassingFailure(f"cannot resolve {host.address}: {error.strerror}") from None
    family, *_, address = min(found, key=lambda each: each[0])
    return family, address


def _source_address(host: HostFacts) -> str:
    family, address = _resolve(host)
    try:
        with socket.socket(family, socket.SOCK_DGRAM) as probe:
            probe.connect(address)  # It only chooses a route; nothing is sent.
            return str(probe.getsockname()[0])
    except OSError as error:
        raise PassingFailure(f"cannot reach {host.address}: {error.strerror}") from None
