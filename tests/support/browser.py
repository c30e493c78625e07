"""A real Chromium that can reach only loopback, and a running `grigri dashboard` to show it."""

import re
import shutil
import signal
import subprocess
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.cli import PROGRAM
from tests.support.services import require

_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium():
    program = shutil.which("chromium")
    require(program, "Chromium (apt install chromium)")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_OFFLINE)
        try:
            yield browser
        finally:
            browser.close()


def steady_context(browser):
    """One whose scripts and styles are fetched by Playwright, from the same server.

    Chromium drops the requests in its queue when the host gains or loses an address, as it does
    when another test starts a local cloud. A page that lost a script would stay blank.
    """
    context = browser.new_context()
    files = re.compile(r"^http://127\.0\.0\.1:\d+/.*\.(js|css)$")
    context.route(files, lambda route: route.fulfill(response=route.fetch()))
    return context


@contextmanager
def dashboard(grigri, *flags, env=None):
    """Yields the link that the command printed. It must stop cleanly at Ctrl-C."""
    process = subprocess.Popen(
        [PROGRAM, "dashboard", "--port", "0", *flags],
        env=grigri.env | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell has the jobs that it puts in the background ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        link = process.stdout.readline().strip()
        assert link, process.stderr.read()
        yield link
    finally:
        process.send_signal(signal.SIGINT)
        notes = process.communicate()[1]
    assert process.returncode == 0 and "Traceback" not in notes, notes


def fail_a_machine(grigri):
    """Add a machine whose boot hangs until the controller gives it up."""
    grigri("model-config", "boot-timeout=1s", "cloudinit-userdata=preruncmd: [sleep 600]")
    grigri("add-machine")
