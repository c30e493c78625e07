"""grigri, with its controller on an SSH host."""

import contextlib
import re
from pathlib import Path

from grigri.clouds.local.host import runtime_of
from tests.comparison.system import CONTROLLER, MODEL, System, offline_hosts
from tests.support.cli import PROGRAM
from tests.support.controller_wheels import cache_controller_wheels


class GrigriSystem(System):
    name = "grigri"
    controller_services = ("grigri-controller",)

    def bootstrap(self):
        self("bootstrap", f"manual/{self.controller_host.destination}", CONTROLLER)

    def wait(self, model=MODEL):
        wait = ("wait", "-m", model, "--timeout", "120s")
        if (done := self.run(*wait)).returncode:
            # A failed hook ends that at once, while other applications may still be busy.
            failed = re.findall(r"([\w-]+)/\d+: hook failed", done.stderr)
            assert failed, done.stderr
            self(*wait, *self.json("status", "-m", model)["applications"].keys() - failed)


@contextlib.contextmanager
def grigri_system(folder, machines=2, program=PROGRAM):
    variables = {"GRIGRI_DATA": str(folder / "data"), "GRIGRI_CACHE": str(folder / "cache")}
    with offline_hosts(folder, machines) as (network, hosts):
        python = runtime_of(Path("/")).python
        cache_controller_wheels(folder / "cache", "manual", python, program)
        yield GrigriSystem(folder, network, hosts, program, variables)
