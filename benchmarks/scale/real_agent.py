"""A real agent on a machine of the simulated cloud. It runs on this host, within one folder."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks import scale_provider as provider
from benchmarks.scale.rig import Rig, settle
from grigri.agent.layout import Layout
from grigri.client import Client
from grigri.controller.daemon.agent_software import build_agent
from grigri.wire.machines import AddMachines
from tests.support.waiting import eventually


@dataclass(frozen=True)
class RealAgent:
    machine: str
    layout: Layout
    process: Path  # its folder in /proc


@contextmanager
def real_agent(rig: Rig, client: Client, root: Path) -> Iterator[RealAgent]:
    (machine,) = client.call(AddMachines(provider.REAL_AGENT)).names
    launches = Path(rig.folder, "cloud", provider.REAL_LAUNCHES)
    eventually(lambda: launches.read_text().endswith("\n"))
    layout = Layout(root, machine)
    for folder in (layout.home, layout.tools):
        folder.mkdir(parents=True)
    layout.software.write_bytes(build_agent())
    (conf := layout.home / "agent.conf").write_text(launches.read_text())
    with subprocess.Popen([sys.executable, "-IS", layout.software, "machine", conf]) as agent:
        try:
            settle(client)
            yield RealAgent(machine, layout, Path(f"/proc/{agent.pid}"))
        finally:
            agent.kill()
