"""Garbage collection for a process that runs for months.

Python collects cycles after so many new objects, whatever their size. A controller makes few, and
an aborted TLS connection is a cycle that holds a megabyte. So it also collects by the clock.
"""

import gc
import threading
import time

from grigri.linux import trim_heap

# Rarer than Python's own, under which a large status spends much of its time collecting.
_THRESHOLDS = (10_000, 10, 10)
_SHORTEST_PAUSE = 5.0
_PAUSE_FACTOR = 2000  # times as long as the last collection took


def start_collecting() -> None:
    gc.freeze()  # What has been imported is here to stay.
    gc.set_threshold(*_THRESHOLDS)
    threading.Thread(target=_collect_forever, name="garbage", daemon=True).start()


def _collect_forever() -> None:
    spent = 0.0
    while True:
        time.sleep(max(_SHORTEST_PAUSE, _PAUSE_FACTOR * spent))
        began = time.thread_time()
        gc.collect()
        trim_heap()
        spent = time.thread_time() - began
