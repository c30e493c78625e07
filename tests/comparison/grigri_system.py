"""grigri, with its controller on an SSH host."""

import contextlib
from pathlib import Path

from grigri.clouds.local.host import runtime_of
from tests.comparison.system import CONTROLLER, System, offline_hosts
from tests.support.cli import PROGRAM
from tests.support.controller_wheels import cache_controller_wheels


class GrigriSystem(System):
    name = "grigri"
    controller_services = ("grigri-controller",)

    def bootstrap(self):
        self("bootstrap", f"manual/{self.controller_host.destination}", CONTROLLER)

    def wait(self):
        done = self.run("wait", "--timeout", "120s")
        assert done.returncode == 0 or "hook failed" in done.stderr, done.stderr


@contextlib.contextmanager
def grigri_system(folder, machines=2):
    variables = {"GRIGRI_DATA": str(folder / "data"), "GRIGRI_CACHE": str(folder / "cache")}
    cache_controller_wheels(folder / "cache", "manual", runtime_of(Path("/")).python)
    with offline_hosts(folder, machines) as (network, hosts):
        yield GrigriSystem(folder, network, hosts, PROGRAM, variables)
