"""A Python charm in a folder, whose hooks run with or without the real preloader."""

import os
from collections import namedtuple
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

from grigri.agent.execution.environment import machine_environment
from grigri.agent.execution.processes import Process, Subprocess
from grigri.agent.layout import Layout
from grigri.agent.preloading.preloader import Preloader
from grigri.agent.services import Services
from grigri.charms.build.dispatch import dispatch_file
from grigri.wire.view import CharmView, MachineView, ModelView, UnitView, View
from tests.support.charm_files import write_folder

UNIT = "app/0"
# To try another release of Python, name its folder of programs here.
PYTHON_FOLDER = os.environ.get("TEST_CHARM_PYTHON", "/usr/bin")

# As charmcraft writes them for its `charm` plugin, and for the others.
CHARM_PLUGIN = """\
#!/bin/sh

JUJU_DISPATCH_PATH="${JUJU_DISPATCH_PATH:-$0}" PYTHONPATH=lib:venv \\
  exec ./src/charm.py
"""
VENV_PLUGINS = """\
#!/bin/sh
dispatch_path="$(dirname $(realpath $0))"
venv_bin_path="${dispatch_path}/venv/bin"
python_path="${venv_bin_path}/python"
if [ ! -e "${python_path}" ]; then
    mkdir -p "${venv_bin_path}"
    ln -s $(which python3) "${python_path}"
fi

# A comment.
export PYTHONPATH="${dispatch_path}/lib:${dispatch_path}/src"

export LD_LIBRARY_PATH="${dispatch_path}/usr/lib:${dispatch_path}/lib:\
${dispatch_path}/usr/lib/$(uname -m)-linux-gnu"

exec "${python_path}" "${dispatch_path}/src/charm.py"
"""

# A module that ends with this knows the process that imported it. The watcher cannot see it ask.
NOTES_IMPORTER = "\nimport os\nimporter = os.readlink('/proc/self')\n"
SAYS_PRELOADED = """
import os, sys
print(*sorted(
    name for name, module in list(sys.modules.items())
    if getattr(module, "__dict__", {}).get("importer", str(os.getpid())) != str(os.getpid())
))
"""

Result = namedtuple("Result", "code stdout stderr")


def built_by_grigri(*files):
    part = SimpleNamespace(entrypoint="src/charm.py", plugin="charm")
    with dispatch_file([part], dict.fromkeys(["src/charm.py", *files]))["dispatch"].open() as file:
        return file.read().decode()


def script(text):
    return f"#!/usr/bin/env python3\n{text}\n"


def has_ended(pid):
    try:
        return not Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return True


class Charm:
    def __init__(self, root):
        layout = Layout(root, "0")
        layout.tools.mkdir(parents=True)
        model = ModelView("uuid", "test", {"preload-hooks": True, "logging-config": "<root>=INFO"})
        units = {UNIT: UnitView(UNIT, "alive", CharmView("local:app-0", "digest", ()), {}, True)}
        view = View(1, model, MachineView("0", "alive", "10.0.0.5"), "", units=units)
        self.services = Services(layout, None, view)
        self.folder = layout.unit(UNIT).charm
        self._preloader = Preloader(self.services, UNIT)

    def write(self, code=None, files=None, dispatch=CHARM_PLUGIN):
        own = {} if code is None else {"dispatch": dispatch, "src/charm.py": script(code)}
        write_folder(self.folder, own | (files or {}))
        for name in own:
            (self.folder / name).chmod(0o755)

    def start(self, *, preload=True, **variables):
        environment = machine_environment(self.services.view, f"app-0-{os.urandom(8).hex()}")
        environment["PATH"] = f"{self.folder.parent}/bin:{PYTHON_FOLDER}:{os.defpath}"
        environment |= {"JUJU_DISPATCH_PATH": "hooks/start", **variables}
        start = self._preloader.start if preload else Subprocess
        return Process([str(self.folder / "dispatch")], self.folder, environment, start)

    def run(self, **options):
        stdout, stderr = bytearray(), bytearray()
        code = self.start(**options).wait(stdout.extend, stderr.extend)
        return Result(code, stdout.decode(), stderr.decode())

    def preloaded(self):
        """What the script's SAYS_PRELOADED prints, once the plan has settled."""
        *_, last = results = [self.run() for _ in range(4)]
        assert [each.code for each in results] == [0] * 4, results
        return last.stdout.splitlines()[-1].split()

    def publish(self, **changes):
        self.services.publish(replace(self.services.view, **changes))

    @property
    def log(self):
        return (self.services.layout.logs / "unit-app-0.log").read_text()
