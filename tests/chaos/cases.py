"""Models for chaos: six with a classic bug each, their correct twins, and others that are sound."""

import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from tests.support.cli import PROGRAM
from tests.support.waiting import eventually

CHARMS = Path(__file__).with_name("charms")
EXAMPLES = Path(__file__).parents[2] / "examples"
_FETCH = "import socket; socket.create_connection(('127.0.0.1', 8000))"


@dataclass(frozen=True)
class Case:
    lines: str  # command lines, where {name} is a charm's folder
    check: str = ""
    buggy: str = ""  # the charm that has its bug
    finding: str = ""  # the kind that this bug leads to

    def deploy(self, grigri, folder):
        charms = {each.name: each for each in EXAMPLES.iterdir()}
        for source in CHARMS.iterdir():
            charms[source.name] = charm = folder / source.name
            charm.mkdir(parents=True)
            shutil.copy(source / "metadata.yaml", charm)
            version = "buggy" if source.name == self.buggy else "correct"
            shutil.copy(source / version, charm / "dispatch")
        for line in self.lines.split(";"):
            grigri(*(word.format(**charms) for word in line.split()))
        # A buggy hook may lose a race, and then it is retried.
        eventually(lambda: grigri.run("wait").returncode == 0)

    @property
    def options(self):
        return ("--check", f"{shlex.quote(PROGRAM)} {self.check}") if self.check else ()


_BUGS = {
    "files": ("deploy {files}", "", "hook-failed"),
    "blog": ("deploy {db}; deploy {blog}; integrate blog db", "", "hook-failed"),
    "signer": ("deploy {signer} -n 2", "", "hook-failed"),
    "site": (
        "deploy {site}",
        f"exec --application site -- python3 -c {shlex.quote(_FETCH)}",
        "check-failed",
    ),
    "wiki": ("deploy {db}; deploy {wiki}; integrate wiki db", "", "stale-relation"),
    "shop": (
        "deploy {db}; deploy {db} cache; deploy {shop}; integrate shop:db db; wait; "
        "integrate shop:cache cache",
        "",
        "status-differs",
    ),
}
CASES = {
    **{name: Case(lines, check, name, kind) for name, (lines, check, kind) in _BUGS.items()},
    **{f"{name}-twin": Case(lines, check) for name, (lines, check, _) in _BUGS.items()},
    "examples": Case(
        "deploy {web} -n 2; deploy {proxy}; deploy {haproxy}; integrate proxy web; "
        "integrate haproxy web",
        "run proxy/leader fetch",
    ),
    "subordinates": Case(
        "deploy {cluster} -n 2 --to lxd,lxd; deploy {logger}; integrate logger cluster"
    ),
}
