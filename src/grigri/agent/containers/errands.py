"""Does what the controller asks for each container, and reports how that went.

Each errand has a thread, so a release never waits for a download. Whatever goes wrong in one
becomes its container's failure.
"""

import threading
import time
import traceback
from functools import partial
from pathlib import Path
from typing import NoReturn

from grigri.agent.containers.images import find_image
from grigri.agent.containers.inheritance import with_inherited
from grigri.agent.containers.installation import install_lxd
from grigri.agent.containers.instances import Instances, check_can_host
from grigri.agent.containers.lxc import Lxc
from grigri.agent.containers.profile import complete_profile
from grigri.agent.containers.settings import pass_proxies
from grigri.agent.link import pauses
from grigri.agent.processes import spawn
from grigri.agent.services import Services
from grigri.domain.errors import GrigriError, Unavailable
from grigri.domain.lxd_profile import LxdProfile
from grigri.wire.containers import GetContainerBoot, ReportContainer
from grigri.wire.networks import ReportProfile
from grigri.wire.view import ContainerView

_SWEEP_AGAIN_AFTER = 30.0


class Errands:
    def __init__(self, services: Services, ledger: Path) -> None:
        self._services = services
        self._lxc = Lxc(lock=ledger.parent)
        self._instances = Instances(self._lxc, ledger)
        self._proxies = ledger.with_name("lxd-proxies.json")
        self._profiles: dict[str, LxdProfile] = {}  # by token, as last applied
        self._preparing = threading.Lock()
        self._changing = threading.Lock()  # held to make or delete containers

    def run(self) -> NoReturn:
        begun: set[tuple[str, int, str]] = set()
        while True:
            shown = self._shown()
            asked = {_identity(each): each for each in shown if each.errand}
            for identity in asked.keys() - begun:
                spawn(partial(self._see_through, asked[identity]))
            begun = set(asked)
            tidy = all([self._sweep(), *map(self._follow_profile, shown)])
            self._await_change(shown, None if tidy else _SWEEP_AGAIN_AFTER)

    def _shown(self) -> tuple[ContainerView, ...]:
        return self._services.view.machine.containers

    def _await_change(self, shown: tuple[ContainerView, ...], timeout: float | None) -> None:
        self._services.wait(lambda: self._shown() != shown, timeout)

    def _is_wanted(self, container: ContainerView) -> bool:
        return _identity(container) in map(_identity, self._shown())

    def _sweep(self) -> bool:
        try:
            with self._changing:
                self._delete_unshown()
        except (GrigriError, OSError) as error:
            self._services.log("WARNING", f"cannot delete a container, and will try again: {error}")
            return False
        return True

    def _follow_profile(self, container: ContainerView) -> bool:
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
            self._services.link.call(ReportProfile(container.id, failure))
        except GrigriError as error:
            self._services.log("WARNING", f"cannot report on {container.id}: {error}")
        return not failure

    def _delete_unshown(self) -> None:
        for token in self._instances.tokens() - {each.token for each in self._shown()}:
            self._instances.delete(token)

    def _see_through(self, container: ContainerView) -> None:
        report, waits = self._attempt(container), pauses(1, longest=30)
        while self._is_wanted(container):
            try:
                self._services.link.call(report)
                return
            except GrigriError as error:
                self._services.log("WARNING", f"cannot report on {container.id}: {error}")
                time.sleep(next(waits))

    def _attempt(self, container: ContainerView) -> ReportContainer:
        report = partial(ReportContainer, container.id, container.token, container.attempt)
        try:
            if container.errand == "launch":
                self._launch(container)
                return report("launched", instance_id=container.hostname)
            with self._changing:
                self._instances.delete(container.token)
            return report("released")
        except Unavailable as error:
            return report("passing-failure", str(error))
        except GrigriError as error:
            return report("permanent-failure", str(error))
        except Exception as error:
            self._services.log("ERROR", traceback.format_exc())
            return report("permanent-failure", f"its host's agent failed: {error!r}")

    def _launch(self, container: ContainerView) -> None:
        services, config = self._services, self._services.view.model.config
        say = partial(self._say, container)
        check_can_host(container)
        say("preparing LXD on its host")
        with self._preparing:
            if not self._is_wanted(container):
                return
            install_lxd(str(config["lxd-snap-channel"]), say)
            pass_proxies(self._lxc, config, self._proxies)
            pool = complete_profile(self._lxc, services.link.credential.addresses)
            server = str(config["container-image-metadata-url"])
            image = find_image(self._lxc, container, server, say)
        user_data = with_inherited(
            services.link.call(GetContainerBoot(container.id)),
            str(config["container-inherit-properties"]),
            container.base,
            warn=partial(services.log, "WARNING"),
        )
        say("creating the container")
        with self._changing:
            if self._is_wanted(container):
                self._delete_unshown()  # an earlier launch of this machine has the same name
                self._instances.launch(container, image, pool, user_data)

    def _say(self, container: ContainerView, doing: str) -> None:
        self._services.link.call(
            ReportContainer(container.id, container.token, container.attempt, "working", doing)
        )


def _identity(container: ContainerView) -> tuple[str, int, str]:
    return container.token, container.attempt, container.errand
