"""A stand-in for Ubuntu's image server on loopback: its layout, with sums that gpg has signed."""

import contextlib
import hashlib
import platform
import shutil
import subprocess
import tempfile
from dataclasses import dataclass

from grigri.domain.bases import juju_arch
from tests.support.file_server import file_server
from tests.support.services import require

_SERIES = {"22.04": "jammy", "24.04": "noble"}


@dataclass(frozen=True)
class SigningKey:
    home: str

    def gpg(self, *arguments, feed=b""):
        command = ["gpg", "--homedir", self.home, "--batch", "--armor", *arguments]
        return subprocess.run(command, input=feed, capture_output=True, check=True).stdout

    def sign(self, data):
        return self.gpg("--detach-sign", feed=data)

    def trust_in(self, data_folder):
        """Do what a user does to trust a mirror that has a key of its own."""
        (keys := data_folder / "image-keys").mkdir(parents=True, exist_ok=True)
        (keys / "mirror.asc").write_bytes(self.gpg("--export"))


@contextlib.contextmanager
def signing_key():
    require(all(map(shutil.which, ("gpg", "gpg-agent", "gpgv"))), "gpg, gpg-agent and gpgv")
    with tempfile.TemporaryDirectory() as home:
        try:
            key = SigningKey(home)
            key.gpg("--passphrase", "", "--quick-generate-key", "images", "ed25519", "sign")
            yield key
        finally:
            subprocess.run(["gpgconf", "--homedir", home, "--kill", "gpg-agent"], check=True)


class ImageServer:
    def __init__(self, web, key):
        self.web, self.key, self.url = web, key, web.url

    def publish(self, version, tarball):
        """Returns the tarball's path on the server."""
        folder = f"/releases/{_SERIES[version]}/release"
        name = f"ubuntu-{version}-server-cloudimg-{juju_arch(platform.machine())}-root.tar.xz"
        sums = f"{'0' * 64} *other.img\n{hashlib.sha256(tarball).hexdigest()} *{name}\n".encode()
        files = {name: tarball, "SHA256SUMS": sums, "SHA256SUMS.gpg": self.key.sign(sums)}
        self.web.files |= {f"{folder}/{name}": content for name, content in files.items()}
        return f"{folder}/{name}"


@contextlib.contextmanager
def image_server():
    with file_server() as web, signing_key() as key:
        yield ImageServer(web, key)
