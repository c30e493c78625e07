"""The import watcher: makes the plan by profiling the imports of one real hook.

A module is preloaded only if importing it would do the same in any hook. So it is not the charm's
own, it reads nothing that varies between hooks, it has no effect outside the process, and all that
it imports is like that too. The standard library is trusted to survive a fork.

The watch ends when the process changes its environment, folder or `sys.path`, or the charm filters
warnings or runs a program, as later imports may depend on that. `ops.main` ends it before any
handler runs.
"""

# ruff: noqa: PTH109, PTH118, PTH120, PTH123
from __future__ import annotations

import atexit
import os
import site
import sys
from contextlib import suppress

from .plan import FOLDER, Plan, package_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

# Built-in functions and audit events, by what they show about a module that uses them.
_SIGNS = {
    "reads the clock": """
        time time_ns monotonic monotonic_ns perf_counter perf_counter_ns clock_gettime localtime
        gmtime ctime strftime datetime.now datetime.utcnow datetime.today date.today""",
    "uses random numbers": "urandom getrandom Random.seed Random.random Random.getrandbits",
    "reads its process id": "getpid getppid getpgrp getpgid getsid",
    "starts a thread": "start_new_thread start_joinable_thread",
    "starts a process": "subprocess.Popen os.system os.posix_spawn os.fork",
    "sets a signal handler or a timer": "signal alarm setitimer",
    "changes a file": "os.mkdir os.remove os.rename os.symlink os.link os.chmod os.chown os.utime",
    "uses the network": "socket.connect socket.sendto socket.getaddrinfo socket.gethostbyname",
    "reads the host's name": "socket.gethostname",
}
_REASONS = {sign: reason for reason, signs in _SIGNS.items() for sign in signs.split()}
_HARMLESS = {
    ("dateutil", "reads the clock"),  # for the century of a two-digit year
    ("opentelemetry", "uses random numbers"),  # for keys that are unique within the process
}
_READ_BY_LIBC = ("/etc/localtime", "/etc/passwd", "/etc/group", "/etc/hostname")
_OPENINGS = {"open", "os.listdir", "os.scandir"}
_CHANGES_PROCESS = {"putenv", "unsetenv", "chdir", "fchdir", "umask", "setuid", "seteuid"}
_MAY_INSTALL = {"subprocess.Popen", "os.system"}

_IMPORTLIB, _OS = vars(sys.modules["_frozen_importlib"]), vars(os)
_IMPORT = _IMPORTLIB["_find_and_load"].__code__
_READ_VARIABLE = type(os.environ).__getitem__.__code__
_LIST_VARIABLES = type(os.environ).__iter__.__code__
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep


class Watcher:
    def __init__(self) -> None:
        self._charm = os.getcwd() + os.sep
        self._plan = Plan()
        self._importing: list[str] = []  # the innermost is last
        self._filters: list[object] = []  # of warnings, as the last import left them
        self._is_watching = False

    def await_script(self, frame: FrameType, event: str, _argument: object) -> None:
        """The profile function, until Python has started up."""
        if event == "call" and frame.f_globals.get("__name__") == "__main__":
            self._plan.path, self._filters = list(sys.path), _warning_filters()
            for path in (*_places_of_python(), *_READ_BY_LIBC):
                self._plan.depend_on(path)
            self._is_watching = True
            atexit.register(self._finish)
            sys.addaudithook(self._on_audit)
            sys.setprofile(self._on_profile)

    def _on_profile(self, frame: FrameType, event: str, function: Any) -> None:
        try:
            if event == "c_call":
                self._note_call(frame, function.__qualname__)
            elif event.startswith("c_"):
                return
            elif frame.f_globals is _IMPORTLIB and frame.f_code is _IMPORT:
                self._follow_import(frame, event)
            elif frame.f_globals is _OS:
                self._note_environment(frame)
        except Exception:  # A module can be any object. What is known by now still holds.
            self._finish()

    def _on_audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._is_watching:  # An audit hook cannot be removed.
            return
        try:
            if event in _REASONS:
                self._note_call(sys._getframe().f_back, event)
            elif event == "exec":  # A package may load a module by its path, without `import`.
                self._note_file(sys._getframe().f_back, arguments[0].co_filename, is_write=False)
            elif event in _OPENINGS and not isinstance(arguments[0], int):
                is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
                self._note_file(sys._getframe().f_back, os.fsdecode(arguments[0] or "."), is_write)
        except Exception:
            self._finish()

    def _note_call(self, frame: FrameType | None, name: str) -> None:
        if name in _CHANGES_PROCESS or (name in _MAY_INSTALL and self._is_charm_running()):
            self._finish()
        elif name in _REASONS:
            self._blame(frame, _REASONS[name])

    def _note_environment(self, frame: FrameType) -> None:
        if frame.f_code is _LIST_VARIABLES:
            self._blame(frame, "reads the whole environment")
        elif frame.f_code is _READ_VARIABLE and "JUJU_" in repr(key := frame.f_locals["key"]):
            self._blame(frame, f"reads {os.fsdecode(key)}")

    def _note_file(self, frame: FrameType | None, path: str, is_write: bool) -> None:
        if is_write:
            self._blame(frame, "changes a file")
        elif path.startswith(("/proc/", "/sys/", "/dev/")):
            self._blame(frame, f"reads {path}")
        elif self._third_party_at(frame):
            self._plan.depend_on(path)

    def _follow_import(self, frame: FrameType, event: str) -> None:
        if sys.path != self._plan.path:
            self._finish()
        elif event == "return":
            self._note_import(self._importing.pop())
            self._filters = _warning_filters()
        elif self._filters != _warning_filters() and self._is_charm_running():
            self._finish()
        else:
            self._importing.append(frame.f_locals["name"])

    def _note_import(self, name: str) -> None:
        if name not in sys.modules:
            return
        if file := _attribute(name, "__file__"):
            self._plan.depend_on(file)
        if self._is_own(name):
            self._plan.excluded.update([name], self._importing)
        elif name not in self._plan.excluded and self._is_charm_running():
            self._plan.imports.append(name)

    def _is_charm_running(self) -> bool:
        return not self._importing or self._is_own(self._importing[-1])

    def _blame(self, frame: FrameType | None, reason: str) -> None:
        package = package_of(self._third_party_at(frame))
        if package and (package, reason) not in _HARMLESS:
            self._plan.reasons.setdefault(package, reason)
            self._plan.excluded.update(self._importing)

    def _third_party_at(self, frame: FrameType | None) -> str:
        """The third-party module whose import runs that frame, if there is one."""
        while frame and not frame.f_code.co_filename.startswith(("<frozen importlib.", FOLDER)):
            frame = frame.f_back
        # Any other frame of importlib's is busy finding a module, or caching its bytecode.
        if not (frame and frame.f_code.co_name == "_call_with_frames_removed" and self._importing):
            return ""
        name = self._importing[-1]
        return "" if _is_standard(name) or self._is_own(name) else name

    def _is_own(self, name: str) -> bool:
        file = _attribute(name, "__file__")
        places = map(os.path.abspath, [file] if file else _attribute(name, "__path__") or ())
        venv = f"{self._charm}venv{os.sep}"
        return any(each.startswith(self._charm) and not each.startswith(venv) for each in places)

    def _finish(self) -> None:
        if not self._is_watching:
            return
        self._is_watching = False
        sys.setprofile(None)
        plan = self._plan
        inside = tuple(f"{name}." for name in plan.excluded)
        plan.imports = [name for name in plan.imports if not name.startswith(inside)]
        if not hasattr(sys, "last_value"):  # A script that crashed has imported only some.
            with suppress(OSError):
                for path in _shared_libraries():
                    plan.depend_on(path)
                plan.save()


def _attribute(module: str, name: str) -> Any:
    """Without `getattr`, which would load a lazy module."""
    try:
        return object.__getattribute__(sys.modules.get(module), name)
    except AttributeError:
        return None


def _warning_filters() -> list[object]:
    return list(_attribute("warnings", "filters") or ())


def _is_standard(module: str) -> bool:
    file = _attribute(module, "__file__") or ""
    return file.startswith(_STANDARD_LIBRARY) and "-packages/" not in file


def _places_of_python() -> list[str]:
    """What decides which Python runs the charm, and what it finds."""
    return [
        *("dispatch", sys.argv[0], sys.executable, "venv/pyvenv.cfg"),
        *(os.path.join(folder, "python3") for folder in os.environ["PATH"].split(":")),
        *sys.path,
        *site.getsitepackages(),
        site.getusersitepackages(),
    ]


def _shared_libraries() -> set[str]:
    with open("/proc/self/maps", "rb") as maps:
        return {os.fsdecode(line[line.find(b"/") : -1]) for line in maps if b".so" in line}
