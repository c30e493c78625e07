"""Runs seeds of the simulation, going on past failures: `python -m tests.simulation --help`."""

import argparse
import gc
import os
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor

from tests.simulation.invariants import Violation
from tests.simulation.run import Run
from tests.simulation.store import the_store

_REPORT_EVERY = 500


def main():
    options = _options()
    if os.environ.get("PYTHONHASHSEED") != "0":  # It decides the order of every set of strings.
        os.execve(sys.executable, sys.orig_argv, os.environ | {"PYTHONHASHSEED": "0"})
    seeds = range(options.first, options.first + options.seeds)
    if options.seed is not None:
        seeds = [options.seed]
    the_store()
    gc.freeze()
    if options.jobs == 1:
        return _report(map(_play, seeds), len(seeds), options.trace)
    with ProcessPoolExecutor(options.jobs) as pool:
        return _report(pool.map(_play, seeds, chunksize=10), len(seeds), options.trace)


def _options():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation")
    parser.add_argument("--seeds", type=_positive, default=1000, help="how many seeds to run")
    parser.add_argument("--first", type=int, default=0, help="the first of them")
    parser.add_argument("--seed", type=int, help="run only this one")
    parser.add_argument("--trace", action="store_true", help="print every step")
    parser.add_argument("--jobs", type=_positive, default=1, help="how many processes to use")
    return parser.parse_args()


def _positive(text):
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 up")
    return int(text)


def _play(seed):
    run, failure = Run(seed), None
    try:
        run.play()
    except (Violation, Exception) as error:
        failure = str(error) if isinstance(error, Violation) else f"no surprise: {error!r}"
        run.note(traceback.format_exc())
    return seed, failure, run.steps, "\n".join(run.trace)


def _report(results, count, with_trace):
    started, failed, steps = time.monotonic(), 0, 0
    for done, (seed, failure, taken, trace) in enumerate(results, 1):
        steps += taken
        if with_trace:
            print(trace)
        if failure:
            failed += 1
            print(f"FAILED --seed {seed}: {failure}", flush=True)
        if done % _REPORT_EVERY == 0 or done == count:
            seconds = time.monotonic() - started
            print(f"{done} seeds, {steps} steps, {failed} failed, {seconds:.0f}s", flush=True)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
