"""The serving process. It has no orderly stop: being killed is the ordinary way to end it."""

import asyncio
import contextlib
import logging
import os
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import uvicorn

from grigri.controller.api import Api
from grigri.controller.certificates import new_server_identity
from grigri.controller.engine import Engine
from grigri.controller.home import Home
from grigri.controller.jobs import JobRunner
from grigri.controller.waiters import Waiters
from grigri.operations.leadership import extend_leases
from grigri.operations.reports import ask_units_to_report
from grigri.store.records.controller import Site
from grigri.store.records.models import Model
from grigri.wire.connection import IDLE_SECONDS

_REQUEST_THREADS = 8

_log = logging.getLogger(__name__)


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield

    async def main_loop(self) -> None:
        await asyncio.Event().wait()  # uvicorn's own wakes ten times a second to see if it is done


def serve(home: Home, engine: Engine, network: socket.socket, on_ready: Callable[[], None]) -> None:
    with engine.controller(writes=True) as scope:
        identity = new_server_identity(scope.controller.ca_cert, scope.controller.ca_key)
        sites = scope.find(Site)
        for uuid in sorted(scope.pluck(Model, "uuid")):
            model = scope.model(uuid)
            extend_leases(model)
            ask_units_to_report(model)
    agents, owner = home.listen_for_agents(), home.listen_for_owner()

    def work() -> None:
        for site in sites:
            try:
                engine.cloud(site.spec).open()
            except Exception:
                _log.exception("cannot open the cloud %s", site.name)
        JobRunner(engine).run_forever()

    async def run() -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_REQUEST_THREADS, "api"))
        waiters = Waiters(engine.database.feed)
        public = _server(Api(engine, waiters, owner_only=False), identity)
        private = _server(Api(engine, waiters, owner_only=True), None)
        threading.Thread(target=work, name="jobs", daemon=True).start()
        on_ready()
        await asyncio.gather(public.serve([network, agents]), private.serve([owner]))

    asyncio.run(run())


def _server(api: Api, identity: str | None) -> _Server:
    # OpenSSL reads a key only from a file, and this one never reaches a disk.
    with os.fdopen(os.memfd_create("identity"), "w") as file:
        file.write(identity or "")
        file.flush()
        config = uvicorn.Config(
            api.application(),
            ssl_certfile=identity and f"/proc/self/fd/{file.fileno()}",
            http="httptools",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            date_header=False,
            backlog=4096,
            timeout_keep_alive=2 * IDLE_SECONDS,
        )
        config.load()
    return _Server(config)
