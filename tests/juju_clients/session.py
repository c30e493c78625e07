"""A user at a site, who runs Juju's own programs and grigri's command side by side."""

import json
import os
import shlex
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

from tests.juju_clients.recorder import Recorder
from tests.juju_clients.sites import ROOT, Site


def built(variable):
    """The path of a program that was built outside the project."""
    if not os.environ.get(variable):
        pytest.fail(f"set {variable}: see docs/internals/testing.md", pytrace=False)
    return Path(os.environ[variable])


@dataclass(frozen=True)
class Session:
    site: Site
    recorder: Recorder
    folder: Path  # for the test's own files

    def program(self, name, variable, **variables):
        """`name` is what the program takes itself to be called, wherever it was built."""
        (home := self.folder / "home").mkdir(exist_ok=True)
        inherited = {key: os.environ[key] for key in ("PATH", "LANG") if key in os.environ}
        own = {
            "HOME": home,
            "JUJU_DATA": self.site.grigri.data,
            "CHARMHUB_URL": self.site.store_url,
        }
        return Program(self, name, built(variable), inherited | own | variables)

    def grigri(self, *args):
        """Run grigri's own command. A replay runs it too."""
        return self._grigri(args, compared=False)

    def observe(self, *args):
        """The same, and in a replay it must print what it prints now."""
        return self._grigri(args, compared=True)

    def wait(self, *args):
        self.grigri("wait", *args, "--timeout", "120s")

    def _grigri(self, args, *, compared):
        printed = self.site.grigri(*args, cwd=ROOT)
        step = {"grigri": list(map(str, args))} | ({"prints": printed} if compared else {})
        self.recorder.add(**step, reply=self.site.identifiers())
        return printed


@dataclass(frozen=True)
class Program:
    session: Session
    name: str
    path: Path
    env: dict = field(repr=False)

    def run(self, *args, stdin="", cwd=ROOT, timeout=170):
        """Run a command that may fail."""
        command = [self.name, *map(str, args)]
        self.session.recorder.add(ran=shlex.join(command))
        with self.session.site.network.entered():
            return subprocess.run(
                command,
                executable=self.path,
                env=self.env,
                input=stdin,
                cwd=cwd,
                capture_output=True,
                text=True,
                timeout=timeout,
            )

    def __call__(self, *args, **options):
        """Run a command that must succeed, and return its standard output."""
        done = self.run(*args, **options)
        assert done.returncode == 0, f"{done.args} exited {done.returncode}:\n{done.stderr}"
        return done.stdout

    def json(self, command, *args):
        return json.loads(self(command, "--format", "json", *args))

    def refused(self, *args, **options):
        """Run a command that must fail without a panic, and return its standard error."""
        done = self.run(*args, **options)
        assert done.returncode != 0 and "goroutine" not in done.stderr, done.stdout + done.stderr
        return done.stderr

    def with_variables(self, **variables):
        return replace(self, env=self.env | variables)
