"""One real controller on the simulated cloud, its fleet, and the metrics of its process."""

import json
import os
import signal
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from benchmarks import scale_provider as provider
from benchmarks.frame import timed
from benchmarks.scale.fleet import Fleet, running_fleet
from grigri.client import Client, ClientFiles, hosted
from grigri.wire.applications import Deploy
from grigri.wire.connection import Connection
from grigri.wire.machines import AddMachines
from grigri.wire.models import AddModel
from grigri.wire.status import AwaitSettled
from tests.support.cli import Grigri
from tests.support.postgresql import postgresql_server

UNITS_ON_A_MACHINE = 5
_CONTROLLER = "bench"
_LONGEST_SETTLING = 1200
_CHARM = {
    "metadata.yaml": "name: demo\nsummary: Demo\ndescription: Demo\n",
    "config.yaml": "options: {word: {type: string, description: Any text}}\n",
    "dispatch": "#!/bin/sh\n",
}


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu: float  # of the controller's process alone; a PostgreSQL server's is not in it


@dataclass(frozen=True)
class Rig:
    grigri: Grigri
    fleet: Fleet
    files: ClientFiles
    charm: Path

    @property
    def folder(self) -> str:
        return self.files.hosted_folder(_CONTROLLER)

    @property
    def pid(self) -> int:
        pid = hosted.pid(self.folder)
        assert pid, "the controller is not running"
        return pid

    def client(self, model: str) -> Client:
        """Over TLS, with a password."""
        return Client(self.files, _CONTROLLER, model, account=self.files.account(_CONTROLLER))

    def connection(self) -> Connection:
        details, account = self.files.controller(_CONTROLLER), self.files.account(_CONTROLLER)
        port = details["api-endpoints"][0].rpartition(":")[2]
        login = {"user": account["user"], "password": account["password"]}
        return Connection([f"127.0.0.1:{port}"], ca_cert=details["ca-cert"], **login)

    def add_model(self, name: str) -> Client:
        client = self.client(name)
        client.call(AddModel(name))
        return client

    def fill(self, client: Client, units: int, on_a_machine: int = UNITS_ON_A_MACHINE) -> None:
        """Deploy the application `many` to new machines, and wait for it."""
        machines = units // on_a_machine
        client.call(AddMachines(count=machines))
        self.deploy(client, "many", [number % machines for number in range(units)])

    def deploy(self, client: Client, name: str, machines: list[int]) -> None:
        to = tuple(map(str, machines))
        client.call(Deploy(client.upload_charm(self.charm), name, len(to), to))
        settle(client)

    def cpu(self) -> float:
        # Linux names a process's CPU clock so. /proc counts only in hundredths of a second.
        return time.clock_gettime(~self.pid << 3 | 2)

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def cost(self, action: Callable[[], object]) -> Cost:
        before = self.cpu()
        return Cost(timed(action), self.cpu() - before)


def settle(client: Client) -> None:
    deadline = time.monotonic() + _LONGEST_SETTLING
    while (progress := client.call(AwaitSettled(wait=20))).pending or progress.failures:
        assert not progress.failures and time.monotonic() < deadline, progress


@contextmanager
def running_rig(*, postgresql: bool = False, fleet_processes: int = 1) -> Iterator[Rig]:
    with ExitStack() as stack:
        usual = signal.signal(signal.SIGTERM, lambda *_: sys.exit("ERROR the benchmark was ended"))
        stack.callback(signal.signal, signal.SIGTERM, usual)
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="grigri-scale-")))
        provider.offer_plug_in(folder / "site")
        path = os.pathsep.join(map(str, [folder / "site", Path(__file__).parents[2]]))
        stack.enter_context(patch.dict(os.environ, PYTHONPATH=path))
        database = []
        if postgresql:
            server = stack.enter_context(postgresql_server(durable=True))
            database = ["--database", server.new_database()]
        grigri, files = Grigri(folder / "data", folder / "cache"), ClientFiles(str(folder / "data"))
        home = Path(files.hosted_folder(_CONTROLLER))
        stack.callback(_stop, home)
        clouds = folder / "clouds.yaml"
        clouds.write_text(json.dumps({"clouds": {"simulated": {"type": provider.TYPE}}}))
        grigri("add-cloud", "simulated", clouds)
        grigri("bootstrap", "simulated", _CONTROLLER, "--here", *database)
        launches = home / "cloud" / provider.LAUNCHES
        fleet = stack.enter_context(running_fleet(launches, fleet_processes))
        yield Rig(grigri, fleet, files, _pack_charm(folder / "demo.charm"))


def _stop(home: Path) -> None:
    """A controller that had something to complain of is heard before its folder goes."""
    hosted.stop(str(home))
    for log in home.glob("*.log"):
        sys.stderr.write(log.read_text()[-4000:])


def _pack_charm(path: Path) -> Path:
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in _CHARM.items():
            archive.writestr(name, text)
    return path
