"""A real apt repository of tiny packages, served over HTTP directly or as if through a proxy."""

import contextlib
import hashlib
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
    requests: list[tuple[str, str]] = field(default_factory=list)  # each client and what it asked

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
        data = deb.read_bytes()
        with (self.folder / "Packages").open("a") as index:
            index.write(f"{control}Filename: ./{deb.name}\nSize: {len(data)}\n")
            index.write(f"SHA256: {hashlib.sha256(data).hexdigest()}\n\n")

    def updates_by(self, client):
        """How often that address has run `apt-get update`."""
        return sum(who == client and path.endswith("/InRelease") for who, path in self.requests)


def only_source(url):
    """A command that makes a repository at `url` the only one that a machine knows."""
    return (
        "rm -rf /etc/apt/sources.list.d/* /var/lib/apt/lists/*; "
        f"echo 'deb [trusted=yes] {url} ./' >/etc/apt/sources.list"
    )


class _Handler(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        self.server.repository.requests.append((self.client_address[0], path))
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
