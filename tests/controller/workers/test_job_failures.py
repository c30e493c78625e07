"""A job that fails backs off and says so, on a simulated cloud."""

from itertools import pairwise
from typing import get_args

import pytest

from grigri.clouds.protocol import PassingFailure, PermanentFailure
from grigri.controller import timeouts
from grigri.controller.api.scraping import scrape
from grigri.controller.workers import jobs
from grigri.store.records.jobs import Job, JobKind
from grigri.wire.machines import AddMachines, Audit
from grigri.wire.models import AddModel, DestroyModel, SetModelConfig
from grigri.wire.snapshot import ReadSnapshot
from grigri.wire.status import ReadLog
from grigri.wire.why import Why
from tests.support.waiting import eventually
from tests.support.world import PLAIN


def refuse(world, call, error, times=10**6):
    """Returns the times at which the cloud is asked."""
    calls, answer = [], getattr(world.cloud, call, None)

    def refusing(*arguments):
        calls.append(world.now)
        if len(calls) <= times:
            raise error
        return answer(*arguments)

    setattr(world.cloud, call, refusing)
    return calls


def note(world):
    return world.status()["model"]["model-status"].get("message", "")


@pytest.mark.slow
def test_a_cloud_that_refuses_every_listing_is_asked_less_often_and_shows_everywhere(world):
    world.call(AddModel("empty"))
    world.deploy(PLAIN)
    world.settle()
    calls = refuse(world, "instances", PermanentFailure("token expired"))
    world.advance(600)
    assert [b - a for a, b in pairwise(calls)][:6] == [5, 10, 20, 40, 60, 60]

    said = "cannot poll the instances of cloud simulated/one: token expired"
    assert note(world) == f"{said} (attempt {len(calls)})"
    for name, model in (("", "default"), ("plain/0", "default"), ("", "controller")):
        (cause,) = world.call(Why(name), model=model).causes
        assert (cause.severity, cause.summary) == ("error", said)
    assert world.progress().failures == world.progress("plain").failures == (note(world),)
    assert world.call(Why(), model="empty").causes == ()
    logs = [
        [each.message for each in world.call(ReadLog(last=1, level="ERROR"), model=name).records]
        for name in ("controller", "default", "empty")
    ]
    assert logs == [
        [note(world)],
        [said.replace(": token expired", "; run 'grigri why' for the cause")],
        [],
    ]
    assert b'grigri_jobs_failing{kind="survey"} 1' in (metrics := scrape(world.engine))
    assert f'grigri_job_attempts{{kind="survey"}} {len(calls)}'.encode() in metrics
    assert [each.kind for each in world.call(Audit()).findings] == ["unlisted"]

    del world.cloud.instances
    revision = world.call(ReadSnapshot()).revision
    assert world.call(Audit()).findings == []
    assert (world.progress().failures, len(world.progress().pending)) == ((), 1)
    world.settle()
    assert (note(world), world.call(Why()).causes, world.progress().pending) == ("", (), ())
    assert world.call(ReadSnapshot()).revision > revision  # which the dashboard waits for


@pytest.mark.slow
def test_transient_failures_neither_fail_nor_hold_a_wait(world):
    world.call(AddMachines())
    world.settle()
    calls, severities = refuse(world, "instances", PassingFailure("throttled"), times=3), set()
    while len(calls) < 4:
        world.advance(5)
        assert world.progress().failures == world.progress().pending == ()
        severities |= {cause.severity for cause in world.call(Why()).causes}
    assert (severities, note(world)) == ({"waiting"}, "")


def test_a_job_that_a_removal_does_not_need_does_not_fail_destroy_model(world):
    world.call(AddMachines())
    world.settle()
    refuse(world, "instances", PermanentFailure("may not list"))
    world.advance(140)
    assert world.progress().failures
    world.call(DestroyModel())
    assert world.progress().failures == ()
    world.settle()
    assert world.cloud.running == {}


@pytest.mark.parametrize("odd", ["\0", "\udc80"])
def test_an_error_is_kept_whatever_its_characters(world, odd):
    world.call(AddMachines())
    world.settle()
    refuse(world, "instances", PermanentFailure(f"bad {odd} reply"))
    world.advance(61)
    assert " reply (attempt " in note(world)


def test_requests_in_quick_succession_do_not_make_a_failure_persistent(world):
    world.call(AddMachines())
    world.settle()
    refuse(world, "set_ingress", PassingFailure("throttled"))
    for number in range(6):
        world.call(SetModelConfig({"ssh-allow": f"10.{number}.0.0/16"}))
        world.settle()
    assert world.progress().failures == ()
    assert [cause.severity for cause in world.call(Why()).causes] == ["warning"]
    world.advance(61)
    assert "firewall rules of machine 0: throttled" in world.progress("0").failures[0]


def test_every_kind_of_job_keeps_its_error_until_it_succeeds(world, monkeypatch):
    def fail(*_):
        raise RuntimeError("a bug\nwith a password")

    kinds = get_args(JobKind)
    world.call(AddMachines())
    world.settle()
    with world.engine.model(world.uuid, writes=True) as model:
        for kind in kinds:
            model.schedule(kind, "0")
    monkeypatch.setattr(jobs, "_HANDLERS", dict.fromkeys(kinds, fail))
    world.settle()
    causes = world.call(Why()).causes
    assert sorted(cause.chain[0].entity for cause in causes) == sorted(kinds)
    assert all(each.summary.endswith(": unexpected RuntimeError: a bug") for each in causes)
    assert "force-relation" not in {each.chain[0].entity for each in world.call(Why("0")).causes}
    assert note(world).endswith(f"(attempt 1); and {len(kinds) - 1} more")

    monkeypatch.setattr(jobs, "_HANDLERS", dict.fromkeys(kinds, lambda *_: world.now + 100))
    world.advance(5)
    with world.engine.model(world.uuid) as model:
        assert {(job.attempts, job.error) for job in model.find(Job)} == {(0, "")}


@pytest.mark.parametrize(
    ("call", "purpose"),
    [("instances", "poll the instances of cloud simulated/one"), ("launch", "provision machine 0")],
)
def test_a_call_that_hangs_shows_until_it_is_answered(world, monkeypatch, call, purpose):
    def hanging(*arguments):
        delattr(world.cloud, call)
        seen.extend(eventually(lambda: waits() and waits()[0][0] == said and waits()))
        return getattr(world.cloud, call)(*arguments)

    def waits():
        causes = world.call(Why("0")).causes
        return [(it.summary, it.chain[0].message) for it in causes if it.chain[0].kind == "job"]

    seen, said = [], f"waiting to {purpose}: the cloud has not answered"
    monkeypatch.setattr(timeouts, "SLOW_SECONDS", 0)  # The job still counts from the real limit.
    setattr(world.cloud, call, hanging)
    world.call(AddMachines())
    world.advance(61)
    assert seen == [(said, "for 30s")]
    assert (world.call(Why()).causes, note(world)) == ((), "")
