"""The dashboard in a real browser, through `grigri dashboard`, on real machines."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import httpx
import msgspec
import pytest
from playwright.sync_api import expect

from grigri.client import Client, ClientFiles, hosted
from grigri.clouds.protocol import PermanentFailure
from grigri.controller.api.service import Service
from grigri.controller.auth.authentication import OWNER
from grigri.controller.dashboard import queries
from grigri.store.database import sqlite_url
from grigri.store.records.nodes import Node, Presence
from grigri.wire.machines import AddMachines
from grigri.wire.models import DestroyModel
from grigri.wire.users import BROWSER_SESSION_PREFIX
from tests.support.browser import chromium, dashboard, fail_a_machine, steady_context
from tests.support.charm_files import METADATA
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually
from tests.support.world import World

MARKUP = "<script>document.title='run'</script><img src=x>"
HOOKS = f"""
case $hook in
    start) status-set blocked "{MARKUP}"; juju-log -l WARNING "{MARKUP}" ;;
    ring-relation-joined) relation-set "note={MARKUP}" ;;
    config-changed) seq "$(config-get filler)" >&2 ;;
esac
"""
NO_TIMERS = "window.setTimeout = window.setInterval = () => 0"
SHOW_PROBLEMS = """async overview => {
    (await import("./problems.js")).showProblems(overview);
    return document.body.textContent;
}"""
ROUTER_ENDPOINTS = """
provides: {database: {interface: postgresql_client}}
requires: {backend: {interface: postgresql_client}}
"""
ROUTER_HOOKS = """
case $hook in
    start) status-set waiting "for backend" ;;
    *-relation-joined) relation-set "unit=$JUJU_UNIT_NAME"; relation-set --app "side=$hook" ;;
    backend-relation-broken) sleep 600 ;;
esac
"""
SUBORDINATE = "subordinate: true\nrequires: {host: {interface: juju-info, scope: container}}\n"
EAST, WEST = "mysql-router-east", "mysql-router-west"
# Whether each is whole, within its box and on the screen.
FITS = """all => all.length > 0 && all.every(each => {
    const { left, right } = each.getBoundingClientRect();
    const box = each.parentNode.querySelector(":scope > .box") ?? each.closest(".pane");
    return left >= 0 && right <= Math.min(innerWidth, box.getBoundingClientRect().right);
})"""
PASSWORD = "pässwörd: 鍵"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def demo(shared_model, tmp_path_factory):
    """Two peers on one machine, whose every text is markup."""
    files = {"metadata.yaml": f"{METADATA}peers: {{ring: {{interface: ring}}}}\n"}
    files["config.yaml"] = "options: {filler: {type: int, default: 0}}"
    charm = write_shell_charm(tmp_path_factory.mktemp("charm"), HOOKS, files)
    shared_model("add-machine")
    shared_model("deploy", charm, "-n", 2, "--to", "0,0")
    return shared_model


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    """No test may leave the origin, break the content policy or raise in the page."""
    origins, faults = set(), []
    with steady_context(browser) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("request", lambda request: origins.add(request.url.partition("/dashboard")[0]))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        yield page
    assert not faults and len(origins) == 1


@pytest.fixture
def opened(page, demo):
    with dashboard(demo) as link:
        page.goto(link)
        expect(page.locator("#machines .chip.stuck")).to_have_count(2)
        yield page


def log_in(page, user, password):
    page.get_by_label("User").fill(user)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


def test_a_machines_failure_is_pushed_to_the_open_page(page, grigri):
    page.add_init_script(NO_TIMERS)
    with dashboard(grigri) as link:
        page.goto(link)
        expect(page.locator("#verdict")).to_contain_text("All is well")
        page.evaluate("window.isFirstLoad = true")
        page.locator("#log-text").focus()
        fail_a_machine(grigri)
        expect(page.locator(".problem.error")).to_contain_text("the agent did not connect")
        cure = f"grigri retry-provisioning 0 -m admin/{grigri.model}"
        expect(page.locator(".problem.error")).to_contain_text(cure)
        expect(page.locator("#machines")).to_contain_text("error")
        expect(page.locator("#log-text")).to_be_focused()
        assert page.evaluate("window.isFirstLoad")


def test_a_rollouts_progress_and_its_rollback_are_pushed_to_the_open_page(page, grigri, tmp_path):
    def roll_out(script, *flags):
        charm = write_shell_charm(tmp_path, script)
        grigri("refresh", "demo", "--path", charm, "--rolling", "--no-wait", *flags)

    grigri("add-machine")
    grigri("deploy", write_shell_charm(tmp_path), "-n", 2, "--to", "0,0")
    grigri.wait()
    first, leader = sorted(("demo/0", "demo/1"), key=lambda name: "leader" in grigri.unit(name))
    card = page.locator("#rollouts-card")
    with dashboard(grigri) as link:
        page.goto(link)
        expect(page.locator("#verdict")).to_contain_text("All is well")
        expect(card).to_be_hidden()

        breaks_leader = (
            f'status-set active; is-leader | grep False || status-set blocked "{MARKUP}"'
        )
        roll_out(breaks_leader, "--min-healthy=0s", "--on-failure=pause")
        expect(card.get_by_role("status")).to_have_text(f"{leader}: it is blocked: {MARKUP}")
        expect(card.locator(".badge.bad")).to_contain_text("failed")
        expect(card.get_by_role("progressbar", name="1 of 2 refreshed")).to_be_visible()
        rows = [f"In this batch!{leader}*", f"On local:demo-1✓{first}"]
        expect(card.locator("dl > div")).to_have_text(rows)

        grigri("refresh", "demo", "--abort", "--no-wait")
        expect(card.get_by_role("status")).to_have_text("rolled back to local:demo-0")
        expect(card).to_contain_text("2 of 2 put back")

        roll_out("status-set active 'third'", "--min-healthy=0s", "--batch=2")
        expect(page.locator("#machines .chip[title='active: third']")).to_have_count(2)
        expect(card).to_be_hidden()
        page.locator("#graph .node").click()
        expect(page.locator("#details .progress")).to_contain_text("all units run local:demo-2")


def test_the_page_says_when_there_may_be_more_problems(page, demo):
    with dashboard(demo) as link:
        page.goto(link)
        expect(page.locator("#machines .chip.stuck")).to_have_count(2)
        expect(page.locator("#problems")).not_to_contain_text("There may be more")
        account = page.evaluate("JSON.parse(sessionStorage.account)")
        auth, asked = (account["user"], account["session"]), {"model": f"admin/{demo.model}"}
        overview = ask(link, "overview", auth=auth, json=asked).json()
        assert overview["cut"] is False
        # A real cut takes hundreds of failures.
        shown = page.evaluate(SHOW_PROBLEMS, overview | {"cut": True})
        assert "At least 1 problem" in shown and "There may be more" in shown


def test_a_failing_job_and_a_dead_node_are_shown(opened, tmp_path, monkeypatch):
    """The controller is a simulation, whose answers the real page draws."""

    def refuse(*_):
        raise PermanentFailure(MARKUP)

    def overview(*shown):
        visitor = queries.Visitor(Service(world.engine), OWNER)
        asking = queries.model_overview(visitor, queries.AboutModel("admin/controller", *shown))
        with ThreadPoolExecutor() as thread:  # Playwright has this one's event loop.
            return msgspec.to_builtins(thread.submit(asyncio.run, asking).result())

    monkeypatch.setattr(queries, "_RECHECK_SECONDS", 0)
    world = World(sqlite_url(tmp_path / "store.db"))
    with closing(world.database):
        world.call(AddMachines())
        world.settle()
        world.cloud.instances = refuse
        world.advance(200)
        first = overview()
        assert overview(first["revision"], first["explained"]) is None
        with world.engine.controller(writes=True) as scope:
            scope.insert_all([Node(str(n), world.now, fence=n + 1) for n in range(3)])
            scope.insert_all([Presence(1, "0"), Presence(3, "2")])
        second = overview(first["revision"], first["explained"])
    assert second["revision"] == first["revision"]
    shown = opened.evaluate(SHOW_PROBLEMS, second)
    assert f"cannot poll the instances of cloud simulated/one: {MARKUP}" in shown
    assert "trying again" in shown and "2 problems" in shown
    assert "controller node 1 is down" in shown and "grigri enable-haCopy" in shown


def test_an_application_that_set_no_status_has_no_empty_history(opened):
    with opened.expect_response("**/details"):
        opened.locator("#graph a").click()
    expect(opened.locator("#details h3")).to_have_text(["Facts", "Relations", "Units"])


def test_a_charms_markup_is_text_wherever_it_shows(opened):
    opened.get_by_role("link", name="demo/0, blocked").click()
    for where in ("#problems", "#log", "#details .message", ".timeline", ".relation"):
        expect(opened.locator(where)).to_contain_text(MARKUP)
    expect(opened.locator(".timeline .hook", has_text="install")).to_contain_text(
        re.compile(r"\d\.\d\d s")
    )
    assert opened.locator("body script, body img:not(.brand img)").count() == 0
    assert opened.title().endswith("grigri")


def test_the_keyboard_reaches_a_unit_and_comes_back(opened):
    press, unit = opened.keyboard.press, opened.get_by_role("link", name="demo/1, blocked")
    opened.locator("#machine-filter").fill("an earlier filter")
    opened.locator("#machines").focus()
    press("/")
    opened.keyboard.type("demo/1")
    expect(opened.locator("#machines .chip")).to_have_count(1)
    for key in ("Tab", "ArrowDown", "ArrowRight", "Enter"):
        press(key)
    expect(opened.locator("#details")).to_be_focused()
    expect(opened.locator("#details h2")).to_have_text("demo/1")
    press("Escape")
    expect(opened.locator("#details")).to_be_hidden()
    expect(unit).to_be_focused()


def test_the_log_streams_through_its_filters(opened, demo):
    opened.get_by_label("Log of").fill("demo/1")
    opened.get_by_label("Log text").fill("FRESH")
    demo("exec", "--unit", "demo/0", "--", "juju-log -l INFO fresh from zero")
    demo("exec", "--unit", "demo/1", "--", "juju-log -l INFO fresh from one")
    expect(opened.locator("#log .line")).to_have_text([re.compile("fresh from one")])


def test_the_log_opens_at_its_end_and_holds_still_while_it_is_read(page, demo):
    demo("exec", "--unit", "demo/0", "--", "for n in $(seq 40); do juju-log -l INFO old $n; done")
    with dashboard(demo) as link:
        page.goto(link)
        page.locator("#log").scroll_into_view_if_needed()
        expect(page.get_by_text("old 40")).to_be_attached()
        page.wait_for_function("() => document.getElementById('log').scrollTop > 0")
        page.locator("#log").evaluate("pane => pane.scrollTo(0, 0)")
        expect(page.locator("#log-paused")).to_be_visible()
        demo("exec", "--unit", "demo/0", "--", "juju-log -l INFO the newest")
        expect(page.get_by_text("the newest")).not_to_be_attached()
        page.locator("#log").evaluate("pane => pane.scrollTo(0, pane.scrollHeight)")
        expect(page.get_by_text("the newest")).to_be_attached()


def test_a_filter_searches_more_of_the_log_than_is_shown(opened, demo):
    demo("exec", "--unit", "demo/0", "--", "juju-log -l INFO 'An ÉARLY (line)'")
    expect(opened.locator("#log")).to_contain_text("ÉARLY")
    demo("config", "demo", "filler=260")
    expect(opened.locator("#log")).to_contain_text("the last 500 lines")
    expect(opened.locator("#log")).not_to_contain_text("ÉARLY")
    opened.get_by_label("Log text").fill("éarly (")
    expect(opened.locator("#log .line")).to_have_text([re.compile("An ÉARLY")])
    opened.get_by_label("Log text").fill("nowhere")
    expect(opened.locator("#log")).to_have_text("No line matches, at INFO or above.")
    filters = opened.evaluate("import('./tags.js').then(m => m.filtersFor('machine-learning/0'))")
    assert filters == {"include": ["unit-machine-learning-0"]}


def test_a_model_is_followed_from_waiting_to_destroyed_and_made_again(page, grigri, tmp_path):
    files = {"metadata.yaml": METADATA + ROUTER_ENDPOINTS}
    router = write_shell_charm(tmp_path / "router", ROUTER_HOOKS, files)
    sidecar = write_shell_charm(
        tmp_path / "sidecar", files={"metadata.yaml": METADATA + SUBORDINATE}
    )
    grigri("add-machine")
    for name in (EAST, WEST):
        grigri("deploy", router, name, "--to", "0")
    grigri("deploy", sidecar, "sidecar")
    with dashboard(grigri) as link:
        page.goto(link)
        check_what_waits(page, grigri)
        grigri("integrate", f"{EAST}:backend", f"{WEST}:database")
        check_both_sides_of_the_relation(page)
        with consumer_of(grigri, router):
            check_the_names_and_the_consumer(page)
        check_the_removals(page, grigri)

        grigri("destroy-model", grigri.model, "--force", "--no-wait", "--no-prompt")
        expect(page.locator("#notice")).to_contain_text("not found")
        grigri("add-model", grigri.model, "--no-switch")
        expect(page.locator("#graph")).to_contain_text("Nothing is deployed")
        expect(page.locator("#log")).to_contain_text("No line matches")
        expect(page.locator("#notice")).to_be_hidden()


def check_what_waits(page, grigri):
    for name in (EAST, WEST):
        expect(page.locator("#problems")).to_contain_text(f"{name} is waiting: for backend")
    expect(page.locator("#verdict")).to_contain_text("Waiting on 3 things")
    causes = grigri.json("why", "-m", f"admin/{grigri.model}")["causes"]
    expect(page.locator(".problem h3 > :last-child")).to_have_text([c["summary"] for c in causes])
    expect(page.locator(".cure code")).to_have_text([each["cures"][0] for each in causes])


def check_both_sides_of_the_relation(page):
    page.get_by_role("link", name=f"{EAST}/0, waiting").click()
    expect(page.locator(".relation summary")).to_contain_text(f"{WEST}:database")
    bags = [
        f"Application {EAST}sidebackend-relation-joined",
        re.compile(rf"^{EAST}/0 \(this unit\).*unit{EAST}/0"),
        f"Application {WEST}sidedatabase-relation-joined",
        re.compile(f"^{WEST}/0.*unit{WEST}/0"),
    ]
    expect(page.locator(".relation > div")).to_have_text(bags)
    page.keyboard.press("Escape")


@contextmanager
def consumer_of(grigri, charm):
    other = grigri.on(f"{grigri.model}-consumer")
    grigri("offer", f"{WEST}:database")
    grigri("add-model", other.model, "--no-switch")
    try:
        other("deploy", charm)
        other("integrate", "demo:backend", f"{grigri.model}.{WEST}")
        yield
    finally:
        other("destroy-model", other.model, "--force", "--no-wait", "--no-prompt")


def check_the_names_and_the_consumer(page):
    names = [EAST, WEST, "sidecar", re.compile(r"^admin/test-\d+-consumer \(relation \d+\)$")]
    for width in (360, 1280):
        page.set_viewport_size({"width": width, "height": 720})
        expect(page.locator(".node .name")).to_have_text(names)
        expect(page.locator(".edge")).to_have_count(2)
        eventually(lambda: page.locator(".node .name, .chip").evaluate_all(FITS))
    page.locator(".node", has_text="consumer").click()
    expect(page.locator("#details")).to_contain_text(f":backend → {WEST}:database")
    expect(page.locator("#details")).to_contain_text("-consumerUseradmin")
    page.keyboard.press("Escape")


def check_the_removals(page, grigri):
    grigri("remove-relation", f"{EAST}:backend", f"{WEST}:database")
    expect(page.locator(".edge.leaving", has_text=EAST).locator("text")).to_have_text("removing")
    removal = page.locator(".problem", has_text=f"{EAST}:backend {WEST}:database")
    expect(removal).to_contain_text("running backend-relation-broken hook")
    with Client.for_model(grigri.model, ClientFiles(str(grigri.data))) as client:
        client.call(DestroyModel())
    expect(page.locator("#verdict")).to_contain_text("The model is being destroyed")
    expect(page.locator(".node", has_text=EAST)).to_contain_text("removing")
    expect(page.locator(".chip", has_text=EAST)).to_contain_text("removing")


def test_a_user_logs_in_to_their_own_models_until_they_are_shut_out(page, demo, grigri):
    demo("add-user", "viewer")
    demo("change-user-password", "viewer", "--no-prompt", stdin=f"{PASSWORD}\n")
    own = f"admin/{demo.model}"
    with dashboard(grigri, "--hide-credential") as link:
        page.goto(link.partition("#")[0])
        log_in(page, "viewer", "a guess")
        expect(page.locator("#login-refusal")).to_contain_text("invalid entity name or password")
        log_in(page, "viewer", PASSWORD)
        expect(page.locator("#notice")).to_contain_text("you have no model")
        page.get_by_label("Model", exact=True).focus()
        demo("grant", "viewer", "read", demo.model)
        expect(page.locator("#graph")).to_contain_text("2 units")

        page.goto(link)
        expect(page.locator("#notice")).to_contain_text("not found")
        expect(page.locator("#models option")).to_have_text(["Choose a model", own])
        expect(page.locator("#choices a")).to_have_text([own])
        page.locator("#choices a").click()
        expect(page.locator("#graph")).to_contain_text("2 units")

        session = page.evaluate("JSON.parse(sessionStorage.account).session")
        assert session.startswith(BROWSER_SESSION_PREFIX)  # Those are counted apart.
        page.get_by_role("button", name="Log out").click()
        expect(page.locator("#login")).to_be_visible()
        assert ask(link, "models", auth=("viewer", session)).status_code == 401

        log_in(page, "viewer", PASSWORD)
        expect(page.locator("#graph")).to_contain_text("2 units")
        demo("change-user-password", "viewer", "--no-prompt", stdin=f"{PASSWORD}\n")
        page.reload()
        expect(page.locator("#login-refusal")).to_have_text("your session has ended")

        log_in(page, "viewer", PASSWORD)
        expect(page.locator("#graph")).to_contain_text("2 units")
        demo("disable-user", "viewer")
        demo("model-config", "extra-info=changed")
        expect(page.locator("#login-refusal")).to_contain_text("is disabled")


def test_the_page_says_when_the_controller_is_away_and_recovers(page, fresh):
    fresh("bootstrap", "local", "local")
    fresh("add-model", "first")
    with dashboard(fresh) as link:
        page.goto(link)
        expect(page.locator("#connection")).to_contain_text("Live")
        hosted.stop(str(fresh.data / "controllers/local"))
        expect(page.locator("#notice")).to_contain_text("may be out of date")
        fresh("status")
        expect(page.locator("#connection")).to_contain_text("Live")
        expect(page.locator("#notice")).to_be_hidden()

        hosted.stop(str(fresh.data / "controllers/local"))
        page.reload()
        expect(page.get_by_role("heading")).to_have_text("Reconnecting")
        fresh("status")
        expect(page.locator("#connection")).to_contain_text("Live")
        expect(page).to_have_title(re.compile("^first"))


def ask(link, question, **options):
    url = f"{link.partition('#')[0]}api/{question}"
    return httpx.post(url, trust_env=False, timeout=60, **options)


def test_the_port_lends_the_login_only_to_the_first_who_brings_the_link(demo):
    with dashboard(demo) as link:
        ticket = link.partition("ticket=")[2]
        assert ask(link, "models").status_code == 401
        assert ask(link, "redeem", content="0" * len(ticket)).status_code == 401
        for foreign in ({"Host": "rebound.test"}, {"Origin": "http://other.test"}):
            assert ask(link, "redeem", content=ticket, headers=foreign).status_code == 403
        auth = tuple(ask(link, "redeem", content=ticket).json().values())
        assert ask(link, "redeem", content=ticket).status_code == 401
        assert f"admin/{demo.model}" in ask(link, "models", auth=auth).json()
        assert ask(link, "log-in", auth=auth).status_code == 403
        assert ask(link, "%2e%2e/%2e%2e/v1/list-users", auth=auth).status_code == 400
        malformed = ask(link, "overview", auth=auth, json={"model": 7})
        assert malformed.status_code == 400
        assert "default-src 'none'" in malformed.headers["content-security-policy"]
        ask(link, "log-out", auth=auth)
        ended = ask(link, "models", auth=auth)
        assert (ended.status_code, ended.json()["error"]["cause"]) == (
            401,
            "your session has ended",
        )

        port = httpx.URL(link).port
        assert "choose another with --port" in demo.refused("dashboard", "--port", port)
    assert "not found" in replace(demo, model="absent").refused("dashboard")


def test_the_browser_is_given_a_private_file_and_not_the_ticket(demo, tmp_path):
    program, given = tmp_path / "browser", tmp_path / "given"
    program.write_text(f'#!/bin/sh\nprintf %s "$*" > {given}\n')
    program.chmod(0o755)
    with dashboard(demo, "--browser", "--hide-credential", env={"BROWSER": str(program)}) as link:
        file = Path(eventually(lambda: given.exists() and given.read_text()).split("file://")[1])
        assert "ticket" not in link and file.parent.stat().st_mode & 0o077 == 0
        ticket = re.search(r"ticket=(\w+)", file.read_text())[1]
        assert ask(link, "redeem", content=ticket).json()["user"] == "admin"
    assert not file.exists()
