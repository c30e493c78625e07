"""Filling a crash dump. A part that cannot be read is noted in it, and holds up no other."""

from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from grigri.cli.crashdump.archive import Archive
from grigri.cli.crashdump.documents import debug_log, documents
from grigri.cli.crashdump.machines import fetch_files
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.errors import GrigriError
from grigri.wire import crashdump
from grigri.wire.snapshot import ModelSnapshot, ReadSnapshot

MACHINE_BYTES = 50_000_000
ALL_MACHINES_BYTES = 1_000_000_000
_MACHINES_AT_ONCE = 10


class Collector:
    def __init__(
        self, connect: Callable[[], Client], archive: Archive, wanted: crashdump.Collection
    ) -> None:
        self._connect = connect
        self._archive = archive
        self._wanted = wanted
        self._notes: list[str] = []

    def warn(self, text: str) -> None:
        self._notes.append(text)
        terminal.warn(text)

    def collect(self, addons: Collection[str], timeout: float) -> None:
        with self._connect() as client:
            snapshot = client.call(ReadSnapshot())
            self._add_documents(client, snapshot, addons)
            self._add_machines(snapshot, timeout)
            self._archive.add_texts(client, {"notes.txt": "".join(f"{n}\n" for n in self._notes)})

    def _add_documents(
        self, client: Client, snapshot: ModelSnapshot, addons: Collection[str]
    ) -> None:
        terminal.progress("Reading the model")
        found = {}
        for name, read in documents(client, snapshot, addons):
            try:
                if name not in self._wanted.excluded:
                    found[name] = read()
            except GrigriError as error:
                self.warn(f"{name} is left out: {error.cause}")
        self._archive.add_documents(client, found)
        if "debug_log.txt" not in self._wanted.excluded:
            log = debug_log(client, self._wanted.file_bytes)
            self._archive.add_texts(client, {"debug_log.txt": log})

    def _add_machines(self, snapshot: ModelSnapshot, timeout: float) -> None:
        share = ALL_MACHINES_BYTES // max(len(snapshot.machines), 1)
        wanted = replace(self._wanted, total_bytes=min(self._wanted.total_bytes, share))
        pool = ThreadPoolExecutor(_MACHINES_AT_ONCE)
        try:
            jobs = {
                m: pool.submit(self._add_machine, m, wanted, timeout) for m in snapshot.machines
            }
            for machine, job in jobs.items():
                terminal.progress(f"Reading machine {machine}")
                if failure := job.result():
                    self.warn(f"files of machine {machine} are missing: {failure}")
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        for name, unit in snapshot.units.items():
            self._archive.add_link(name.replace("/", "_"), _folder_of(unit.machine))

    def _add_machine(self, machine: str, wanted: crashdump.Collection, timeout: float) -> str:
        """Gives the cause if some of its files did not come."""
        found, folder = fetch_files(self._connect, machine, wanted, timeout), _folder_of(machine)
        with self._connect() as client:
            files = {f"{folder}/{name}": text for name, text in found.files.items()}
            self._archive.add_texts(client, files)
        self._notes += [f"{folder}/{note}" for note in found.notes]
        return found.failure


def _folder_of(machine: str) -> str:
    """As in juju-crashdump, where a host's files lie beside those of its containers."""
    return machine if "/" in machine else f"{machine}/baremetal"
