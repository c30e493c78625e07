"""A provider for any cloud that Apache Libcloud drives. A subclass need only say how to connect.

Libcloud has no tags in common, so a node's name holds its controller and its launch token, and
is given in the call that creates it. A subclass whose cloud has tags may use those instead.
"""

import hashlib
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Any, TypeVar

from libcloud.common.exceptions import BaseHTTPError
from libcloud.common.types import InvalidCredsError, LibcloudError
from libcloud.compute.base import NodeDriver

from grigri.clouds.addresses import reachable_addresses
from grigri.clouds.protocol import (
    CloudContext,
    Instance,
    InstanceState,
    LaunchSpec,
    PassingFailure,
    PermanentFailure,
)
from grigri.clouds.recent_releases import RecentReleases
from grigri.clouds.tls import refuse_if_untrusted
from grigri.domain.bases import DEFAULT_BASE, Base, Runtime
from grigri.domain.cloud import CloudSpec, MachineWish
from grigri.domain.constraints import Constraints
from grigri.domain.errors import Invalid, Unsupported, quoted
from grigri.domain.instance_types import DEFAULT_ARCH, InstanceType, choose_type

__all__ = ["Driver", "InstanceType", "LibcloudCloud"]

T = TypeVar("T")

_LISTING_SECONDS = 600
_DESTROY_SECONDS = 240  # for how long a node may stay listed after the cloud agreed to destroy it
_STATES: dict[str, InstanceState] = {
    "running": "running",
    "error": "failed",
    "stopping": "stopping",
    "stopped": "stopped",
    **dict.fromkeys(("paused", "suspended"), "paused"),
}
Driver = Any  # a libcloud.compute.base.NodeDriver

_TRANSIENT_STATUSES = (408, 409, 429)


class LibcloudCloud(ABC):
    user_data_argument = "ex_userdata"  # of the driver's `create_node`
    max_user_data: int | None = None  # in bytes
    constraints = frozenset({"arch", "cores", "image-id", "instance-type", "mem", "root-disk"})
    hosts_containers = False
    idempotent = False
    signals_shutdown = False  # Some drivers' `stop_node` cuts the power.

    def __init__(self, spec: CloudSpec, context: CloudContext) -> None:
        self.spec, self.context = spec, context
        owner = hashlib.sha256(context.controller_uuid.encode()).hexdigest()[:16]
        self.prefix = f"grigri-{owner}-"  # With a token after it, it is still a host name.
        self._listings: dict[str, tuple[float, Any]] = {}
        self._destroyed = RecentReleases(_DESTROY_SECONDS)  # by token and id

    @abstractmethod
    def connect(self) -> Driver:
        """A new driver for `self.spec`."""

    def create(self, driver: Driver, spec: LaunchSpec, kind: InstanceType, image: Any) -> Instance:
        size = next(each for each in self._sizes() if str(each.id) == kind.name)
        extras = {self.user_data_argument: spec.user_data}
        node = driver.create_node(name=self.prefix + spec.token, size=size, image=image, **extras)
        return self._instance(node, kind.hardware)

    def list_instances(self, driver: Driver) -> list[Instance]:
        return [self._instance(node, {"arch": DEFAULT_ARCH}) for node in self._nodes(driver)]

    def destroy(self, driver: Driver, instance: Instance) -> None:
        for node in self._nodes(driver):
            if str(node.id) == instance.id and not driver.destroy_node(node):
                raise PermanentFailure(f"{self.spec.name} would not destroy {instance.id}")

    @property
    def can_stop(self) -> bool:
        with self.session() as driver:
            return all(
                getattr(type(driver), name, None) not in (None, getattr(NodeDriver, name))
                for name in ("stop_node", "start_node")
            )

    def power_off(self, driver: Driver, instance: Instance, *, force: bool) -> None:
        for node in driver.list_nodes():
            if str(node.id) == instance.id and not driver.stop_node(node):
                raise PermanentFailure(f"{self.spec.name} would not stop {instance.id}")

    def power_on(self, driver: Driver, instance: Instance) -> None:
        for node in driver.list_nodes():
            if str(node.id) == instance.id and not driver.start_node(node):
                raise PermanentFailure(f"{self.spec.name} would not start {instance.id}")

    def list_images(self, driver: Driver) -> list[Any]:
        return list(driver.list_images())

    def choose_size(self, constraints: Constraints) -> InstanceType:
        """Sizes with no price, or with too small a disk, are had only by name."""
        sizes, least_disk = self._sizes(), constraints.number("root-disk") or 0
        priced = any(size.price for size in sizes)
        kinds = (
            InstanceType(
                str(size.id),
                DEFAULT_ARCH,
                int(getattr(size, "cpu", None) or size.extra.get("vcpus") or 1),
                int(size.ram),
                float(size.price or 0),
                on_request=(size.disk or 0) * 1024 < least_disk or (priced and not size.price),
            )
            for size in sizes
        )
        return choose_type(kinds, constraints)

    def choose_image(self, base: Base, constraints: Constraints) -> Any:
        """Of those named for the base, the shortest name is the one with nothing added."""
        images = self.remembered("images", self.list_images)
        if wanted := constraints.text("image-id"):
            found = [each for each in images if str(each.id) == wanted]
            lacking = f"image {quoted(wanted)}"
        else:
            pattern = rf"{re.escape(base.name)}\D*{re.escape(base.channel)}(?!\d)"
            found = [each for each in images if re.match(pattern, each.name or "", re.IGNORECASE)]
            lacking = f"image of {base}"
        if not found:
            raise Invalid(
                f"cloud {quoted(self.spec.name)} has no {lacking} in {self.spec.region}",
                cure="choose another base, or name an image with image-id=",
            )
        return max(found, key=lambda each: (-len(each.name or ""), each.name or ""))

    def session(self) -> AbstractContextManager[Driver]:
        return _session(self.spec.name, self.connect)

    def remembered(self, name: str, fetch: Callable[[Driver], T]) -> T:
        """A listing that seldom changes."""
        if name not in self._listings or self._listings[name][0] < time.monotonic():
            with self.session() as driver:
                self._listings[name] = time.monotonic() + _LISTING_SECONDS, fetch(driver)
        listing: T = self._listings[name][1]
        return listing

    def check(self, wish: MachineWish) -> list[str]:
        cloud, asked = f"the {self.spec.type} cloud", wish.constraints
        if wish.directive:
            raise Invalid(
                f"{cloud} cannot place on {quoted(wish.directive)}; it takes no directive"
            )
        if asked.text("arch") not in (None, DEFAULT_ARCH):
            raise Unsupported(f"{cloud} has {DEFAULT_ARCH} machines, not {asked.text('arch')}")
        self.choose_size(asked)
        self.choose_image(wish.base, asked)
        ignored = [key for key in asked.values if asked.text(key) and key not in self.constraints]
        return [f"{cloud} ignores these constraints: {', '.join(ignored)}"] if ignored else []

    def runtime(self, base: Base | None) -> Runtime:
        base = base or DEFAULT_BASE
        return Runtime(base, base.python, DEFAULT_ARCH)

    def controller_addresses(self, public: Sequence[str]) -> Sequence[str]:
        return reachable_addresses(public)

    def launch(self, spec: LaunchSpec) -> Instance:
        size = len(spec.user_data.encode())
        if self.max_user_data is not None and size > self.max_user_data:
            raise PermanentFailure(
                f"the user data has {size} bytes, past the limit of {self.max_user_data}",
                cure="shorten the model's cloudinit-userdata",
            )
        kind = self.choose_size(spec.constraints)
        image = self.choose_image(spec.base, spec.constraints)
        with self.session() as driver:
            return self.create(driver, spec, kind, image)

    def find(self, token: str) -> list[Instance]:
        return [each for each in self.instances() if each.token == token]

    def instances(self) -> list[Instance]:
        with self.session() as driver:
            listed = self.list_instances(driver)
        return [replace(it, state="releasing") if self._is_releasing(it) else it for it in listed]

    def release(self, instance_id: str, token: str | None = None) -> None:
        with self.session() as driver:
            for each in self.list_instances(driver):
                if each.id == instance_id and token in (None, each.token):
                    self._destroy_once(driver, each)

    def stop_instance(self, instance_id: str, token: str, *, force: bool = False) -> None:
        if force or self.signals_shutdown:
            with self.session() as driver:
                for each in self._launched_as(driver, instance_id, token):
                    if each.state in ("running", "paused"):
                        self.power_off(driver, each, force=force)

    def start_instance(self, instance_id: str, token: str) -> None:
        with self.session() as driver:
            for each in self._launched_as(driver, instance_id, token):
                if each.state in ("stopped", "paused"):
                    self.power_on(driver, each)

    def open(self) -> None:
        self.instances()

    def clear(self) -> None:
        with self.session() as driver:
            for each in self.list_instances(driver):
                self._destroy_once(driver, each)
        while left := self.instances():
            if kept := [each.id for each in left if each.state != "releasing"]:
                raise PassingFailure(f"{self.spec.name} still has {', '.join(kept)}")
            time.sleep(1)

    def _launched_as(self, driver: Driver, instance_id: str, token: str) -> list[Instance]:
        listed = self.list_instances(driver)
        return [each for each in listed if (each.id, each.token) == (instance_id, token)]

    def _destroy_once(self, driver: Driver, instance: Instance) -> None:
        if not self._is_releasing(instance):
            self.destroy(driver, instance)
            self._destroyed.forget_old()
            self._destroyed.add(instance.token + instance.id)

    def _is_releasing(self, instance: Instance) -> bool:
        return self._destroyed.is_within_lag(instance.token + instance.id)

    def _sizes(self) -> list[Any]:
        return self.remembered("sizes", lambda driver: list(driver.list_sizes()))

    def _nodes(self, driver: Driver) -> list[Any]:
        living = (node for node in driver.list_nodes() if str(node.state) != "terminated")
        return [node for node in living if (node.name or "").startswith(self.prefix)]

    def _instance(self, node: Any, hardware: dict[str, str]) -> Instance:
        state, token = str(node.state), node.name.removeprefix(self.prefix)
        addresses = (*node.public_ips, *node.private_ips)
        known = _STATES.get(state, "starting")
        return Instance(str(node.id), token, known, state.capitalize(), addresses, hardware)


@contextmanager
def _session(service: str, connect: Callable[[], Driver]) -> Iterator[Driver]:
    """A driver keeps its last reply in itself, so calls that may overlap each get their own."""
    try:
        yield connect()
    except InvalidCredsError:
        raise PermanentFailure(
            f"{service} refused the credential", cure="replace it with 'grigri update-credential'"
        ) from None
    except (LibcloudError, BaseHTTPError) as error:
        status = _status_of(error)
        words = error.message if isinstance(error, BaseHTTPError) else error.value
        is_final = 400 <= status < 500 and status not in _TRANSIENT_STATUSES
        kind = PermanentFailure if is_final else PassingFailure
        raise kind(f"{service}: {words or f'HTTP status {status}'}") from None
    except OSError as error:
        refuse_if_untrusted(error, service)
        # Its text may hold the URL, where some drivers put their key.
        raise PassingFailure(f"{service} did not answer: {type(error).__name__}") from None


def _status_of(error: Exception) -> int:
    """The HTTP status behind one of Libcloud's errors, or 0."""
    return int(getattr(error, "http_code", None) or getattr(error, "code", None) or 0)
