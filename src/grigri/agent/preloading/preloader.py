"""The preloader: starts one unit's hooks from a fork server, and ends that when it is not wanted.

A hook that no server can start is started in the ordinary way, so none fails for that reason.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from grigri.agent.execution.processes import Child, Subprocess, spawn
from grigri.agent.preloading.dispatch import recognised_text
from grigri.agent.preloading.fork_server import (
    ForkServer,
    has_program,
    install_program,
    is_program_found,
    shared_variables,
)
from grigri.agent.services import Services
from grigri.domain.names import unit_tag

IDLE_SECONDS = 10.0


class Preloader:
    def __init__(self, services: Services, unit: str) -> None:
        self._services = services
        self._unit = unit
        self._dispatch = services.layout.unit(unit).charm / "dispatch"
        self._server: ForkServer | None = None
        self._is_installed = False
        self._logged: set[str] = set()

    def start(self, argv: Sequence[str], folder: Path, environment: dict[str, str]) -> Child:
        try:
            forked = self._fork(environment) if list(argv) == [str(self._dispatch)] else None
        except OSError as error:
            self._log(f"cannot start a hook: {error}")
            forked = None
        return forked or Subprocess(argv, folder, environment)

    def _fork(self, environment: dict[str, str]) -> Child | None:
        text, variables = recognised_text(self._dispatch), shared_variables(environment)
        if server := self._server:
            fits = (server.text, server.variables) == (text, variables)
            if fits and (hook := server.fork(environment, self._log)):
                return hook
            self._server = None
            server.close()
        if text is None:
            self._log("it does not apply, as dispatch is not one that charmcraft or grigri writes")
            return None
        if not (self._is_installed and has_program(self._dispatch.parent)):
            self._is_installed = False  # A full disk may leave part of it.
            install_program(self._dispatch.parent)
            self._is_installed = True
        if not is_program_found(self._dispatch, text, variables):
            self._log("it does not apply, as Python imports no sitecustomize from PYTHONPATH")
            return None
        server = self._server = ForkServer(self._dispatch, text, variables)
        try:
            return server.fork(environment, self._log)
        finally:
            spawn(partial(self._close_when_done, server, self._wanted_charm()))

    def _close_when_done(self, server: ForkServer, charm: str | None) -> None:
        def is_unwanted() -> bool:
            return self._server is not server or charm is None or self._wanted_charm() != charm

        while (left := IDLE_SECONDS - server.idle_seconds) > 0:
            if self._services.wait(is_unwanted, left):
                break
        server.close()

    def _wanted_charm(self) -> str | None:
        """The digest of the unit's charm, while the unit is here and the setting is on."""
        view = self._services.view
        unit = view.units.get(self._unit)
        return unit.charm.digest if unit and view.model.config.get("preload-hooks") else None

    def _log(self, message: str) -> None:
        if message not in self._logged:
            self._logged.add(message)
            self._services.log("INFO", f"preload-hooks: {message}", unit_tag(self._unit))
