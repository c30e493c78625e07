"""The container provisioner: launches, stops, starts and releases this machine's containers.

Each operation has its own thread, so a release never waits for a download. An error in one is
reported as that container's failure.
"""

import threading
import time
import traceback
from functools import partial
from typing import NoReturn

from grigri.agent.containers.images import find_image
from grigri.agent.containers.inheritance import with_inherited
from grigri.agent.containers.installation import install_lxd
from grigri.agent.containers.instances import Instances, check_can_host, host_arch
from grigri.agent.containers.kvm import images as guest_images
from grigri.agent.containers.kvm.guests import Guests
from grigri.agent.containers.kvm.network import Network
from grigri.agent.containers.kvm.qemu import choose_accelerator, install_qemu, platform_of
from grigri.agent.containers.lxc import Lxc, complete_profile, pass_proxies
from grigri.agent.execution.processes import spawn
from grigri.agent.services import Services
from grigri.domain.errors import GrigriError, Unavailable
from grigri.domain.lxd_profile import LxdProfile
from grigri.retry import delays
from grigri.wire.containers import (
    FindDiscarded,
    GetContainerBoot,
    Power,
    ReportContainer,
    ReportPower,
)
from grigri.wire.networks import ReportProfile
from grigri.wire.view import ContainerView

_POLL_SECONDS = 30.0
_WHILE_SWITCHING = 0.5


class ContainerProvisioner:
    def __init__(self, services: Services) -> None:
        layout = services.layout
        self._services = services
        self._lxc = Lxc(lock=layout.home)
        self._instances = Instances(self._lxc, layout.containers)
        network = Network(layout.guest_subnet, services.api.credential.addresses)
        self._guests = Guests(layout.guests, network)
        self._proxies = layout.home / "lxd-proxies.json"
        self._profiles: dict[str, LxdProfile] = {}  # by token, as last applied
        self._power: dict[str, Power] = {}  # by token, as last reported
        self._preparing = threading.Lock()
        self._changing = threading.Lock()  # held to make or delete containers

    def run(self) -> NoReturn:
        begun: set[tuple[str, int, str]] = set()
        while True:
            assigned = self._assigned()
            asked = {_identity(each): each for each in assigned if each.errand}
            for identity in asked.keys() - begun:
                spawn(partial(self._run_operation, asked[identity]))
            begun = set(asked)
            in_sync = all([self._sweep(), *map(self._sync_profile, assigned)])
            pause = _WHILE_SWITCHING if self._sync_power(assigned) else _POLL_SECONDS
            self._wait_for_change(assigned, None if in_sync and not assigned else pause)

    def _assigned(self) -> tuple[ContainerView, ...]:
        return self._services.view.machine.containers

    def _wait_for_change(self, assigned: tuple[ContainerView, ...], timeout: float | None) -> None:
        self._services.wait(lambda: self._assigned() != assigned, timeout)

    def _is_wanted(self, container: ContainerView) -> bool:
        return _identity(container) in map(_identity, self._assigned())

    def _sweep(self) -> bool:
        try:
            with self._changing:
                self._delete_unassigned()
        except (GrigriError, OSError) as error:
            self._services.log("WARNING", f"cannot delete a container, and will try again: {error}")
            return False
        return True

    def _sync_power(self, assigned: tuple[ContainerView, ...]) -> bool:
        """Report which containers run, and then switch those that are to be. True if one was."""
        if not (launched := {each.token: each for each in assigned if not each.errand}):
            return False
        try:
            found = self._instances.power() | self._guests.power()
            power = {token: found[token] for token in launched.keys() & found.keys()}
            asked = [launched[token] for token in power if launched[token].switch]
            if asked or power != self._power:
                self._services.api.call(ReportPower(power))
                self._power = power
            refusals = {c.token: cause for c in asked if (cause := self._switch(c, power[c.token]))}
            if refusals:
                self._services.api.call(ReportPower(power, refusals))
        except (GrigriError, OSError) as error:
            self._services.log("DEBUG", f"cannot report which containers run: {error}")
            return False
        return len(asked) > len(refusals)

    def _switch(self, container: ContainerView, power: Power) -> str:
        """Returns the cause if it fails."""
        try:
            with self._changing:
                if container.kind == "kvm":
                    self._guests.switch(container, power)
                else:
                    self._instances.switch(container)
        except (GrigriError, OSError) as error:
            return str(error)
        return ""

    def _sync_profile(self, container: ContainerView) -> bool:
        """False if it is to be tried again."""
        if container.errand or self._profiles.get(container.token) == container.profile:
            return True
        failure = ""
        try:
            with self._changing:
                if container.token in self._instances.tokens():
                    self._instances.set_profile(container)
            self._profiles[container.token] = container.profile
        except (GrigriError, OSError) as error:
            failure = str(error)
        try:
            self._services.api.call(ReportProfile(container.id, failure))
        except GrigriError as error:
            self._services.log("WARNING", f"cannot report on {container.id}: {error}")
        return not failure

    def _delete_unassigned(self) -> None:
        assigned = {each.token for each in self._assigned()}
        if unassigned := (self._instances.tokens() | self._guests.tokens()) - assigned:
            for token in self._services.api.call(FindDiscarded(tuple(sorted(unassigned)))):
                self._delete(token)

    def _delete(self, token: str) -> None:
        self._guests.delete(token)
        self._instances.delete(token)

    def _run_operation(self, container: ContainerView) -> None:
        report, waits = self._attempt(container), delays(1, 30)
        while self._is_wanted(container):
            try:
                self._services.api.call(report)
                return
            except GrigriError as error:
                self._services.log("WARNING", f"cannot report on {container.id}: {error}")
                time.sleep(next(waits))

    def _attempt(self, container: ContainerView) -> ReportContainer:
        report = partial(ReportContainer, container.id, container.token, container.attempt)
        try:
            if container.errand == "launch":
                check_can_host(container)
                (self._launch_guest if container.kind == "kvm" else self._launch_in_lxd)(container)
                return report("launched", instance_id=container.hostname)
            with self._changing:
                self._delete(container.token)
            return report("released")
        except Unavailable as error:
            return report("passing-failure", str(error))
        except GrigriError as error:
            return report("permanent-failure", str(error))
        except Exception as error:
            self._services.log("ERROR", traceback.format_exc())
            return report("permanent-failure", f"its host's agent failed: {error!r}")

    def _launch_in_lxd(self, container: ContainerView) -> None:
        services, config = self._services, self._services.view.model.config
        progress = partial(self._report_progress, container)
        progress("preparing LXD on its host")
        with self._preparing:
            if not self._is_wanted(container):
                return
            install_lxd(str(config["lxd-snap-channel"]), progress)
            pass_proxies(self._lxc, config, self._proxies)
            pool = complete_profile(self._lxc, services.api.credential.addresses)
            server = str(config["container-image-metadata-url"])
            image = find_image(self._lxc, container, server, progress)
        user_data = self._user_data(container)
        progress("creating the container")
        with self._changing:
            if self._is_wanted(container):
                self._delete_unassigned()  # an earlier launch of this machine has the same name
                self._instances.launch(container, image, pool, user_data)

    def _launch_guest(self, guest: ContainerView) -> None:
        config, arch = self._services.view.model.config, host_arch()
        progress = partial(self._report_progress, guest)
        platform = platform_of(arch)
        accelerator = choose_accelerator(may_emulate=bool(config["kvm-emulation"]))
        progress("preparing QEMU on its host")
        with self._preparing:
            if not self._is_wanted(guest):
                return
            install_qemu(platform, progress)
            cache = self._services.layout.guest_images
            image = guest_images.find_image(cache, guest.base, arch, config, progress)
        progress("creating the guest")
        with self._changing:
            if self._is_wanted(guest):
                self._delete_unassigned()
                self._guests.launch(guest, image, accelerator, partial(self._user_data, guest))

    def _user_data(self, container: ContainerView, relays: tuple[str, ...] = ()) -> str:
        services = self._services
        return with_inherited(
            services.api.call(GetContainerBoot(container.id, relays)),
            str(services.view.model.config["container-inherit-properties"]),
            container.base,
            warn=partial(services.log, "WARNING"),
        )

    def _report_progress(self, container: ContainerView, doing: str) -> None:
        self._services.api.call(
            ReportContainer(container.id, container.token, container.attempt, "working", doing)
        )


def _identity(container: ContainerView) -> tuple[str, int, str]:
    return container.token, container.attempt, container.errand
