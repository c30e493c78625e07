"""Adding and removing images with the real command, from files and from a loopback server."""

import contextlib
import hashlib
import os
import signal
import struct
import subprocess
import tarfile
from pathlib import Path

import pytest

from grigri.clouds.local.images import tarballs
from grigri.domain.bases import Base
from grigri.domain.errors import Invalid
from tests.support.cli import PROGRAM, Grigri
from tests.support.file_server import file_server
from tests.support.local_machines import HOST_BASE, cloud_in
from tests.support.ordinary_user import NOBODY, ordinary_user
from tests.support.root_filesystems import entry, link, tiny_tarball
from tests.support.sandboxes import require_sandboxes
from tests.support.services import require
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

TINY = tiny_tarball()
DIGEST = hashlib.sha256(TINY).hexdigest()


@pytest.fixture
def grigri(tmp_path):
    require(os.geteuid() == 0, "root, to see files' owners")
    return Grigri(tmp_path / "a user's data", tmp_path / "cache")


def saved(grigri, content):
    (file := grigri.data.with_name("root.tar")).write_bytes(content)
    return file


def kept(grigri):
    return sorted({path.name for path in grigri.data.glob("images/*")} - {".lock"})


@pytest.fixture
def mirror(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with file_server() as server:
        server.files = {f"/r/{name}.tar": TINY for name in ("root", "stall")}
        server.faults = {"/r/stall.tar": iter(["stall"])}
        server.url += "/r"
        yield server


@pytest.mark.parametrize("compression", ["", "gz", "xz", "bz2"])
def test_a_running_cloud_has_an_image_from_when_it_is_added_until_it_is_removed(
    grigri, compression
):
    cloud, tiny = cloud_in(grigri.data), Base("tiny", "1")
    assert cloud.runtime(tiny).base == HOST_BASE
    grigri("add-image", tiny, saved(grigri, tiny_tarball(compression=compression)))
    assert (cloud.runtime(tiny).base, cloud.runtime(tiny).python) == (tiny, "3.12")
    assert cloud.runtime(None).base == HOST_BASE
    grigri("remove-image", tiny)
    assert cloud.runtime(tiny).base == HOST_BASE
    assert kept(grigri) == []


def test_owners_modes_and_links_are_kept_and_devices_are_not(grigri):
    extra = [
        entry("usr/bin/tool", b"x", uid=7, gid=42, mode=0o6750, mtime=1000),
        link("usr/bin/twin", "usr/bin/tool", tarfile.LNKTYPE),
        entry("lib/through-a-link"),
        entry("etc/null", type=tarfile.CHRTYPE, devmajor=1, devminor=3),
    ]
    grigri("add-image", "tiny@1", saved(grigri, tiny_tarball(*extra)))
    root = grigri.data / "images/tiny@1/root"
    tool = (root / "usr/bin/twin").stat()
    assert (tool.st_uid, tool.st_gid, tool.st_mode & 0o7777) == (7, 42, 0o6750)
    assert (tool.st_nlink, tool.st_mtime) == (2, 1000)
    assert (root / "usr/lib/through-a-link").exists()
    assert not (root / "etc/null").exists()
    assert (grigri.data / "images").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("is_root", [True, False])
def test_file_capabilities_are_kept(grigri, is_root):
    raw_sockets = struct.pack("<5I", 0x2000001, 1 << 13, 0, 0, 0).decode()
    headers = {"SCHILY.xattr.security.capability": raw_sockets}
    tarball = tiny_tarball(entry("ping", b"x", uid=7, pax_headers=headers))
    with contextlib.nullcontext(grigri) if is_root else ordinary_user(subordinate_ids=True) as user:
        user("add-image", "tiny@1", saved(user, tarball))
        stored = os.getxattr(user.data / "images/tiny@1/root/ping", "security.capability")
        assert stored[4:20] == raw_sockets.encode()[4:]


def test_a_user_with_one_id_owns_every_file_and_can_remove_closed_folders():
    require_sandboxes()
    require(os.geteuid() == 0, "root, to stand in for another user")
    extra = [entry("shut", type=tarfile.DIRTYPE, mode=0), entry("shut/file", uid=7)]
    with ordinary_user(subordinate_ids=False) as user:
        user("add-image", "tiny@1", saved(user, tiny_tarball(*extra)))
        assert (user.data / "images/tiny@1/root/shut/file").stat().st_uid == NOBODY
        user("remove-image", "tiny@1")
        assert kept(user) == []


def test_no_entry_lands_outside_the_image(grigri, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "file").write_text("mine")
    extra = [
        *(link("absolute", outside), entry("absolute/one")),
        *(link("up", "../../../../outside"), entry("up/two")),
        *(link("file", outside / "file"), entry("file", b"theirs")),
        entry(f"{outside}/three"),
    ]
    grigri("add-image", "tiny@1", saved(grigri, tiny_tarball(*extra)))
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"file": "mine"}


def test_a_release_file_with_a_bom_and_crlf_reads_like_a_clean_one(grigri):
    release = entry("etc/os-release", b"\xef\xbb\xbfID='tiny' \r\n# note\r\nVERSION_ID=1\r\n")
    grigri("add-image", "tiny@1", saved(grigri, tiny_tarball(release)))
    assert list(grigri.json("images")) == ["tiny@1"]


REFUSED = {
    "it is not a tarball": b"<html>",
    "compressed with zstd": b"\x28\xb5\x2f\xfd" + TINY,
    "damaged: it has no proper end": TINY[:1024],
    "damaged: Compressed file ended": tiny_tarball(compression="xz")[:-4],
    'the image is of "other@2"': tiny_tarball(entry("etc/os-release", b"ID=other\nVERSION_ID=2")),
    "has no systemd": tiny_tarball(without="systemd"),
    "has no python3": tiny_tarball(without="python3.12"),
    "has Python 3.9, and the agent needs 3.10": tiny_tarball(
        entry("usr/bin/python3.9"), link("usr/bin/python3", "python3.9")
    ),
    "another architecture": tiny_tarball(entry("lib/systemd/systemd", b"\x7fELF" + bytes(16))),
    "not a root filesystem": tiny_tarball(link("var", "usr"), without="var"),
    "leads out of its folder": tiny_tarball(entry("../escape")),
    "does not fit": tiny_tarball(link("twin", "missing", tarfile.LNKTYPE)),
    "loop of links": tiny_tarball(link("a", "a"), entry("a/b")),
    "id above 65535": tiny_tarball(entry("a", uid=100000)),
    "more than 16 GiB": tiny_tarball(entry("a", size=2**35)),
    "more than 100 folders deep": tiny_tarball(entry("a/" * 101 + "a")),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_a_tarball_that_cannot_serve_is_refused_and_leaves_nothing(grigri, reason):
    error = grigri.refused("add-image", "tiny@1", saved(grigri, REFUSED[reason]))
    assert error.startswith("ERROR cannot add an image of tiny@1: ")
    assert reason in error
    assert kept(grigri) == []


def test_entries_are_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(tarballs, "MOST_ENTRIES", 3)
    (file := tmp_path / "root.tar").write_bytes(TINY)
    with file.open("rb") as tarball, pytest.raises(Invalid, match="or 3 entries"):
        tarballs.unpack(tarball, tmp_path / "root", owners=False, advanced=lambda: None)


def test_only_a_good_tarball_replaces_an_image(grigri):
    grigri("add-image", "tiny@1", saved(grigri, TINY), "--sha256", DIGEST.upper())
    newer = saved(grigri, tiny_tarball(entry("new")))
    assert f"not {DIGEST}" in grigri.refused("add-image", "tiny@1", newer, "--sha256", DIGEST)
    assert grigri.json("images")["tiny@1"]["sha256"] == DIGEST
    grigri("add-image", "tiny@1", newer)
    assert (grigri.data / "images/tiny@1/root/new").exists()
    assert kept(grigri) == ["tiny@1"]


def test_commands_that_lack_something_say_what(grigri):
    assert "no tarball was named" in grigri.refused("add-image", "debian@13")
    assert "downloads the official image of ubuntu@22.04" in grigri.run("images").stderr
    assert "has Python 3.8, and the agent needs" in grigri.refused("add-image", "ubuntu@20.04")
    assert not grigri.data.exists()
    assert "is not a file" in grigri.refused("add-image", "tiny@1", grigri.data / "missing")
    assert "hexadecimal" in grigri.refused("add-image", "tiny@1", "file", "--sha256", "abc")
    assert "there is none" in grigri.refused("remove-image", "tiny@1")


def test_a_download_is_checked_against_the_sums_beside_it_and_made_once(grigri, mirror):
    sums = f"\ufeff{'0' * 64}  my-root.tar\r\n# note\r\n{DIGEST.upper()} *root.tar\r\n"
    mirror.files["/r/SHA256SUMS"] = sums.encode()
    url = mirror.url.replace("//", "//me:secret@") + "/root.tar?key=secret"
    progress = grigri.run("add-image", "tiny@1", url, "--verbose").stderr
    assert "Downloading: 100%" in progress and "Unpacking: " in progress
    assert grigri.json("images")["tiny@1"]["source"] == f"{mirror.url}/root.tar"
    grigri("add-image", "tiny@1", url)
    asked = [path for path, _ in mirror.asked]
    assert asked == ["/r/SHA256SUMS", "/r/root.tar?key=secret", "/r/SHA256SUMS"]


def test_a_download_that_cannot_be_checked_leaves_nothing(grigri, mirror):
    def refusal(name, *flags):
        return grigri.refused("add-image", "tiny@1", f"{mirror.url}/{name}", *flags)

    assert "SHA256SUMS answered HTTP 404; pass the tarball's hash" in refusal("root.tar")
    mirror.files["/r/SHA256SUMS"] = f"{'0' * 64}  root.tar\n".encode()
    assert f"SHA-256 is {DIGEST}, not 000" in refusal("root.tar")
    assert 'does not list "other.tar"' in refusal("other.tar")
    assert "is not a valid URL" in grigri.refused("add-image", "tiny@1", "http://[")
    assert list(grigri.data.glob("image-downloads/*")) == []
    assert kept(grigri) == []


@contextlib.contextmanager
def stalled_download(grigri, mirror):
    command = [PROGRAM, "add-image", "tiny@1", f"{mirror.url}/stall.tar", "--sha256", DIGEST]
    with subprocess.Popen(command, env=grigri.env, stderr=subprocess.PIPE, text=True) as adding:
        eventually(lambda: mirror.asked)
        yield adding


def test_an_interruption_leaves_nothing(grigri, mirror):
    with stalled_download(grigri, mirror) as adding:
        adding.send_signal(signal.SIGINT)
        assert adding.stderr.read() == "ERROR interrupted\n"
    assert kept(grigri) == []


def test_a_killed_command_leaves_nothing(grigri, mirror):
    with stalled_download(grigri, mirror) as adding:
        adding.kill()
        adding.wait()
        mirror.go_on.set()
        assert adding.stderr.read() == ""
    assert kept(grigri) == []


def test_what_a_killed_unpacker_left_goes_with_the_next_change(grigri, mirror):
    with stalled_download(grigri, mirror) as adding:
        (program,) = Path(f"/proc/{adding.pid}/task/{adding.pid}/children").read_text().split()
        os.kill(int(program), signal.SIGKILL)
        assert "ended with status -9" in adding.stderr.read()
    assert grigri.json("images") == {}
    grigri("add-image", "tiny@1", saved(grigri, TINY))
    assert kept(grigri) == ["tiny@1"]
