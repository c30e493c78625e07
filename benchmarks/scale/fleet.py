"""Every simulated agent, in processes of their own, so that they delay no stopwatch."""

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
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path

from benchmarks.scale.agent import Agent

_Share = tuple[int, int]  # which process, of how many


class Fleet:
    def __init__(self, pipes: Sequence[Connection]) -> None:
        self._pipes = pipes

    def hooks_run(self, kind: str) -> int:
        return self._ask("count", kind)

    def flood(self, model: str) -> None:
        """Make that model's agents chatty from now on."""
        assert self._ask("flood", model)

    def _ask(self, *question: str) -> int:
        for pipe in self._pipes:
            pipe.send(question)
        return sum(pipe.recv() for pipe in self._pipes)


@contextmanager
def running_fleet(launches: Path, processes: int) -> Iterator[Fleet]:
    """Each agent has two threads, and a process has room for only so many stacks."""
    with ExitStack() as stack:
        shares = (_running_share(launches, (number, processes)) for number in range(processes))
        yield Fleet(list(map(stack.enter_context, shares)))


@contextmanager
def _running_share(launches: Path, share: _Share) -> Iterator[Connection]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(launches, share, theirs), daemon=True)
    process.start()
    theirs.close()
    try:
        ours.recv()
        yield ours
    finally:
        process.kill()
        process.join()


def _serve(launches: Path, share: _Share, pipe: Connection) -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    # Thousands of threads that each ask for the interpreter every 5 ms would fill a processor.
    sys.setswitchinterval(1)
    gc.set_threshold(100_000)
    agents: list[Agent] = []
    _spawn(lambda: _boot_each(launches, share, agents))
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


def _boot_each(launches: Path, share: _Share, agents: list[Agent]) -> None:
    own, processes = share
    with launches.open() as file:
        for number in count():
            line = file.readline()
            while not line.endswith("\n"):
                time.sleep(0.02)
                line += file.readline()
            if number % processes == own:
                agents.append(Agent(json.loads(line)))
                _spawn(agents[-1].run)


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
