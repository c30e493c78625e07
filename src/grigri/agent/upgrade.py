"""Self-upgrade: the agent states its release, and becomes the one that its controller serves.

It does that before it asks anything else, and acts on no view that is meant for another agent. So
only `Enrol`, `ReportRelease`, the download and `jujud version` must stay alike between releases.
"""

import hashlib
import io
import os
import subprocess
import sys
import time

from grigri import VERSION
from grigri.agent.api.client import ApiClient
from grigri.agent.host.authorized_keys import AuthorizedKeys
from grigri.agent.layout import Layout
from grigri.agent.services import Services
from grigri.agent.unit.journal import without_logs
from grigri.domain.errors import GrigriError, Invalid, Unauthenticated, Unsupported
from grigri.durable import write_durably
from grigri.retry import delays
from grigri.wire import paths
from grigri.wire.agent import ReportRelease

# An agent that is out of date does not watch, so its reports are its heartbeat.
_REPORT_SECONDS = 15.0
_TRIAL_SECONDS = 120


class Upgrader:
    def __init__(self, layout: Layout, api: ApiClient, keys: AuthorizedKeys) -> None:
        self.digest = hashlib.sha256(layout.software.read_bytes()).hexdigest()
        self.services: Services | None = None  # once hooks and tasks can run
        self._layout = layout
        self._draft = layout.software.with_suffix(".new")
        self._api = api
        self._keys = keys

    def follow_controller(self) -> None:
        """Returns only once this is the controller's agent. Until then, status says why not."""
        failure, ready, retry_at, waits = "", "", 0.0, delays(2, 300)
        while (wanted := self._report(failure, waiting=bool(ready))) != self.digest:
            if (pause := retry_at - time.monotonic()) > 0:
                time.sleep(min(pause, _REPORT_SECONDS))
                continue
            try:
                if ready != wanted:
                    self._fetch(wanted)
                failure, ready = "", wanted
                self._restart_when_idle()
            except Unauthenticated:
                raise
            except (GrigriError, OSError, subprocess.TimeoutExpired) as error:
                failure, ready, retry_at = str(error), "", time.monotonic() + next(waits)

    def _report(self, failure: str, *, waiting: bool) -> str:
        """Returns the digest of the agent that this should be."""
        try:
            target = self._api.call(ReportRelease(VERSION, self.digest, failure, waiting))
        except Unsupported:  # Its user has gone back to 0.1.0, by restoring a backup.
            return self._api.download(paths.AGENT_SOFTWARE, io.BytesIO())
        if target.digest != self.digest:
            # It reads no view now, yet a revoked key must go, and so must a stuck hook or task.
            self._keys.write(target.authorized_keys)
            if self.services:
                self.services.keep_running(target.units, target.tasks)
        return target.digest

    def _fetch(self, digest: str) -> None:
        """An agent that could not start could not upgrade again either, so it is tried first."""
        software = io.BytesIO()
        if self._api.download(paths.AGENT_SOFTWARE, software) != digest:
            raise Invalid("the download does not match its SHA-256")
        write_durably(self._draft, software.getvalue(), 0o644)
        command = [sys.executable, "-IS", str(self._draft), "version"]
        trial = subprocess.run(command, capture_output=True, timeout=_TRIAL_SECONDS, check=False)
        if trial.returncode:
            last_line = trial.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise Invalid(f"the new agent does not start: {last_line or 'it said nothing'}")

    def _restart_when_idle(self) -> None:
        """Returns if a hook or a task is still running when the next report is due."""
        if (services := self.services) is None:
            self._restart()
            return
        with services.activity.paused(_REPORT_SECONDS) as is_idle:
            if is_idle:
                services.log("INFO", "restarting as the controller's version of the agent")
                services.outbox.flush()
                self._restart()

    def _restart(self) -> None:
        with without_logs(self._layout.unit_journals()):  # The next agent may be an older one.
            self._draft.replace(self._layout.software)
            os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
