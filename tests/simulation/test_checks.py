"""Each of these scripts passes, and fails a check of the simulation when a safeguard is gone."""

from dataclasses import replace
from math import inf
from unittest import mock

import pytest

from grigri.agent.unit import history
from grigri.agent.unit.local_state import after_hook
from grigri.clouds.protocol import PassingFailure
from grigri.controller.workers import comparison, jobs, membership, presence, timekeeper
from grigri.controller.workers.timekeeper import Timekeeper
from grigri.operations.models import restoring
from grigri.operations.models.restoring import start_history
from grigri.operations.offers import mirroring
from grigri.operations.secrets import revisions
from grigri.store.records.applications import Unit
from grigri.store.records.secrets import SecretConsumer
from grigri.store.records.tasks import Task
from grigri.store.tables import table_info
from grigri.wire.applications import Deploy, Integrate, Refresh, RemoveUnits, Resolve, SetConfig
from grigri.wire.machines import AddMachines
from grigri.wire.networks import Expose, Unexpose
from grigri.wire.secrets import UpdateSecret
from grigri.wire.tasks import RunAction
from tests.simulation import agents, backups, invariants
from tests.simulation.charm import Charm, new_value
from tests.simulation.charm_users import lend_a_secret, offer
from tests.simulation.cloud import Provider
from tests.simulation.invariants import Violation
from tests.simulation.run import Run
from tests.simulation.weather import CALM
from tests.support import simulated_agent

pytestmark = pytest.mark.slow

_HOST = "SELECT model, machine FROM units WHERE name = ?"


def do(run, *requests):
    for request in requests:
        run.users.insist(request)
    run.advance(5)


def restore(run):
    run.backups.restore(run.backups.taken[0])


def restore_a_removed_unit(run):
    charms = run.store.charms
    do(run, Deploy(charms["db"]), Deploy(charms["web"], to=("0",)), Integrate("web", "db"))
    run.backups.take()
    do(run, RemoveUnits(("db/0",)))
    restore(run)


def skip_a_broken_upgrade(run):
    first, broken, good = run.store.versions["plain"]
    do(run, Deploy(first))
    do(run, Refresh("plain", broken))
    do(run, Refresh("plain", good), Resolve(all=True, retry=False))


def refresh_after_a_restore(run):
    first, broken, good = run.store.versions["plain"]
    do(run, Deploy(first))
    run.backups.take()
    do(run, Refresh("plain", broken))
    restore(run)
    do(run, Refresh("plain", good), Resolve(all=True))


def update_a_secret(run):
    lend_a_secret(run)
    run.converge()
    do(run, SetConfig("plain", {"note": ""}))  # so that only secret-changed reads it
    run.backups.take()
    do(run, UpdateSecret("key", new_value(run)))


def restore_an_old_secret(run):
    update_a_secret(run)
    restore(run)


def restore_an_unread_secret(run):
    lend_a_secret(run)
    run.converge()
    run.store.rows("DELETE FROM secret_consumers")  # as just before the unit read it
    run.backups.take()
    restore(run)
    do(run)
    do(run, UpdateSecret("key", new_value(run)))


def write_through_an_offer(run):
    offer(run)
    run.converge()
    do(run, RunAction(("db/0",), "renew", new_value(run)))


def restore_a_pending_action(run):
    do(run, Deploy(run.store.charms["plain"]))
    run.users.insist(RunAction(("plain/0",), "renew", new_value(run)))
    run.backups.take()
    do(run)
    restore(run)


def restore_during_a_hook(run):
    def restore_first(charm, hook):
        if not run.backups.restores:
            restore(run)
        return writes_in(charm, hook)

    do(run, Deploy(run.store.charms["plain"]))
    run.converge()
    run.backups.take()
    writes_in = Charm.writes_in
    with mock.patch.object(Charm, "writes_in", restore_first):
        do(run, SetConfig("plain", {"size": 7}))


def restore_a_closed_port(run):
    do(run, Deploy(run.store.charms["web"]))
    run.converge()
    run.backups.take()
    do(run, Expose("web"))
    restore(run)


def lose_the_store_of_a_new_leader(run):
    do(run, Deploy(run.store.charms["plain"], num_units=2))
    run.converge()
    run.backups.take()
    [leader] = run.store.column("SELECT leader FROM applications WHERE name = 'plain'")
    run.agents.silence(run.agents.of(*run.store.rows(_HOST, leader)[0]), 100)
    run.advance(130)
    run.backups.restore(run.backups.taken[0], store_is_lost=True)
    run.advance(30)


def die_after_a_stale_call(run):
    def wake_and_die(provider, token, rules):
        Provider.set_ingress = set_ingress
        provider._process.paused = True
        run.cluster.meanwhile()
        do(run, Unexpose("web"))
        run.cloud.set_ingress(token, rules)
        provider._process.dead, provider._process.paused = True, False

    do(run, Deploy(run.store.charms["web"]))
    run.converge()
    set_ingress = Provider.set_ingress
    with mock.patch.object(Provider, "set_ingress", wake_and_die):
        do(run, Expose("web"))


def watch_a_unit_start(run):
    run.is_watched = True
    do(run, Deploy(run.store.charms["plain"]))


def watch_an_offer(run):
    run.is_watched = True
    offer(run)


def watch_a_poll_fail(run):
    do(run, AddMachines())
    run.is_watched = True
    with mock.patch.object(run.cloud, "listing", side_effect=PassingFailure("busy")):
        run.advance(60)
    run.advance(60)


def go_away(run, *, suspended=False):
    do(run, AddMachines())
    run.advance(15)
    run.cluster.go_away(70, suspended=suspended)
    run.agents.living()[0].silent_until = run.now + 2
    run.advance(5)


def suspend_the_controller(run):
    go_away(run, suspended=True)


def step_the_clock_on(run):
    do(run, AddMachines())
    run.step_clock(600)
    run.advance(15)


def fall_silent_after_a_step_back(run):
    do(run, AddMachines())
    run.step_clock(-600)
    run.agents.silence(run.agents.living()[0], 130)


def audit_twins(run):
    run.cloud.idempotent, run.cloud.boot_times = False, (6,)
    run.users.insist(AddMachines())
    run.advance(0)
    run.cloud.boot_times = (0,)
    run.cloud.launch(run.cloud.servers["i-1"].spec)
    run.advance(0)
    run.users.audit("default")


def audit_before_the_listing(run):
    do(run, AddMachines())
    run.cloud.servers["i-1"].listed_from = run.now + 20
    run.users.audit("default")


def step_on_before_the_listing(run):
    do(run, AddMachines())
    run.cloud.servers["i-1"].listed_from = run.now + 20
    run.step_clock(600)
    run.advance(5)


def vanish_after_a_step_back(run):
    do(run, AddMachines())
    run.step_clock(-86_400)
    run.cloud.destroy(run.cloud.servers["i-1"])


def leaving_alone(kind, *fields):
    """A restore that does not touch these fields."""

    def start(model, replaced):
        before = model.find(kind)
        start_history(model, replaced)
        for record in before:
            model.update(record, **{name: getattr(record, name) for name in fields})

    return backups, "start_history", start


def by_the_wall_clock():
    def check(engine, uuid, _subject):
        with engine.model(uuid, writes=True) as model:
            beats = model.find(presence.Heartbeat)
            presence.expire_leases(model, [b.machine for b in beats if b.time < model.now - 60])
        return model.now + 10

    return jobs._HANDLERS, "presence", check


def counting_every_skip(local, hook, remote):
    return after_hook(local, hook, replace(remote, has_charm=True))


def same_url(agent, name):
    return agent.charms[name].url == agent.view.units[name].charm.url


def in_its_own_model(engine, due, **_options):
    return engine.model(due.model, writes=True)


def nothing(*_arguments):
    return None


CASES = {
    restore_a_removed_unit: ("hook writes", leaving_alone(Unit, "sequence")),
    skip_a_broken_upgrade: ("charms", (simulated_agent, "after_hook", counting_every_skip)),
    refresh_after_a_restore: ("charms", (simulated_agent.SimulatedAgent, "_has_charm", same_url)),
    update_a_secret: ("agent of machine 0 was not told", (revisions, "wake_all", nothing)),
    restore_an_old_secret: ("no hook told plain/0", leaving_alone(SecretConsumer, "notice")),
    restore_an_unread_secret: ("no hook told", (history, "_is_given_a_secret", nothing)),
    write_through_an_offer: ("halves differ", (mirroring, "_copy_member", nothing)),
    watch_a_unit_start: ("no watcher", (vars(table_info(Unit)), "quiet", True)),
    watch_an_offer: ("no watcher of other", (invariants, "offers_digest", lambda _: "")),
    watch_a_poll_fail: ("no watcher", (jobs, "_recording", in_its_own_model)),
    restore_a_pending_action: ("runs twice", leaving_alone(Task, "status")),
    restore_during_a_hook: ("of its config", (agents, "is_still_due", lambda *_: True)),
    restore_a_closed_port: ("firewall of machine 0", (restoring, "firewalls_changed", nothing)),
    lose_the_store_of_a_new_leader: ("both lead", (restoring, "postpone_election", nothing)),
    die_after_a_stale_call: ("firewall of machine 0", (membership, "schedule_rechecks", nothing)),
    go_away: ("is down, but healthy", by_the_wall_clock()),
    step_the_clock_on: ("is down, but healthy", by_the_wall_clock()),
    suspend_the_controller: ("is down, but healthy", (presence, "_LONGEST_GAP", inf)),
    fall_silent_after_a_step_back: ("stays up", (Timekeeper, "tick", nothing)),
    step_on_before_the_listing: ("but exists", (timekeeper, "restart_listing_grace", nothing)),
    vanish_after_a_step_back: ("no instance", (timekeeper, "restart_listing_grace", nothing)),
    audit_twins: ("i-2 is released", (comparison, "_with_agent", lambda _machine, own, _: own)),
    audit_before_the_listing: ("but exists", (comparison, "has_vanished", lambda *_: True)),
}


@pytest.mark.parametrize("script", CASES, ids=lambda script: script.__name__)
def test_a_script_passes_only_with_its_safeguard(script, monkeypatch):
    violation, (owner, name, replacement) = CASES[script]
    Run(0, weather=CALM).play(script)
    patch = monkeypatch.setitem if isinstance(owner, dict) else monkeypatch.setattr
    patch(owner, name, replacement)
    with pytest.raises(Violation, match=violation):
        Run(0, weather=CALM).play(script)
