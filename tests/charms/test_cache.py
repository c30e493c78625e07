import os
import time
from pathlib import Path

import pytest

from grigri.charms.cache import KEPT_ENTRIES, cached


def aged(path, hours):
    path.mkdir()
    os.utime(path, (time.time() - hours * 3600,) * 2)


def names(folder):
    return {path.name for path in folder.iterdir()}


def test_a_failed_build_leaves_nothing(tmp_path):
    def fail(draft):
        draft.mkdir()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached(tmp_path / "entry", fail)
    assert names(tmp_path) == set()


def test_the_loser_of_a_race_uses_the_winners_folder(tmp_path):
    def lose(draft):
        (draft / "loser").mkdir(parents=True)
        (tmp_path / "entry/winner").mkdir(parents=True)

    assert names(cached(tmp_path / "entry", lose)) == {"winner"}
    assert names(tmp_path) == {"entry"}


def test_unused_entries_and_abandoned_drafts_are_pruned(tmp_path):
    for name, hours in {
        "stale": 800,
        "used": 800,
        "recent": 5,
        ".abandoned": 5,
        ".busy": 0,
    }.items():
        aged(tmp_path / name, hours)
    cached(tmp_path / "used", Path.touch)
    cached(tmp_path / "new", Path.touch)
    assert names(tmp_path) == {"used", "recent", ".busy", "new"}


@pytest.mark.parametrize(("hours", "left"), [(2, KEPT_ENTRIES), (0, KEPT_ENTRIES + 6)])
def test_a_full_cache_sheds_only_what_nobody_may_be_reading(tmp_path, hours, left):
    for number in range(KEPT_ENTRIES + 5):
        aged(tmp_path / str(number), hours)
    cached(tmp_path / "new", Path.touch)
    assert len(names(tmp_path)) == left
