"""Every simulated agent, in one process of their own, so that they delay no stopwatch."""

import gc
import json
import multiprocessing
import os
import resource
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path

from benchmarks.scale.agent import Agent


class Fleet:
    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe

    def hooks_run(self, kind: str) -> int:
        return self._ask("count", kind)

    def flood(self, model: str) -> None:
        """Make that model's agents chatty from now on."""
        assert self._ask("flood", model)

    def _ask(self, *question: str) -> int:
        self._pipe.send(question)
        return self._pipe.recv()


@contextmanager
def running_fleet(launches: Path) -> Iterator[Fleet]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(launches, theirs), daemon=True)
    process.start()
    theirs.close()
    try:
        ours.recv()
        yield Fleet(ours)
    finally:
        process.kill()
        process.join()


def _serve(launches: Path, pipe: Connection) -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    # Thousands of threads that each ask for the interpreter every 5 ms would fill a processor.
    sys.setswitchinterval(1)
    gc.set_threshold(100_000)
    agents: list[Agent] = []
    _spawn(lambda: _boot_each(launches, agents))
    pipe.send("ready")
    while True:
        match pipe.recv():
            case "count", kind:
                pipe.send(sum(agent.hooks[kind] for agent in agents))
            case "flood", model:
                chosen = [each for each in agents if each.view and each.view.model.name == model]
                for agent in chosen:
                    _spawn(agent.flood)
                pipe.send(len(chosen))


def _boot_each(launches: Path, agents: list[Agent]) -> None:
    with launches.open() as file:
        line = ""
        while True:
            line += file.readline()
            if not line.endswith("\n"):
                time.sleep(0.02)
                continue
            agents.append(Agent(json.loads(line)))
            _spawn(agents[-1].run)
            line = ""


def _spawn(work: Callable[[], None]) -> None:
    """A fault ends the benchmark, which would otherwise wait for that agent in vain."""

    def guarded() -> None:
        try:
            work()
        except Exception:
            traceback.print_exc()
            os.kill(os.getppid(), signal.SIGTERM)
            os._exit(1)

    threading.Thread(target=guarded, daemon=True).start()
