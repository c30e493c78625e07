"""A simulated cloud, which the controller loads as a plug-in. An instance is a line in a file.

The fleet follows that file, and starts a simulated agent with each line's boot credential.
It lies outside the package `scale`, whose imports would count as the controller's memory.
"""

import json
import threading
from collections.abc import Sequence
from pathlib import Path

from grigri.clouds.protocol import CloudContext, Instance, LaunchSpec
from grigri.domain.bases import DEFAULT_BASE, Base, Runtime
from grigri.domain.cloud import CloudSpec, MachineWish

TYPE = "simulated"
LAUNCHES = "launches.jsonl"
# Placement directives at which the provider never answers.
HANG_IN_LAUNCH = "zone=hang-in-launch"
HANG_IN_CHECK = "zone=hang-in-check"
# With this one, the line goes to another file, and the benchmark starts a real agent.
REAL_AGENT = "zone=real-agent"
REAL_LAUNCHES = "real-launches.jsonl"


def offer_plug_in(site: Path) -> None:
    """Make a folder for PYTHONPATH that installs this provider."""
    (about := site / "simulated_cloud-1.dist-info").mkdir(parents=True)
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: simulated-cloud\nVersion: 1\n")
    (about / "entry_points.txt").write_text(f"[grigri.clouds]\n{TYPE} = {__name__}:Provider\n")


class Provider:
    idempotent = False
    hosts_containers = False

    def __init__(self, spec: CloudSpec, context: CloudContext) -> None:
        context.folder.mkdir(exist_ok=True)
        self._file, self._real = context.folder / LAUNCHES, context.folder / REAL_LAUNCHES
        self._file.touch()
        self._real.touch()
        self._lock = threading.Lock()
        launches = map(json.loads, (self._file.read_text() + self._real.read_text()).splitlines())
        self._running = {each["token"]: _instance(each) for each in launches}

    def check(self, wish: MachineWish) -> list[str]:
        if wish.directive == HANG_IN_CHECK:
            threading.Event().wait()
        return []

    def runtime(self, base: Base | None) -> Runtime:
        base = base or DEFAULT_BASE
        return Runtime(base, base.python, "amd64")

    def controller_addresses(self, public: Sequence[str]) -> Sequence[str]:
        return [f"127.0.0.1:{public[0].rpartition(':')[2]}"]

    def launch(self, spec: LaunchSpec) -> Instance:
        if spec.directive == HANG_IN_LAUNCH:
            threading.Event().wait()
        facts, _ = json.JSONDecoder().raw_decode(spec.boot_script.partition("\nB = ")[2])
        path = self._real if spec.directive == REAL_AGENT else self._file
        with self._lock, path.open("a") as file:
            high, low = divmod(len(self._running), 250)
            launch = {"token": spec.token, "address": f"10.0.{high}.{low + 1}", **facts["conf"]}
            file.write(json.dumps(launch) + "\n")
            self._running[spec.token] = _instance(launch)
        return self._running[spec.token]

    def find(self, token: str) -> list[Instance]:
        return [self._running[token]] if token in self._running else []

    def instances(self) -> list[Instance]:
        return list(self._running.values())

    def release(self, instance_id: str, token: str | None = None) -> None:
        self._running.pop(instance_id, None)

    def open(self) -> None:
        """Nothing here stops with the controller."""

    def clear(self) -> None:
        self._running.clear()


def _instance(launch: dict[str, str]) -> Instance:
    return Instance(launch["token"], launch["token"], "running", "Running", (launch["address"],))
