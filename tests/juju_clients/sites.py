"""What a client is tested against, live or replayed: a new controller, and a store with charms.

Both are in a network namespace with no route out, since Juju's programs call home by default.
"""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from grigri.charms.source import HOST_ARCH
from grigri.client import ClientFiles
from tests.juju_clients.terraform import charms
from tests.support.charmhub import charmhub, stock
from tests.support.cli import Grigri
from tests.support.local_machines import HOST_BASE
from tests.support.offline import OfflineNetwork, offline_network
from tests.support.sandboxes import require_sandboxes

CONTROLLER = "local"
# Commands run in the repository's root, so that a recording can name a file by its relative path.
ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Site:
    grigri: Grigri
    network: OfflineNetwork
    store_url: str

    @property
    def files(self):
        return ClientFiles(str(self.grigri.data))

    def constants(self):
        """What depends on the site or on its host, by its placeholder in a recording."""
        return {
            "<password>": self.files.account(CONTROLLER)["password"],
            "<store>": self.store_url,
            "<base>": str(HOST_BASE),
            "<arch>": HOST_ARCH,
        }

    def identifiers(self):
        """What differs from one site to the next, as far as the client files tell."""
        models = {name: each["uuid"] for name, each in self.files.models(CONTROLLER).items()}
        return {"controller": self.files.controller(CONTROLLER)["uuid"], "models": models}


@contextlib.contextmanager
def new_site(folder):
    require_sandboxes()
    with offline_network() as network, contextlib.ExitStack() as stack:
        with network.entered():
            store = stack.enter_context(charmhub())
        stock(store)
        charms.stock(store)
        grigri = network.grigri(Grigri(folder / "data", folder / "cache"))
        defaults = ("substitute-host-base=true", f"charmhub-url={store.url}")
        grigri("bootstrap", "local", CONTROLLER, *(f"--model-default={x}" for x in defaults))
        yield Site(grigri, network, store.url)
        log = Path(grigri.data, "controllers", CONTROLLER, "controller.log").read_text()
    assert "Traceback" not in log, log
