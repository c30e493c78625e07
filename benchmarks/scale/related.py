"""Applications of ten peers, each related to one server and to one subordinate, at two sizes.

The server has a real agent, with its journal and shell hooks. Every other agent is simulated.
`python -m benchmarks.scale.related SMALL LARGE` takes other sizes, for tuning.
"""

import os
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from benchmarks.frame import Figure, Series
from benchmarks.process_metrics import resident_bytes
from benchmarks.scale.real_agent import RealAgent, real_agent
from benchmarks.scale.rig import UNITS_ON_A_MACHINE, Rig, running_rig, settle
from grigri.client import Client
from grigri.wire.applications import Deploy, Integrate, RemoveApplications, SetConfig
from grigri.wire.machines import AddMachines
from grigri.wire.status import Status

SIZES = (1000, 10_000)
_PEERS = 10
_GROWTH = 12
_MOST_MEGABYTES = 1024
_REPEATS = 3

_METADATA = {
    "server": "provides: {clients: {interface: service}}",
    "client": "requires: {server: {interface: service}}\npeers: {ring: {interface: ring}}\n"
    "provides: {logs: {interface: logs, scope: container}}",
    "sidecar": "subordinate: true\nrequires: {logs: {interface: logs, scope: container}}",
}
# The server's. It answers each application, and notes the word that each unit publishes.
_DISPATCH = """#!/bin/sh
case $JUJU_HOOK_NAME in
start) status-set active ;;
clients-relation-created) relation-set --app database="$JUJU_REMOTE_APP" ;;
clients-relation-changed) echo "$JUJU_REMOTE_UNIT $(relation-get word)" >>../heard ;;
esac
"""
_SETTLING = "deploy and relate, until settled"
_MEMORY = "the controller's peak memory"
_IN_MEGABYTES = (_MEMORY, "the server's agent's memory")


def related(sizes: Sequence[int] = SIZES) -> Iterator[Figure]:
    taken = [_measure(units) for units in sizes]
    for name in taken[0]:
        few, many = (
            Series(f"{name}, {units:,} units", each[name])
            for units, each in zip(sizes, taken, strict=True)
        )
        yield Figure(
            many,
            few,
            "MB" if name in _IN_MEGABYTES else "s",
            at_most=_MOST_MEGABYTES if name == _MEMORY else None,
            times_at_most=_GROWTH if name in (_SETTLING, _MEMORY) else None,
        )


class _Model:
    def __init__(self, rig: Rig, client: Client, server: RealAgent, folder: Path) -> None:
        self._rig, self._client, self._server = rig, client, server
        self._charms = {name: client.upload_charm(_pack(folder, name)) for name in _METADATA}
        self._machines: Sequence[str] = ()
        self._added = 0
        # Its machine has this host's base.
        client.call(Deploy(self._charms["server"], to=(server.machine,), force=True))
        client.call(Deploy(self._charms["sidecar"]))
        settle(client)

    def fill(self, units: int) -> None:
        self._machines = self._client.call(AddMachines(count=units // UNITS_ON_A_MACHINE)).names
        self.add(units // _PEERS)

    def add(self, applications: int) -> None:
        """No two peers share a machine."""
        for _ in range(applications):
            name, first = _name(self._added), self._added * _PEERS
            to = tuple(self._machines[(first + n) % len(self._machines)] for n in range(_PEERS))
            self._client.call(Deploy(self._charms["client"], name, _PEERS, to))
            for other in ("server", "sidecar"):
                self._client.call(Integrate(name, other))
            self._added += 1
        settle(self._client)

    def remove_last(self) -> None:
        self._added -= 1
        self._client.call(RemoveApplications((_name(self._added),)))
        settle(self._client)

    def publish(self, word: str) -> None:
        self._client.call(SetConfig(_name(0), {"word": word}))
        settle(self._client)

    def units_heard(self, word: str) -> int:
        """How many the server's hooks have last read that word from."""
        lines = (self._server.layout.unit("server/0").home / "heard").read_text().splitlines()
        return list(dict(line.partition(" ")[::2] for line in lines).values()).count(word)


def _measure(units: int) -> dict[str, list[float]]:
    with (
        tempfile.TemporaryDirectory(prefix="grigri-related-") as folder,
        running_rig() as rig,
        rig.add_model("related") as client,
        real_agent(rig, client, Path(folder, "machine")) as server,
    ):
        model = _Model(rig, client, server, Path(folder))
        filling = rig.cost(partial(model.fill, units))
        assert model.units_heard("first") == units
        assert rig.fleet.hooks_run("start") == 2 * units
        # Each client meets its peers, the server and its subordinate, which meets it.
        assert rig.fleet.hooks_run("relation-joined") == (_PEERS + 2) * units
        words = [os.urandom(8).hex() for _ in range(_REPEATS)]
        steps = {
            "ten units publish a change": [partial(model.publish, word) for word in words],
            "one more application": [partial(model.add, 1)] * _REPEATS,
            "one application removed": [model.remove_last] * _REPEATS,
            "status": [partial(client.call, Status())],
        }
        taken = {name: [rig.cost(run).seconds for run in runs] for name, runs in steps.items()}
        assert model.units_heard(words[-1]) == _PEERS
        memory = rig.peak_megabytes(), resident_bytes(server.process) / 2**20
        return {
            _SETTLING: [filling.seconds],
            "  the controller's CPU time in that": [filling.cpu],
            **{name: [each] for name, each in zip(_IN_MEGABYTES, memory, strict=True)},
            **taken,
        }


def _name(number: int) -> str:
    return f"client{number}"


def _pack(folder: Path, name: str) -> Path:
    files = {
        "metadata.yaml": f"name: {name}\nsummary: Demo\ndescription: Demo\n{_METADATA[name]}\n",
        "config.yaml": "options: {word: {type: string, default: first, description: Any text}}\n",
        "dispatch": _DISPATCH,
    }
    with zipfile.ZipFile(path := folder / f"{name}.charm", "w") as archive:
        for member, text in files.items():
            about = zipfile.ZipInfo(member)
            about.external_attr = 0o100755 << 16
            archive.writestr(about, text)
    return path


if __name__ == "__main__":
    for figure in related(list(map(int, sys.argv[1:]))):
        print(*figure.lines(), sep="\n")
