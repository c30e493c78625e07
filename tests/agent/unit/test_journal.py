"""The journal of a unit whose local state is large."""

import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from grigri.agent.unit import journal as journal_module
from grigri.agent.unit.hook import Hook
from grigri.agent.unit.journal import Journal, Running, Unsent
from grigri.agent.unit.local_state import LocalState, RelationState
from grigri.agent.unit.secret_hooks import SecretsState
from grigri.domain.errors import Unsupported
from grigri.wire.hooks import HookWrites


@pytest.fixture(autouse=True)
def _without_syncing(monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _descriptor: None)


def with_members(members):
    return LocalState(installed=True, relations={3: RelationState("db", "web", members=members)})


def many(count):
    return {f"wordpress/{number}": 1 for number in range(count)}


def saves_of_a_hook(seen):
    yield {"running": Running("context", 1, Hook("relation-changed", 3))}
    yield {"unsent": Unsent(HookWrites(state={"password": "hunter2"}), seen)}
    yield {"running": None, "unsent": None, "seen": seen}


def bytes_written():
    return int(Path("/proc/thread-self/io").read_text().partition("wchar:")[2].split()[0])


@pytest.mark.slow
def test_a_hook_writes_as_much_among_ten_times_the_members(tmp_path):
    def written(count):
        journal, members = Journal(tmp_path / str(count) / "journal.json"), many(count)
        journal.save(seen=with_members(members))
        before = bytes_written()
        for number in range(100):
            members = members | {f"wordpress/{number}": 2}
            for changes in saves_of_a_hook(with_members(members)):
                journal.save(**changes)
        return bytes_written() - before

    assert 0 < written(3000) <= 1.1 * written(300)


@pytest.mark.slow
def test_it_reads_back_as_it_grows_and_shrinks_whichever_save_fails(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError("the disk is full")

    chance, path, files = random.Random(1), tmp_path / "journal.json", set()
    journal = Journal(path)
    for _ in range(60):
        seen = with_members(many(chance.choice((0, 10, 300, 400, 500))))
        seen = replace(seen, interrupted=chance.choice((None, Hook("start"), Hook("stop"))))
        for changes in saves_of_a_hook(seen.without(chance.randrange(3, 9))):
            with monkeypatch.context() as patch, pytest.raises(OSError, match="full"):
                patch.setattr(journal_module, "write_durably", fail)
                journal.save(**changes)
            assert Journal(path).record == journal.record
            journal.save(**changes)
            assert Journal(path).record == journal.record
        journal = chance.choice((journal, Journal(path)))
        files.add(" ".join(sorted(each.name for each in tmp_path.iterdir())))
        assert not any(b"hunter2" in each.read_bytes() for each in tmp_path.iterdir())
    assert files == {"journal.json", "journal.json seen-0.log", "journal.json seen-1.log"}


def test_one_whose_log_is_lost_is_damaged_and_not_new(tmp_path):
    Journal(tmp_path / "journal.json").save(seen=with_members(many(300)))
    (tmp_path / "seen-0.log").unlink()
    with pytest.raises(Unsupported, match=r"damaged \(seen-0.log is missing"):
        Journal(tmp_path / "journal.json")


@pytest.mark.slow
def test_a_kill_at_any_byte_of_a_change_leaves_the_state_before_it(tmp_path):
    path, log = tmp_path / "journal.json", tmp_path / "seen-0.log"
    before, after = with_members(many(300)), with_members(many(302))
    Journal(path).save(seen=before)
    named, start = path.read_bytes(), log.stat().st_size
    Journal(path).save(seen=after)
    written = log.read_bytes()
    for end in range(start, len(written) + 1):
        path.write_bytes(named)
        log.write_bytes(written[:end])
        assert Journal(path).record.seen == before
        Journal(path).save(seen=(shorter := with_members(many(299))))
        assert Journal(path).record.seen == shorter


def test_a_log_that_began_without_a_later_field_takes_changes_to_it(tmp_path):
    path, log = tmp_path / "journal.json", tmp_path / "seen-0.log"
    Journal(path).save(seen=(seen := with_members(many(300))))
    log.write_bytes(log.read_bytes().replace(b'"secrets"', b'"earlier"'))
    Journal(path).save(seen=(seen := replace(seen, secrets=SecretsState({"topic": 1}))))
    assert Journal(path).record.seen == seen


def test_the_journals_of_two_units_sync_at_the_same_time(tmp_path, monkeypatch):
    both = threading.Barrier(2, timeout=30)
    monkeypatch.setattr(os, "fsync", lambda _file: both.wait())
    paths = [tmp_path / unit / "journal.json" for unit in ("a", "b")]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda path: Journal(path).save(sequence=7), paths))
    assert [Journal(path).record.sequence for path in paths] == [7, 7]


@pytest.mark.parametrize("members", [3, 500])
def test_hooks_in_a_row_share_the_write_between_them(tmp_path, monkeypatch, members):
    journal, writes = Journal(path := tmp_path / "journal.json"), []
    journal.save(seen=with_members(many(members)))
    write = journal_module.write_durably
    monkeypatch.setattr(journal_module, "write_durably", lambda *a: writes.append(write(*a)))
    with journal.joining_saves():
        for number in range(1, 6):
            journal.save(running=Running(f"context {number}"))
            assert Journal(path).record == journal.record
            journal.save_soon(running=None, seen=with_members(many(members + number)))
    assert Journal(path).record == journal.record
    assert (journal.record.running, len(writes)) == (None, 6)
