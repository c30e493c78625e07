"""A network namespace with no route out, for controllers whose machines must reach nobody.

    with offline_network() as network:
        grigri = network.grigri(Grigri(data, cache))   # or what `ordinary_user` yields
        grigri("add-machine")                          # starts the controller in the namespace
        with network.entered():                        # to reach machines, or to serve them
            urlopen(f"http://{address}:8000")

A socket stays in the namespace that it was made in, so a server that is started under `entered`
goes on serving there. The controllers are ended with the block.
"""

import contextlib
import ctypes
import os
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from tests.support.cli import Grigri
from tests.support.services import require

_CLONE_NEWNET = 0x40000000
_OWN = Path("/proc/thread-self/ns/net")


@dataclass(frozen=True)
class OfflineNetwork:
    namespace: BinaryIO
    commands: list[Grigri] = field(default_factory=list)

    @contextlib.contextmanager
    def entered(self):
        """Put the calling thread, and the threads and processes that it starts, in the network."""
        with _returning():
            _call("setns", self.namespace.fileno(), _CLONE_NEWNET)
            yield

    def grigri(self, command):
        """The same command, run in this network."""
        self.commands.append(_Offline(command.data, command.cache, command.model, command, self))
        return self.commands[-1]


@dataclass(frozen=True)
class _Offline(Grigri):
    command: Grigri | None = None
    network: OfflineNetwork | None = None

    @property
    def env(self):
        return self.command.on(self.model).env

    def run(self, *args, **options):
        with self.network.entered():
            return self.command.on(self.model).run(*args, **options)


@contextlib.contextmanager
def offline_network():
    require(os.geteuid() == 0 and shutil.which("ip"), "root and iproute2")
    with contextlib.ExitStack() as stack:
        with _returning():
            _call("unshare", _CLONE_NEWNET)
            network = OfflineNetwork(stack.enter_context(_OWN.open("rb")))
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        stack.callback(lambda: [command.kill_controllers() for command in network.commands])
        yield network


@contextlib.contextmanager
def _returning():
    with _OWN.open("rb") as own:
        try:
            yield
        finally:
            _call("setns", own.fileno(), _CLONE_NEWNET)


def _call(function, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments):
        raise OSError(ctypes.get_errno(), "cannot change network namespace")
