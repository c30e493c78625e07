"""Downloading an official image with the real command and real gpgv, from a stand-in server."""

import contextlib
import os
from pathlib import Path

import pytest

from grigri.clouds.local.images import signed_sums
from grigri.clouds.protocol import PermanentFailure
from grigri.domain.bases import Base
from grigri.domain.errors import Invalid
from tests.support.cli import Grigri
from tests.support.image_server import image_server, signing_key
from tests.support.local_machines import HOST_BASE, cloud_in
from tests.support.root_filesystems import entry, tiny_tarball
from tests.support.services import require
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

BASE = Base("ubuntu", "22.04" if HOST_BASE.channel == "24.04" else "24.04")
RELEASE = entry("etc/os-release", f"ID=ubuntu\nVERSION_ID={BASE.channel}\n".encode())
TARBALL = tiny_tarball(RELEASE, compression="xz")


@pytest.fixture
def server():
    with image_server() as server:
        server.tarball = server.publish(BASE.channel, TARBALL)
        server.sums = str(Path(server.tarball).with_name("SHA256SUMS"))
        yield server


@pytest.fixture
def grigri(tmp_path, server):
    require(os.geteuid() == 0, "root")
    server.key.trust_in(tmp_path / "data")
    variables = {"GRIGRI_IMAGE_METADATA_URL": server.url, "no_proxy": "*"}
    return Grigri(tmp_path / "data", tmp_path / "cache", variables=variables)


def refusal(grigri):
    error = grigri.refused("add-image", BASE)
    assert grigri.json("images") == {}
    assert [path.name for path in grigri.data.glob("images/*")] == [".lock"]
    return error


def unfinished(grigri):
    return list(grigri.data.glob("image-downloads/*"))


def test_a_base_alone_is_downloaded_once_and_again_when_the_server_has_a_newer_one(grigri, server):
    assert "Downloading: 100%" in grigri.run("add-image", BASE, "--verbose").stderr
    assert grigri.json("images")[str(BASE)]["source"] == server.url + server.tarball
    grigri("add-image", BASE)
    assert server.web.asked.count((server.tarball, 0)) == 1
    server.publish(BASE.channel, tiny_tarball(RELEASE, entry("newer")))
    grigri("add-image", BASE)
    assert (grigri.data / f"images/{BASE}/root/newer").exists()
    assert unfinished(grigri) == []


def test_a_tarball_that_differs_from_its_signed_sum_is_refused(grigri, server):
    server.web.files[server.tarball] = tiny_tarball(RELEASE, entry("planted"))
    assert "the tarball's SHA-256 is " in refusal(grigri)
    assert unfinished(grigri) == []


def test_sums_that_were_changed_after_signing_are_refused(grigri, server):
    server.web.files[server.sums] += b"\n"
    assert "SHA256SUMS is not valid; try again later" in refusal(grigri)
    assert (server.tarball, 0) not in server.web.asked


@pytest.mark.parametrize("signature", [b"", b"<html>", b"-----BEGIN PGP SIGNATURE-----\n"])
def test_what_is_no_signature_is_refused(grigri, server, signature):
    server.web.files[f"{server.sums}.gpg"] = signature
    assert "is not valid" in refusal(grigri)


def test_a_signed_message_does_not_pass_for_the_signature_of_other_sums(grigri, server):
    server.web.files[f"{server.sums}.gpg"] = server.key.gpg("--sign", feed=b"something else")
    assert "is not valid" in refusal(grigri)


def test_sums_that_an_unknown_key_signed_are_refused_with_the_way_to_trust_it(grigri, server):
    with signing_key() as other:
        server.web.files[f"{server.sums}.gpg"] = other.sign(server.web.files[server.sums])
        assert f"save that public key in {grigri.data}/image-keys/" in refusal(grigri)
        (grigri.data / "image-keys/other.gpg").write_bytes(other.gpg("--no-armor", "--export"))
    grigri("add-image", BASE)


def test_a_key_file_with_crlf_a_bom_and_a_comment_reads_like_a_clean_one(grigri):
    key = grigri.data / "image-keys/mirror.asc"
    text = key.read_text().replace("-----\n", "-----\nComment: ours\n", 1)
    key.write_text(f"Our key:\n\n{text}", encoding="utf-8-sig", newline="\r\n")
    (grigri.data / "image-keys/README").write_text("not a key")
    grigri("add-image", BASE)


def test_unsigned_sums_are_refused_with_a_cure_that_works(grigri, server):
    del server.web.files[f"{server.sums}.gpg"]
    cure = refusal(grigri).partition("run 'grigri ")[2].rstrip("'")
    grigri(*cure.split())
    assert list(grigri.json("images")) == [str(BASE)]


def test_of_the_keys_in_ubuntus_keyring_only_the_pinned_one_counts(server, tmp_path, monkeypatch):
    (keyring := tmp_path / "keyring.gpg").write_bytes(server.key.gpg("--no-armor", "--export"))
    monkeypatch.setattr(signed_sums, "_UBUNTU_KEYRING", keyring)
    arguments = (server.url + server.tarball, BASE, tmp_path / "no keys")
    with pytest.raises(Invalid, match="signed by the unknown key"):
        signed_sums.published_hash(*arguments)
    listing = server.key.gpg("--with-colons", "--fingerprint").decode()
    monkeypatch.setattr(signed_sums, "UBUNTU_KEY", listing.partition("fpr")[2].strip(":")[:40])
    assert signed_sums.published_hash(*arguments) in server.web.files[server.sums].decode()


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_download_that_was_cut_short_is_resumed_by_the_next_command(grigri, server, is_damaged):
    server.web.faults[server.tarball] = iter(["cut", (503, {"Retry-After": 3600})])
    assert "answered HTTP 503; it asks you to wait 3600 s" in refusal(grigri)
    (part,) = unfinished(grigri)
    if is_damaged:
        part.write_bytes(bytes(len(TARBALL) // 2))
    server.web.asked.clear()
    grigri("add-image", BASE)
    starts = [start for path, start in server.web.asked if path == server.tarball]
    assert starts == [len(TARBALL) // 2, *[0] * is_damaged]


def test_machines_share_one_download_and_each_hears_of_its_failure_once(grigri, server):
    cloud = cloud_in(grigri.data)
    server.web.faults[server.tarball] = iter(["stall"])
    server.web.files[server.tarball] = TARBALL[::-1]

    def has_failed(waiter):
        with contextlib.suppress(PermanentFailure):
            return not cloud.download_image(BASE, server.url, waiter)
        return True

    assert not has_failed("0") and not has_failed("1")
    server.web.go_on.set()
    eventually(lambda: has_failed("0"))
    with pytest.raises(PermanentFailure, match=f"image of {BASE}: the tarball's SHA-256 is"):
        cloud.download_image(BASE, server.url, "1")
    assert server.web.asked.count((server.tarball, 0)) == 1
    server.web.files[server.tarball] = TARBALL
    eventually(lambda: cloud.download_image(BASE, server.url, "1") is None)
    assert cloud.runtime(BASE).base == BASE
