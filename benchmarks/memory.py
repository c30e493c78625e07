"""Whether a controller gives back the memory of work that is over."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from benchmarks.deploying import empty_data
from benchmarks.frame import Figure, Series
from benchmarks.process_metrics import resident_bytes
from grigri.client import Client, ClientFiles
from grigri.domain.errors import NotFound
from grigri.wire.applications import SetConfig
from tests.support.charm_files import METADATA
from tests.support.cli import Grigri
from tests.support.shell_charms import write_shell_charm

_LARGE = 8_000_000
_CYCLES, _AVERAGED = 60, 10
_CLIENTS, _REQUESTS = 4, 3
_RESOURCE = "resources: {bulk: {type: file, filename: bulk}}\n"


def model_cycles() -> Iterator[Figure]:
    """A model comes and goes, with a machine that fetches a large resource."""
    with empty_data() as grigri:
        grigri("bootstrap", "local", "local")
        files, script = {"metadata.yaml": METADATA + _RESOURCE}, "resource-get bulk"
        charm = write_shell_charm(grigri.data.with_name("charm"), script, files)
        bulk, samples = grigri.data.with_name("bulk"), []
        for number in range(_CYCLES):
            bulk.write_bytes(os.urandom(_LARGE))
            grigri("add-model", f"cycle-{number}")
            grigri("deploy", charm, "--resource", f"bulk={bulk}")
            grigri.wait()
            grigri("destroy-model", f"cycle-{number}", "--no-prompt")
            samples.append(_resident_megabytes(grigri))
    last = Series(f"controller, in the last {_AVERAGED} of {_CYCLES} models", samples[-_AVERAGED:])
    first = Series(f"in the first {_AVERAGED}", samples[:_AVERAGED])
    yield Figure(last, first, "MB", times_at_most=1.1)


def large_requests() -> Iterator[Figure]:
    def ask(_number: int) -> None:
        with Client.for_model(files=ClientFiles(str(grigri.data))) as client:
            for _ in range(_REQUESTS):
                with suppress(NotFound):
                    client.call(SetConfig("absent", {"key": "x" * _LARGE}))

    with empty_data() as grigri:
        grigri("bootstrap", "local", "local", "--add-model", "bench")
        before = Series("before them", [_resident_megabytes(grigri)])
        with ThreadPoolExecutor(_CLIENTS) as clients:
            list(clients.map(ask, range(_CLIENTS)))
        label = f"controller, after {_CLIENTS * _REQUESTS} requests of 8 MB"
        after = Series(label, [_resident_megabytes(grigri)])
    yield Figure(after, before, "MB", times_at_most=1.2)


def _resident_megabytes(grigri: Grigri) -> float:
    return resident_bytes(Path("/proc", str(grigri.controller_pid()))) / 1e6
