"""Carrying out the plan, and checking that it leaves nothing that hooks would have to share."""

# ruff: noqa: PTH208
from __future__ import annotations

import atexit
import gc
import io
import os
import sys
from contextlib import suppress

from .plan import FOLDER, Plan

_BUFFERED_FILES = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)


class Unfit(BaseException):
    """A module cannot be preloaded. No `except Exception` in a package may hide that."""


class _Exclusions:
    """An import finder that stops at any module which the plan excludes."""

    def __init__(self, plan: Plan) -> None:
        self._excluded = plan.excluded

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name in self._excluded:
            raise Unfit(f"imports {name}")


def preload(plan: Plan) -> bytes:
    """Gives what the imports wrote to stderr, such as warnings, for each hook to repeat.

    After `Unfit` this process is spoilt, and the next one has a plan without that package.
    """
    preloaded: list[str] = []
    atexit.register(_skip_teardown, preloaded)  # The first to be registered runs last.
    at_start, path, finder = set(sys.modules), sys.path[:], _Exclusions(plan)
    sys.path[:] = plan.path
    sys.meta_path.insert(0, finder)
    warnings = b""
    with _captured(1) as stdout, _captured(2) as stderr:
        for name in plan.imports:
            try:
                warnings += _import(name, stdout, stderr)
            except Unfit as reason:
                plan.drop(name, str(reason))
                plan.save()
                raise
    sys.meta_path.remove(finder)
    sys.path[:] = path
    preloaded += sys.modules.keys() - at_start
    _freeze()
    return warnings


def _captured(stream: int) -> io.FileIO:
    ends = os.pipe2(os.O_NONBLOCK)
    os.dup2(ends[1], stream)
    os.close(ends[1])
    return io.FileIO(ends[0])


def _import(name: str, stdout: io.FileIO, stderr: io.FileIO) -> bytes:
    files = os.listdir("/proc/self/fd")
    try:
        __import__(name)
        sys.stdout.flush()
        sys.stderr.flush()
    except (Exception, SystemExit) as error:
        raise Unfit(f"raises {type(error).__name__}") from None
    if stdout.read():
        raise Unfit("prints")
    if os.fsencode(FOLDER) in (warnings := stderr.read() or b""):
        raise Unfit("warns the module that imports it")
    if len(os.listdir("/proc/self/task")) > 1:
        raise Unfit("starts a thread")
    if os.listdir("/proc/self/fd") != files:
        raise Unfit("keeps a file open")
    return warnings


def _freeze() -> None:
    """Keep a hook's garbage collector off these pages, each of which it would have to copy."""
    modules: list[object] = list(sys.modules.values())
    modules.append(modules)  # A frozen cycle is never freed, and nor is what it holds.
    gc.freeze()
    # So the script gets a module that is not frozen, whose objects are finalised as usual.
    script = type(sys)("__main__")
    vars(script).update(vars(sys.modules["__main__"]))
    sys.modules["__main__"] = script


def _skip_teardown(preloaded: list[str]) -> None:
    """At exit Python takes apart the modules that are listed, which would copy those pages too."""
    for name in preloaded:
        sys.modules.pop(name, None)
    # Those modules may hold files that the hook has opened, which nothing will close now.
    for each in (sys.stdout, sys.stderr, *gc.get_objects()):
        if type(each) in _BUFFERED_FILES:
            with suppress(OSError, ValueError):
                each.flush()
