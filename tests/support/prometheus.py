"""Debian's Prometheus and promtool, and a reader of what they scrape."""

import contextlib
import json
import re
import shutil
import subprocess
from http.client import HTTPConnection

import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.support.services import require
from tests.support.waiting import eventually


def series(text, name):
    """The labels and the value of each series of that name."""
    families = text_string_to_metric_families(text)
    return [(s.labels, s.value) for each in families for s in each.samples if s.name == name]


def promtool(*args, stdin=""):
    require(shutil.which("promtool"), "promtool (apt-get install prometheus)")
    done = subprocess.run(["promtool", *args], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@contextlib.contextmanager
def prometheus(folder, config):
    """A server on loopback. Gives a function that reads a path of its API."""
    require(shutil.which("prometheus"), "Prometheus (apt-get install prometheus)")
    (file := folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    command = [
        "prometheus",
        f"--config.file={file}",
        f"--storage.tsdb.path={folder / 'series'}",
        "--web.listen-address=127.0.0.1:0",
    ]
    log = folder / "prometheus.log"
    with log.open("w") as output, subprocess.Popen(command, stderr=output) as server:

        def is_ready():
            assert server.poll() is None, log.read_text()
            return "Server is ready" in log.read_text()

        def read(path):
            with contextlib.closing(HTTPConnection(address)) as connection:
                connection.request("GET", f"/api/v1/{path}")
                return json.load(connection.getresponse())["data"]

        try:
            eventually(is_ready)
            address = eventually(lambda: re.search(r'on" address=(\S+)', log.read_text()))[1]
            yield read
        finally:
            server.kill()
