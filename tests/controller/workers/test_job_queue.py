from grigri.controller.workers.job_queue import MOST_WORKERS, DueJob, due_jobs, startable
from grigri.wire.machines import AddMachines
from grigri.wire.models import AddModel


def jobs(model, count, kind="provision"):
    return [DueJob(model, kind, str(number)) for number in range(count)]


def test_a_model_alone_has_all_the_workers_and_no_more():
    assert list(startable(jobs("a", 30), [])) == jobs("a", 12)
    assert list(startable(jobs("a", 30), jobs("a", 11))) == jobs("a", 12)[-1:]


def test_models_take_turns():
    started = startable(jobs("a", 30) + jobs("b", 30), [])
    assert set(started) == {*jobs("a", 6), *jobs("b", 6)}


def test_a_model_gets_its_share_though_another_hangs_on_to_every_worker():
    assert list(startable(jobs("stuck", 30) + jobs("b", 30), jobs("stuck", 12))) == jobs("b", 6)


def test_no_number_of_hung_providers_holds_up_a_job_in_the_store():
    launches = [job for model in range(200) for job in jobs(str(model), 2)]
    hung = set(startable(launches, []))
    assert len(hung) < MOST_WORKERS
    presence = jobs("0", 1, "presence")
    assert list(startable(launches + presence, hung)) == presence


def test_a_backlog_does_not_hide_another_models_job(world):
    world.call(AddMachines(count=80))
    other = world.call(AddModel("other")).model.uuid
    world.now += 1
    world.call(AddMachines(), model="other")
    due, _ = due_jobs(world.engine)
    assert DueJob(other, "provision", "0") in due and len(due) < 40
