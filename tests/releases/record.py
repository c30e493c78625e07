"""Record what a release stores and shows, by running it: `python -m tests.releases.record VERSION`.

After a release, add its version and commit to `RELEASES` in tests/support/releases.py, run this
where local machines work, and commit the new folder. The tests beside it then open that too.
A folder is never edited. Its keys and passwords were made for it, and open nothing else.
"""

import gzip
import json
import os
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.releases.public_names import commands_in, key_paths, outputs
from tests.support.cli import Grigri
from tests.support.releases import PASSWORD, installed_in, populate, unpack
from tests.support.waiting import eventually

HERE = Path(__file__).parent


def record(version, work):
    target = HERE / version
    target.mkdir()
    (work / "release").mkdir()
    release = unpack(version, work / "release")
    grigri = installed_in(release / "src", Grigri(work / "data", work / "cache"))
    for kind in ("stored", "python"):
        program = [sys.executable, HERE / f"{kind}_names.py"]
        (target / f"{kind}-names.txt").write_bytes(subprocess.check_output(program, env=grigri.env))
    _write_lines(target / "commands.txt", commands_in((release / "docs/commands.md").read_text()))
    try:
        populate(grigri, work)
        grigri("create-backup", "a fixture", "--filename", target / "backup.tar.gz")
        _write_lines(target / "output-keys.txt", key_paths(outputs(grigri)))
        _copy_client_files(grigri, target / "client")
        _interrupt(grigri, target)
    finally:
        grigri.kill_controllers()
    _check_anonymous(target, work)


def _write_lines(file, lines):
    file.write_text("".join(f"{line}\n" for line in sorted(lines)))


def _copy_client_files(grigri, target):
    """As they are once a user has registered, and so has a session."""
    reader = installed_in(grigri.variables["PYTHONPATH"], Grigri(target, grigri.cache))
    target.mkdir()
    for file in grigri.data.glob("*.yaml"):
        shutil.copy(file, target)
    shutil.copytree(grigri.data / "cookies", target / "cookies")
    said = grigri.run("change-user-password", "reader", "--reset")
    invitation = re.search(r"register (\S+)", said.stdout + said.stderr)[1]
    reader("register", invitation, "--replace", stdin=f"{PASSWORD}\n{PASSWORD}\nfar\n")
    for file in target.glob(".*"):
        file.unlink()


def _interrupt(grigri, target):
    """Stop the controller with work owed, and while a hook and an action have writes to send."""
    home, pid = grigri.data / "controllers/local", grigri.controller_pid()
    _copy_journals(home, target / "journals", "", "db-0", "web-0", "bad-0")
    grigri("run", "-m", "shop", "db/0", "stall", "--background")
    grigri("config", "-m", "blog", "wiki", "word=stall")
    eventually(lambda: len(list(home.rglob("srv/stalled-*"))) == 2)
    grigri("remove-unit", "-m", "shop", "bad/0", "--force", "--no-prompt")
    grigri("add-machine", "-m", "shop")
    os.kill(pid, signal.SIGKILL)
    _copy_journals(home, target / "journals", "-running", "db-0", "wiki-0")
    eventually(lambda: all(json.loads(_journal(home, u))["unsent"] for u in ("db-0", "wiki-0")))
    _copy_journals(home, target / "journals", "-unsent", "db-0", "wiki-0")

    (folder := target / "controller").mkdir()
    for name in ("secrets.key", "settings.json"):
        shutil.copy(home / name, folder)
    with closing(sqlite3.connect(home / "controller.db")) as database:
        database.execute("VACUUM INTO ?", [os.fspath(whole := home / "whole.db")])
    (folder / "controller.db.gz").write_bytes(gzip.compress(whole.read_bytes(), mtime=0))


def _copy_journals(home, target, suffix, *units):
    target.mkdir(exist_ok=True)
    for unit in units:
        (target / f"{unit}{suffix}.json").write_bytes(_journal(home, unit))


def _journal(home, unit):
    return next(home.rglob(f"unit-{unit}/journal.json")).read_bytes()


def _check_anonymous(target, work):
    host_keys = [file.read_text().split()[1] for file in Path("/etc/ssh").glob("ssh_host_*.pub")]
    for file in filter(Path.is_file, target.rglob("*")):
        content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        for word in (work, HERE.parents[1], sys.prefix, f'"{socket.gethostname()}"', *host_keys):
            assert os.fsencode(word) not in content, f"{file} names {word}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        record(sys.argv[1], Path(folder))
