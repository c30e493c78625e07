"""The real command as the user `nobody`, for tests that run as root."""

import contextlib
import os
import shlex
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from grigri.clouds.local.cgroups import cgroup_mount, end_cgroup
from tests.support.cli import Grigri

NOBODY = 65534
_NEEDED = {Path(sys.base_prefix), Path(sys.prefix), Path(__file__).parents[2]}


@dataclass(frozen=True)
class Unprivileged(Grigri):
    setting: str = ""  # a script that prepares each command's own mount namespace

    @property
    def env(self):
        return super().env | {"HOME": str(self.data.parent)}

    @property
    def launcher(self):
        become = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        return ["unshare", "--mount", "sh", "-ec", f'{self.setting}\nexec "$@"', "sh", *become]

    def run(self, *args, stdin="", cwd="/"):
        return super().run(*args, stdin=stdin, cwd=cwd)


@contextlib.contextmanager
def ordinary_user(*, subordinate_ids):
    """Their home is the parent of the data folder, and they own a cgroup."""
    with tempfile.TemporaryDirectory(prefix="grigri-test-", dir="/tmp") as name:
        home = Path(name)
        cgroup = cgroup_mount() / home.name
        (cgroup / "shell").mkdir(parents=True)
        for path in (home, cgroup, cgroup / "cgroup.procs"):
            os.chown(path, NOBODY, NOBODY)
        (home / "ids").write_text("nobody:3000000:65536\n" * subordinate_ids)
        steps = [
            f"echo $$ > {cgroup}/shell/cgroup.procs",
            *(f"mount --bind {home}/ids /etc/{table}" for table in ("subuid", "subgid")),
            *_lend_installation(home),
        ]
        try:
            yield Unprivileged(home / "data", home / "cache", setting="\n".join(steps))
        finally:
            end_cgroup(cgroup)


def _lend_installation(home):
    """Python or the project may lie in root's home. Stand in for that with only those in it."""
    closed = {up for path in _NEEDED for up in path.parents if not up.stat().st_mode & 0o001}
    for number, folder in enumerate(sorted(closed)):
        stand_in = home / f"lent-{number}"
        for path in sorted(path for path in _NEEDED if folder in path.parents):
            (place := stand_in / path.relative_to(folder)).mkdir(parents=True, exist_ok=True)
            yield shlex.join(["mount", "--bind", str(path), str(place)])
        yield shlex.join(["mount", "--rbind", str(stand_in), str(folder)])
