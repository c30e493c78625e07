"""The environment, limits and niceness of a controller on this host.

They are stored at its first start, so that they do not depend on which command starts it again.
"""

import contextlib
import json
import os
import re
import resource
import signal
from dataclasses import asdict, dataclass
from pathlib import Path

from grigri.domain.errors import Invalid, Unavailable
from grigri.domain.variables import VARIABLES
from grigri.durable import write_durably

FILE = "process.json"

_STORED = re.compile(
    r"(?i:(?:https?|all|no)_proxy)|SSL_CERT_(?:FILE|DIR)|(?:REQUESTS|CURL)_CA_BUNDLE"
    r"|PATH|HOME|USER|LOGNAME|LANG|LC_\w+|TZ|XDG_RUNTIME_DIR|DBUS_SESSION_BUS_ADDRESS"
    r"|PG[A-Z_]+|PYTHONDONTWRITEBYTECODE|GRIGRI_(?:GITHUB|LAUNCHPAD)_URL"
)
# Like the interpreter, these say where the installed grigri is.
_INSTALLATION = ("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "LD_LIBRARY_PATH")

_NONE = 2**63  # more than any limit
# For each limit, the soft one that a service has and the hard one that is enough.
_LIMITS = {
    "AS": (_NONE, _NONE),
    "CPU": (_NONE, _NONE),
    "DATA": (_NONE, _NONE),
    "FSIZE": (_NONE, _NONE),
    "MEMLOCK": (2**23, 2**16),
    "NOFILE": (1024, 4096),
    "NPROC": (_NONE, 4096),
    "STACK": (2**23, 2**23),
}
_MOST_FILES = 2**19  # as systemd gives a service


@dataclass(frozen=True)
class ProcessSettings:
    environment: dict[str, str]
    niceness: int
    limits: dict[str, int]  # the least hard limits to start with; one left out must be unlimited

    def check(self, pid: int) -> None:
        """Only a privileged process can undo a hard limit or niceness, so this may refuse."""
        if (niceness := _niceness(pid)) > self.niceness:
            raise Unavailable(
                f"the controller is stopped, and would inherit this command's niceness, {niceness}",
                cure="start it by running any grigri command without 'nice'",
            )
        limits = _limits(pid)
        if low := [name for name in limits if limits[name] < self.limits.get(name, _NONE)]:
            raise Unavailable(
                f"the controller is stopped, and would inherit this shell's low {', '.join(low)}",
                cure="start it by running any grigri command in a shell without that 'ulimit'",
            )


def whole_environment(stored: ProcessSettings | None) -> dict[str, str]:
    return installation_variables() | (stored.environment if stored else _current_environment())


def installation_variables() -> dict[str, str]:
    return {name: os.environ[name] for name in _INSTALLATION if name in os.environ}


def _current_environment() -> dict[str, str]:
    from grigri.clouds.registry import descriptors  # Most commands start no controller.

    named = {
        *VARIABLES.values(),
        *(name for each in descriptors().values() for name in each.environment),
    }
    return {
        name: os.environ[name] for name in os.environ if name in named or _STORED.fullmatch(name)
    }


def stored_settings(folder: str) -> ProcessSettings | None:
    file = Path(folder, FILE)
    try:
        settings = ProcessSettings(**json.loads(file.read_bytes()))
        numbers = (settings.niceness, *settings.limits.values())
        if not all(isinstance(value, str) for value in settings.environment.values()):
            raise ValueError("a variable's value is not a string")
        if not all(isinstance(number, int) for number in numbers):
            raise ValueError("a limit or the niceness is not a whole number")
    except FileNotFoundError:
        return None
    except (ValueError, TypeError, AttributeError) as error:
        cure = "fix it, or delete it to store this command's settings"
        raise Invalid(f"cannot read {file}: {error}", cure=cure) from None
    return settings


def store_settings(folder: str, pid: int) -> None:
    """With the limits and niceness that the controller's process has been given."""
    settings = ProcessSettings(_current_environment(), _niceness(pid), _limits(pid))
    write_durably(Path(folder, FILE), json.dumps(asdict(settings), indent=2).encode())


def reset_process() -> None:
    """Between fork and exec, undo what was inherited as far as this user may."""
    for name, (soft, _) in _LIMITS.items():
        kind = getattr(resource, f"RLIMIT_{name}")
        wanted = {"NOFILE": _MOST_FILES, "MEMLOCK": soft}.get(name, _NONE)
        hard = _hard_limit(0, name)
        for most in (hard, max(hard, wanted)):
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(kind, (_as_limit(min(soft, most)), _as_limit(most)))
    with contextlib.suppress(OSError):
        os.sched_setaffinity(0, range(os.sysconf("SC_NPROCESSORS_CONF")))
    with contextlib.suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    with contextlib.suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, 0, 0)
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_bytes(b"0")
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
        signal.signal(number, signal.SIG_DFL)


def _as_limit(number: int) -> int:
    return resource.RLIM_INFINITY if number == _NONE else number


def _niceness(pid: int) -> int:
    return max(0, os.getpriority(os.PRIO_PROCESS, pid))


def _limits(pid: int) -> dict[str, int]:
    limits = {name: min(_hard_limit(pid, name), enough) for name, (_, enough) in _LIMITS.items()}
    return {name: limit for name, limit in limits.items() if limit != _NONE}


def _hard_limit(pid: int, name: str) -> int:
    hard = resource.prlimit(pid, getattr(resource, f"RLIMIT_{name}"))[1]
    return _NONE if hard < 0 else hard
