"""Agents' requests in batches: each is as if it had a transaction of its own."""

import asyncio
import threading
from functools import partial

import sqlalchemy as sa

from grigri.controller import queues as module
from grigri.controller.queues import ModelQueues
from grigri.domain.errors import Conflict, Interrupted
from grigri.operations.scope import ModelScope
from grigri.store.records.models import Space


def add_space(world, name, *, refused=False):
    def work(session, context):
        model = ModelScope(session, world.uuid, context)
        model.insert(Space(name, model.next_number("space")))
        if refused:
            raise Conflict(name)
        return model.revision

    return work


def in_one_batch(world, works):
    """The queue is kept busy until all have queued up."""

    async def run():
        queues, busy, go = ModelQueues(world.engine), threading.Event(), threading.Event()
        first = queues.run_batched(world.uuid, lambda *_: busy.set() or go.wait(60), writes=True)
        await asyncio.to_thread(busy.wait, 60)
        replies = [queues.run_batched(world.uuid, work, writes=True) for work in works]
        go.set()
        await first
        return await asyncio.gather(*replies, return_exceptions=True)

    return asyncio.run(run())


def spaces(world):
    with world.engine.model(world.uuid) as model:
        return sorted(model.pluck(Space, lambda s: s.name))


def test_writes_that_queued_up_share_a_commit_and_each_has_its_own_revision(world, monkeypatch):
    monkeypatch.setattr(module, "_BATCH_SECONDS", 600)
    commits = []
    sa.event.listen(world.database.engine, "commit", commits.append)
    revisions = in_one_batch(world, [add_space(world, name) for name in "abcde"])
    assert len(commits) == 2
    assert revisions == list(range(revisions[0], revisions[0] + 5))
    assert spaces(world) == list("abcde")


def test_work_that_nobody_waits_for_any_more_is_not_done(world):
    async def run():
        queues, busy, go = ModelQueues(world.engine), threading.Event(), threading.Event()
        submit = partial(queues.run_batched, world.uuid, writes=True)
        first = submit(lambda *_: busy.set() or go.wait(60))
        await asyncio.to_thread(busy.wait, 60)
        submit(add_space(world, "a")).cancel()
        go.set()
        await first
        await submit(add_space(world, "b"))

    asyncio.run(run())
    assert spaces(world) == ["b"]


def test_a_refusal_in_a_batch_undoes_only_its_own_work(world):
    works = [add_space(world, name, refused=name == "b") for name in "abc"]
    first, refusal, last = in_one_batch(world, works)
    assert (str(refusal), last) == ("b", first + 1)
    assert spaces(world) == ["a", "c"]


def test_the_requests_around_a_refusal_still_share_their_commits(world, monkeypatch):
    monkeypatch.setattr(module, "_BATCH_SECONDS", 600)
    commits = []
    sa.event.listen(world.database.engine, "commit", commits.append)
    in_one_batch(world, [add_space(world, name, refused=name == "e") for name in "abcdefghi"])
    assert len(commits) == 3
    assert spaces(world) == list("abcdfghi")


def test_a_write_that_fails_only_when_its_batch_ends_fails_alone(world):
    *done, duplicate, last = in_one_batch(world, [add_space(world, name) for name in "abac"])
    assert isinstance(duplicate, sa.exc.IntegrityError | Interrupted)
    assert last == done[-1] + 1
    assert spaces(world) == ["a", "b", "c"]


def test_a_model_whose_requests_are_stuck_holds_up_no_other(world):
    async def run():
        queues, go = ModelQueues(world.engine), threading.Event()
        stuck = [
            queues.run_batched("stuck", lambda *_: go.wait(60), writes=False) for _ in range(50)
        ]
        stuck += [
            asyncio.ensure_future(queues.run("stuck", lambda: go.wait(60), writes=True))
            for _ in range(50)
        ]
        assert await queues.run_batched("other", lambda *_: "read", writes=False) == "read"
        assert await queues.run("other", lambda: "written", writes=True) == "written"
        assert not any(each.done() for each in stuck)
        go.set()
        await asyncio.gather(*stuck)

    asyncio.run(run())
