"""The work that a piece of Python does, counted and not timed."""

import sys
import tracemalloc
from collections import Counter


def work_of(action):
    """Its calls, and the bytes that it allocates in all, which show the copying inside a call."""
    counted, level = Counter(), 0

    def count(_frame, event, _argument):
        nonlocal level
        counted["calls"] += event in ("call", "c_call")
        now, peak = tracemalloc.get_traced_memory()
        counted["allocated"] += peak - level
        level = now
        tracemalloc.reset_peak()

    tracemalloc.start()
    sys.setprofile(count)
    try:
        action()
    finally:
        sys.setprofile(None)
        tracemalloc.stop()
    return counted


def assert_linear(small, large):
    """For costs by meter, at one size and at ten times that."""
    assert any(small.values())
    assert all(large[meter] <= 13 * small[meter] for meter in large), (small, large)


def cost_of(world, action):
    """The statements that it runs on the world's store, and the rows that they read or write."""
    stats = world.database.query_stats
    stats.statements = stats.rows = 0
    action()
    return dict(vars(stats))
