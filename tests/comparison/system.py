"""What grigri and a real Juju have in common: one command line, on SSH hosts of the same kind.

    with grigri_system(folder) as system:   # or juju_system
        system.set_up()
        system("deploy", charm, "--to", "0")
        system.wait()

The hosts are sandboxes that claim to be Ubuntu 24.04, since Juju takes nothing else. They and the
clients are in a network namespace with no route out, as Juju's programs call home by default.
"""

import abc
import contextlib
import json
import os
import subprocess
from pathlib import Path

from grigri.charms.source import HOST_ARCH
from tests.support.offline import offline_network
from tests.support.services import require
from tests.support.ssh_host import ssh_hosts

CONTROLLER, MODEL = "compared", "work"
MODEL_CONFIG = (
    "enable-os-refresh-update=false",
    "enable-os-upgrade=false",
    "disable-telemetry=true",
    "charmhub-url=http://127.0.0.1:9",
    # These would run hooks at times that no scenario chooses.
    "automatically-retry-hooks=false",
    "update-status-hook-interval=59m",
)

_AS_UBUNTU = """
rm /etc/os-release
printf '%s\\n' NAME=Ubuntu ID=ubuntu 'VERSION_ID="24.04"' VERSION_CODENAME=noble > /etc/os-release
useradd --create-home --shell /bin/bash --password '*' ubuntu
id syslog || useradd --system --groups adm syslog
ln -s /bin/true /usr/local/sbin/apt-get
"""


class System(abc.ABC):
    name: str
    controller_services: tuple[str, ...]  # systemd's, on the controller's host

    def __init__(self, folder, network, hosts, program, variables):
        self.folder, self.network, self.program = folder, network, program
        self.controller_host, *self.hosts = hosts
        (home := folder / "home").mkdir()
        path = f"{hosts[0].folder / 'bin'}{os.pathsep}{os.defpath}"
        self.env = {"HOME": str(home), "PATH": path, "LANG": "C.UTF-8", "TZ": "UTC", **variables}

    @abc.abstractmethod
    def bootstrap(self):
        """Install the controller on its host."""

    @abc.abstractmethod
    def wait(self, model=MODEL):
        """Return when no hook is running or due. A unit may be in error."""

    def add_model(self, name=MODEL):
        self("add-model", name, *(f"--config={setting}" for setting in MODEL_CONFIG))

    def add_machines(self):
        for host in self.hosts:
            self("add-machine", f"ssh:{host.destination}")

    def set_up(self):
        """A controller, and a model in which machine N is `hosts[N]`."""
        self.bootstrap()
        self.add_model()
        self.add_machines()
        self.wait()

    def run(self, *args, stdin="", timeout=300):
        """Run a command that may fail."""
        with self.network.entered():
            return subprocess.run(
                [self.program, *map(str, args)],
                env=self.env,
                input=stdin,
                cwd=self.folder,
                capture_output=True,
                text=True,
                timeout=timeout,
            )

    def __call__(self, *args, **options):
        """Run a command that must succeed, and return its standard output."""
        done = self.run(*args, **options)
        assert done.returncode == 0, f"{self.name} {args} exited {done.returncode}:\n{done.stderr}"
        return done.stdout

    def json(self, command, *args):
        return json.loads(self(command, "--format", "json", *args))

    def shell(self, host, script):
        """Run a script as root on a host, without the system's help, and return what it printed."""
        with self.network.entered():
            return host.shell(script)


@contextlib.contextmanager
def offline_hosts(folder, machines):
    """A network, and hosts in it: one for the controller, and then one for each machine."""
    require(HOST_ARCH == "amd64", "an amd64 host, as Juju's results are from one")
    names = ["controller", *(f"host-{number}" for number in range(machines))]
    with offline_network() as network:
        hosts = ssh_hosts(Path(folder), names, _AS_UBUNTU)
        with network.entered(), contextlib.ExitStack() as starting:
            started = starting.enter_context(hosts)
            running = starting.pop_all()
        try:
            yield network, started
        finally:
            with network.entered():
                running.close()
