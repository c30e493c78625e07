"""Three web units behind the example's real HAProxy, under steady requests."""

import shlex
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from tests.support.services import require
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually

HAPROXY = Path(__file__).parents[2] / "examples/haproxy"
UNITS = ("web/0", "web/1", "web/2")
CHECK = "bash -c ': </dev/tcp/127.0.0.1/8000'"

_METADATA = """
name: web
summary: A page
description: It names its unit and its release.
provides: {website: {interface: http}}
"""
# Each release is down for a moment while it takes over. A faulty one never comes up.
_HOOKS = """
case $hook in
    install | upgrade-charm)
        echo {release} >> /srv/releases
        systemctl stop web 2>/dev/null || true
        sleep 0.5
        {then} ;;
    website-relation-created)
        relation-set port=8000 "hostname=$(unit-get private-address)" ;;
esac
"""
_START = """systemd-run -q --collect -u web -p Type=forking \
    python3 "$PWD/server.py" "$JUJU_UNIT_NAME $(tail -n 1 /srv/releases)"; status-set active"""
FAULTS = {
    "failing-hook": "exit 1",
    "blocked": "status-set blocked 'no licence'",
    "dead-service": "status-set active",
}
_SERVER = """
import os, socket, sys
page = sys.argv[1].encode()
reply = b"HTTP/1.0 200 OK\\r\\nContent-Length: %d\\r\\n\\r\\n%b" % (len(page), page)
server = socket.create_server(("", 8000))
if os.fork():
    sys.exit()
while True:
    try:
        with server.accept()[0] as client:
            client.recv(65536)
            client.sendall(reply)
    except ConnectionError:
        pass
"""
# It runs beside HAProxy, and so goes on while the controller is away. It retries nothing.
_VISITOR = """
import http.client, time
with open("/srv/pages", "a", buffering=1) as pages:
    while True:
        try:
            connection = http.client.HTTPConnection("127.0.0.1", 80, timeout=30)
            connection.request("GET", "/")
            reply = connection.getresponse()
            page = reply.read().decode() if reply.status == 200 else f"failed {reply.status}"
        except Exception as error:
            page = f"failed {error!r}"
        print(page, file=pages)
        time.sleep(0.02)
"""


def write_release(parent, release):
    """The web charm's folder. A release that is named for one of `FAULTS` has it."""
    hooks = _HOOKS.format(release=release, then=FAULTS.get(release, _START))
    files = {"metadata.yaml": _METADATA, "server.py": _SERVER}
    return write_shell_charm(parent / release, hooks, files)


def deploy_stack(grigri, charm):
    require(Path("/usr/sbin/haproxy").exists(), "HAProxy (apt install haproxy)")
    grigri("deploy", charm, "-n", len(UNITS))
    grigri("deploy", HAPROXY)
    grigri("integrate", "haproxy", "web")
    grigri.wait()


def releases(grigri):
    """By unit, each release that it has installed, in order."""
    tasks = grigri.json("exec", "--application", "web", "--", "cat /srv/releases")
    return {unit: tasks[unit]["results"]["stdout"].split() for unit in UNITS}


def serving(grigri, release):
    """Returns once the visitor has just had the release's page from every unit."""
    wanted = {f"{unit} {release}" for unit in UNITS}
    latest = "tail -n 9 /srv/pages 2>/dev/null || true"
    eventually(lambda: set(grigri.shell("haproxy/0", latest).splitlines()) == wanted)


@contextmanager
def steady_requests(grigri, before, after):
    """From when all units serve one release until all serve another. Yields the pages' counts."""
    pages, visitor = Counter(), shlex.join(["python3", "-c", _VISITOR])
    grigri.shell("haproxy/0", f"rm -f /srv/pages; systemd-run -q --collect -u visitor {visitor}")
    try:
        serving(grigri, before)
        yield pages
        serving(grigri, after)
    finally:
        seen = grigri.shell("haproxy/0", "systemctl stop visitor; cat /srv/pages")
    pages.update(seen.splitlines())
