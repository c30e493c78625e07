"""A real apt repository of tiny packages, served over HTTP directly or as if through a proxy."""

import contextlib
import hashlib
import socket
import subprocess
import threading
from dataclasses import dataclass, field
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit


@dataclass
class AptRepository:
    folder: Path
    url: str = ""  # of the server, which is a proxy for any host as well
    requests: list[str] = field(default_factory=list)  # paths, or URLs when asked as a proxy

    def add(self, name, version="1", files=None, postinst=""):
        tree, deb = self.folder / f"{name}-{version}", self.folder / f"{name}_{version}.deb"
        control = (
            f"Package: {name}\nVersion: {version}\nArchitecture: all\n"
            "Maintainer: none\nDescription: for tests\n"
        )
        scripts = {"DEBIAN/postinst": f"#!/bin/sh\n{postinst}\n", "DEBIAN/control": control}
        for path, text in (scripts | (files or {})).items():
            (tree / path).parent.mkdir(parents=True, exist_ok=True)
            (tree / path).write_text(text)
            (tree / path).chmod(0o755)
        subprocess.run(["dpkg-deb", "--build", tree, deb], check=True, capture_output=True)
        self.add_file(deb)

    def add_file(self, deb):
        """List a package that lies in its folder."""
        control = subprocess.check_output(["dpkg-deb", "--field", deb], text=True)
        data = deb.read_bytes()
        with (self.folder / "Packages").open("a") as index:
            index.write(f"{control}Filename: ./{deb.name}\nSize: {len(data)}\n")
            index.write(f"SHA256: {hashlib.sha256(data).hexdigest()}\n\n")


def only_source(url):
    """A command that makes a repository at `url` the only one that a machine knows."""
    return (
        "rm -rf /etc/apt/sources.list.d/* /var/lib/apt/lists/*; "
        f"echo 'deb [trusted=yes] {url} ./' >/etc/apt/sources.list"
    )


def address_facing(grigri):
    """Where the model's machine 0, and so every other, reaches this host."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect((grigri.status()["machines"]["0"]["ip-addresses"][0], 9))  # sends nothing
        return probe.getsockname()[0]


class _Handler(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        self.server.repository.requests.append(path)
        return super().translate_path(urlsplit(path).path)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def apt_repository(folder, address):
    folder.mkdir(exist_ok=True)
    with ThreadingHTTPServer((address, 0), partial(_Handler, directory=folder)) as server:
        server.repository = AptRepository(folder, f"http://{address}:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server.repository
        finally:
            server.shutdown()
