"""The optional systemd service of a controller on this host: root's system units, or a user's own.

It has two units. The controller's can be restarted at will, as machines run outside its cgroup. The
machines' unit does nothing until it is stopped, which a shutdown does after the controller's.
The service is enabled for as long as the controller's unit has a file.
"""

import contextlib
import hashlib
import os
import pwd
import subprocess
import sys
from pathlib import Path

from grigri.client.process_settings import installation_variables
from grigri.domain.errors import Denied, GrigriError, Unavailable, Unsupported, quoted
from grigri.durable import write_durably
from grigri.hosting.subcommands import STOPPED_FILE
from grigri.retry import polling

_MANAGER_SECONDS = 30.0

_CONTROLLER_UNIT = """\
[Unit]
Description=grigri controller {name}
ConditionPathIsDirectory={folder}
ConditionPathExists=!{folder}/{stopped}
Wants={machines}
After={machines}
PartOf={machines}
StartLimitIntervalSec=0

[Service]
Type=forking
{environment}ExecStart={start}
PIDFile=%t/%N.pid
TimeoutStartSec=infinity
Restart=always
RestartSec=2
TasksMax=infinity

[Install]
WantedBy={target}
"""

_MACHINES_UNIT = """\
[Unit]
Description=Local machines of grigri controller {name}
RequiresMountsFor={mounted}
{network}
[Service]
Type=oneshot
RemainAfterExit=yes
{environment}ExecStop={stop}
TimeoutStopSec=5min
"""

_NETWORK = "Wants=network-online.target\nAfter=network-online.target\n"


class SystemdService:
    def __init__(self, folder: str) -> None:
        self._folder = Path(folder).absolute()
        digest = hashlib.sha256(os.fsencode(self._folder.resolve())).hexdigest()[:8]
        stem = f"{self._folder.name}-{digest}"
        self.unit = f"grigri-controller-{stem}.service"
        self._machines = f"grigri-machines-{stem}.service"

    @property
    def is_enabled(self) -> bool:
        return os.path.exists(_unit_folder() / self.unit)

    def check_host(self) -> None:
        """Refuse if the service could not start at boot. An ordinary user is made to linger."""
        if not Path("/run/systemd/system").is_dir():
            raise Unsupported(
                "this host does not run systemd",
                cure="have its own init run 'grigri start-controller' at boot",
            )
        self.unit_files()
        if not _is_root():
            _linger()

    def enable(self) -> None:
        """Write the units for this installation of grigri. Nothing is started."""
        was_enabled = self.is_enabled
        try:
            for name, text in self.unit_files().items():
                write_durably(_unit_folder() / name, text.encode(), 0o644)
            _systemctl("enable", self.unit)
        except (GrigriError, OSError):
            if not was_enabled:
                with contextlib.suppress(GrigriError, OSError):
                    self.disable()
            raise

    def disable(self) -> None:
        """Stop the controller if systemd runs it, and remove the units. Machines keep running."""
        if not self.is_enabled:
            return
        folder = _unit_folder()
        for path in (self._machines, self._scope_order, f"{_target()}.wants/{self.unit}"):
            (folder / path).unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # Another controller may have a file in it.
            (folder / self._scope_order).parent.rmdir()
        _try_systemctl("daemon-reload")  # so that the machines' unit has no command left to run
        _try_systemctl("stop", self.unit, self._machines)
        _try_systemctl("reset-failed", self.unit, self._machines)
        (folder / self.unit).unlink()
        _try_systemctl("daemon-reload")

    def start(self) -> None:
        _systemctl("start", self.unit)

    def try_start(self) -> None:
        """The caller goes on to start the controller itself, and so learns of any obstacle."""
        if self.is_enabled:
            _try_systemctl("start", self.unit)

    def try_stop(self) -> None:
        """Keep systemd from restarting the controller, which the caller goes on to kill."""
        if self.is_enabled:
            _try_systemctl("stop", self.unit)

    def unit_files(self) -> dict[str, str]:
        """Their text by their path in the folder of units, with the controller's first."""
        variables = installation_variables().items()
        fields = {
            "name": self._folder.name,
            "folder": _literal(str(self._folder)),
            "mounted": _word(str(self._folder)),
            "stopped": STOPPED_FILE,
            "machines": self._machines,
            "environment": "".join(f"Environment={_word(f'{k}={v}')}\n" for k, v in variables),
            "start": self._command("start"),
            "stop": self._command("stop"),
            "target": _target(),
            "network": _NETWORK if _is_root() else "",
        }
        files = {
            self.unit: _CONTROLLER_UNIT.format_map(fields),
            self._machines: _MACHINES_UNIT.format_map(fields),
        }
        if not _is_root():
            files[self._scope_order] = f"[Unit]\nBefore={self._machines}\n"
        return files

    @property
    def _scope_order(self) -> str:
        """Machines booted from a login session are in scopes, which a shutdown must end last."""
        return f"grigri-.scope.d/{self._machines.removesuffix('.service')}.conf"

    def _command(self, step: str) -> str:
        """Through a shell, as systemd refuses some characters in a program's own path."""
        program = (sys.executable, "-P", "-m", "grigri.installer", step, str(self._folder))
        words = map(_word, ('exec "$@"', "grigri", *program))
        return f"/bin/sh -c {' '.join(words)}".replace("$", "$$")


def _literal(text: str) -> str:
    if not text.isprintable():
        raise Unsupported(
            f"a unit file cannot hold the path {quoted(text)}",
            cure="keep grigri and its data in folders whose names are printable text",
        )
    return text.replace("%", "%%")


def _word(text: str) -> str:
    return '"' + _literal(text).replace("\\", "\\\\").replace('"', '\\"') + '"'


def _is_root() -> bool:
    return os.geteuid() == 0


def _target() -> str:
    return "multi-user.target" if _is_root() else "default.target"


def _unit_folder() -> Path:
    """A user's manager goes by their account, and not by this process's HOME."""
    if _is_root():
        return Path("/etc/systemd/system")
    try:
        home = Path(pwd.getpwuid(os.geteuid()).pw_dir)
    except KeyError:
        home = Path("/nonexistent")
    return home / ".config/systemd/user"


def _linger() -> None:
    """Have the user's manager start at boot and outlive their sessions, and wait for it."""
    user = pwd.getpwuid(os.geteuid()).pw_name
    if not Path("/var/lib/systemd/linger", user).exists():
        try:
            _run("loginctl", "--no-ask-password", "enable-linger", user)
        except Unavailable as error:
            raise Denied(
                f"services of {user} do not start at boot, and {error.cause}",
                cure=f"run 'sudo loginctl enable-linger {user}'",
            ) from None
    for _ in polling(_MANAGER_SECONDS, 0.1):
        if _try_systemctl("show", "--property=Version"):
            return
    raise Unavailable(
        f"the systemd manager of {user} does not answer",
        cure=f"see 'systemctl status user@{os.geteuid()}.service'",
    )


def _try_systemctl(*words: str) -> bool:
    try:
        _systemctl(*words)
    except Unavailable:
        return False
    return True


def _systemctl(*words: str) -> None:
    _run("systemctl", "--system" if _is_root() else "--user", "--quiet", *words)


def _run(*command: str) -> None:
    # cron and su set no such folder, and the user's manager listens in it.
    environment = os.environ | {"XDG_RUNTIME_DIR": f"/run/user/{os.geteuid()}"}
    try:
        done = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
    except OSError as error:
        raise Unavailable(f"cannot run {command[0]}: {error.strerror}") from None
    if done.returncode:
        raise Unavailable(f"{command[0]} failed: {' '.join(done.stderr.split())}")
