"""The real `grigri` command, run as a user would run it, on a data folder of its own."""

import contextlib
import json
import os
import subprocess
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

PROGRAM = str(Path(sys.executable).with_name("grigri"))
# A machine's commands may run as ubuntu. Where there is no DNS, sudo itself complains of that.
AS_ROOT = """[ "$(id -u)" = 0 ] || exec sudo -EH bash -c 'exec bash "$0" 2>&1' "$0" 2>/dev/null\n"""


@dataclass(frozen=True)
class Grigri:
    data: Path
    cache: Path
    model: str | None = None
    variables: dict[str, str] = field(default_factory=dict, kw_only=True)

    @property
    def env(self):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("JUJU_", "GRIGRI_"))}
        own = {"GRIGRI_DATA": str(self.data), "GRIGRI_CACHE": str(self.cache)}
        model = {"JUJU_MODEL": self.model} if self.model else {}
        return inherited | own | model | self.variables

    @property
    def launcher(self):
        """The words that run a program where, and as whom, the command runs."""
        return ()

    def run(self, *args, stdin="", cwd=None):
        """Run a command that may fail."""
        command = [*self.launcher, PROGRAM, *map(str, args)]
        return subprocess.run(
            command, env=self.env, input=stdin, cwd=cwd, capture_output=True, text=True, timeout=170
        )

    def __call__(self, *args, **options):
        """Run a command that must succeed, and return its standard output."""
        done = self.run(*args, **options)
        assert done.returncode == 0, f"grigri {args} exited {done.returncode}:\n{done.stderr}"
        return done.stdout

    def json(self, command, *args):
        return json.loads(self(command, "--format", "json", *args))

    def refused(self, *args, **options):
        """Run a command that must fail with one ERROR line, and return that line."""
        done = self.run(*args, **options)
        errors = [line for line in done.stderr.splitlines() if line.startswith("ERROR ")]
        assert done.returncode != 0, f"grigri {args} succeeded:\n{done.stderr}"
        assert len(errors) == 1 and "Traceback" not in done.stderr, done.stderr
        return errors[0]

    def wait(self, *names):
        self("wait", *names, "--timeout", "120s")

    def status(self):
        return self.json("status")

    def unit(self, name):
        return self.status()["applications"][name.partition("/")[0]]["units"][name]

    def shell(self, target, command):
        """The standard output of root's command on a unit or a machine."""
        command = f"{AS_ROOT}{command}"
        return self("exec", "--machine" if target[0].isdigit() else "--unit", target, "--", command)

    def on(self, model):
        return replace(self, model=model)

    def controller_pid(self, name="local"):
        return self.json("show-controller", name)[name]["details"]["pid"]

    def kill_controllers(self):
        for folder in self.data.glob("controllers/*"):
            done = self.run("kill-controller", "--no-prompt", folder.name)
            # A test's cloud may have gone before its controller does.
            assert done.returncode == 0 or "is gone, but" in done.stderr, done.stderr


@contextlib.contextmanager
def shimmed(command, shims):
    """Point this process's own environment at the command's files, and at its `juju`."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("JUJU_MODEL", "JUJU_CONTROLLER"):
            patch.delenv(name, raising=False)
        patch.setenv("GRIGRI_DATA", str(command.data))
        patch.setenv("GRIGRI_CACHE", str(command.cache))
        patch.setenv("PATH", str(shims), prepend=os.pathsep)
        yield patch
