"""What is private on the host reaches no charm, no machine and no other user."""

import contextlib
import os
import secrets
import shutil
import subprocess
import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from tests.support.charm_files import METADATA, write_folder
from tests.support.cli import Grigri
from tests.support.ordinary_user import NOBODY, ordinary_user
from tests.support.sandboxes import processes, require_sandboxes
from tests.support.services import require

MARKER = f"marker-{secrets.token_hex(8)}"
OTHER_USER = ["setpriv", "--reuid=65533", "--regid=65533", "--clear-groups"]
PLACES = ("/etc", "/opt", "/srv", "/usr/local/share", "/var/lib")
ROOTS_PLACES = ("/usr/share", "/var/cache/debconf")


@contextlib.contextmanager
def public_folder(parent):
    with tempfile.TemporaryDirectory(prefix="grigri-test-", dir=parent) as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture(params=["root", "ordinary"])
def user(request):
    """The user's command and id, and folders on the host. Their home is one that all may list."""
    require_sandboxes()
    require(os.geteuid() == 0, "root, to plant files and to be other users")
    with contextlib.ExitStack() as stack:
        if request.param == "root":
            home, uid, places = stack.enter_context(public_folder("/tmp")), 0, PLACES + ROOTS_PLACES
            grigri = Grigri(home / "data", home / "cache")
        else:
            grigri, uid = stack.enter_context(ordinary_user(subordinate_ids=True)), NOBODY
            home, places = grigri.data.parent, PLACES
            home.chmod(0o755)
        folders = [stack.enter_context(public_folder(p)) for p in places if Path(p).is_dir()]
        stack.callback(grigri.kill_controllers)
        yield replace(grigri, variables={"MY_TOKEN": MARKER}), uid, [home, *folders]


def plant(folder, uid):
    (folder / "closed").mkdir(0o700)
    for name, mode in (("secret", 0o600), ("closed/inside", 0o644)):
        (folder / name).write_text(MARKER)
        (folder / name).chmod(mode)
    for name in ("secret", "closed", "closed/inside"):
        os.chown(folder / name, uid, uid)


def test_no_marker_reaches_the_charm_the_machine_or_another_user(user):
    grigri, uid, folders = user
    home = folders[0]
    for folder in folders:
        plant(folder, uid)
    files = " ".join(f"{folder}/secret {folder}/closed/inside" for folder in folders)
    look = f"cat {files} /proc/[0-9]*/environ 2>/dev/null | tr '\\0' '\\n' || true; env"
    part = {"plugin": "dump", "source": ".", "override-build": ""}
    part["override-build"] = f"craftctl default\n({look}) > $CRAFT_PART_INSTALL/built"
    dispatch = f"#!/bin/sh\n({look}) >> /var/lib/seen\nstatus-set active\n"
    source = write_folder(
        home / "closed/charm",
        {
            "charmcraft.yaml": METADATA + yaml.safe_dump({"parts": {"p": part}}),
            "dispatch": dispatch,
            ".env": MARKER,
            ".jujuignore": ".env",
        },
    )
    (source / "dispatch").chmod(0o755)
    plain = write_folder(
        home / "closed/plain",
        {"metadata.yaml": METADATA, "dispatch": dispatch, ".env": MARKER, ".jujuignore": ".env"},
    )
    (plain / "dispatch").chmod(0o755)

    grigri("pack", source, "-o", home / "closed/built.charm")
    with zipfile.ZipFile(home / "closed/built.charm") as charm:
        assert b"CRAFT_PART_INSTALL=" in charm.read("built")
        assert [name for name in charm.namelist() if MARKER.encode() in charm.read(name)] == []

    grigri("deploy", home / "closed/built.charm", "built")
    grigri("deploy", plain, "plain", "--to", "0")
    grigri.wait()
    seen = grigri.shell(
        "0", f"cat /var/lib/seen; {look}; grep -rIh -e marker- -e CRAFT_ /var/lib/juju/agents"
    )
    assert "JUJU_UNIT_NAME=built/0" in seen and "JUJU_UNIT_NAME=plain/0" in seen
    assert MARKER not in seen

    pids = [grigri.controller_pid(), *processes(grigri.data / "controllers/local/cloud")]
    for pid in pids:
        for name in ("cmdline", "environ"):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                assert MARKER.encode() not in Path("/proc", str(pid), name).read_bytes()
    readable = [*OTHER_USER, shutil.which("find"), home, "-type", "f", "-readable", "-size", "+0"]
    found = subprocess.run(readable, capture_output=True, text=True).stdout.splitlines()
    assert [file for file in found if Path(file).is_relative_to(grigri.data)] == []
    assert [file for file in found if Path(file).is_relative_to(grigri.cache)] == []
    assert [file for file in found if MARKER.encode() in Path(file).read_bytes()] == []
