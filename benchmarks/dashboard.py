"""How soon an open page shows that a machine has failed, in a real browser."""

from collections.abc import Iterator

from playwright.sync_api import Page

from benchmarks.deploying import empty_data
from benchmarks.frame import Figure, Series
from grigri.client import Client, ClientFiles
from grigri.wire.status import Status
from tests.support.browser import chromium, dashboard, fail_a_machine
from tests.support.cli import Grigri

_FAILURES = 10
# Notes the time of the first frame in which each machine is among the problems.
_STOPWATCH = """() => {
    window.shownAt = {};
    const problems = document.getElementById("problems");
    const note = () => {
        for (const link of problems.querySelectorAll(".problem.error a")) {
            shownAt[link.textContent] ??= Date.now() / 1000;
        }
    };
    const everything = { childList: true, subtree: true };
    new MutationObserver(() => requestAnimationFrame(note)).observe(problems, everything);
}"""


def failure_to_page() -> Iterator[Figure]:
    with empty_data() as grigri:
        grigri("bootstrap", "local", "local")
        grigri("add-model", "bench")
        with dashboard(grigri) as link, chromium() as browser:
            page = browser.new_page()
            page.goto(link)
            delays = failure_delays(grigri, page)
    yield Figure(Series("a machine's failure, until the open page shows it", delays))
    yield Figure(Series("the slowest of those", [max(delays)]), at_most=1)


def failure_delays(grigri: Grigri, page: Page) -> list[float]:
    """From the start of the transaction that records each failure."""
    page.locator("#workspace").wait_for()
    page.evaluate(_STOPWATCH)
    for count in range(1, _FAILURES + 1):
        fail_a_machine(grigri)
        page.wait_for_function("count => Object.keys(shownAt).length >= count", arg=count)
    with Client.for_model(grigri.model, ClientFiles(str(grigri.data))) as client:
        machines = client.call(Status())["machines"]
    shown = page.evaluate("shownAt")
    return [moment - machines[name]["juju-status"]["since"] for name, moment in shown.items()]
