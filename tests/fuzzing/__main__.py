"""Fuzz grigri with atheris, which keeps and mutates the inputs that reach new code.

A run goes on after a finding, and prints each kind once with the command that replays it.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

from tests.fuzzing import TARGETS

_CPU_SECONDS_FOR_ONE_INPUT = 20
_FIRST_INPUTS = 64


class Runaway(BaseException):
    """One input has used too much processor time."""


class Campaign:
    def __init__(self, name, trial, seconds):
        self._name, self._trial, self._seconds = name, trial, seconds
        self._started, self._cpu_before = time.monotonic(), time.process_time()
        self._inputs = self._accepted = 0
        self._ran_away = False
        self.findings = set()
        signal.signal(signal.SIGPROF, self._interrupt)

    @property
    def is_over(self):
        # What has run away may still be running, in a thread.
        return self._ran_away or time.monotonic() - self._started >= self._seconds

    def attempt(self, data):
        self._inputs += 1
        signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS_FOR_ONE_INPUT)
        try:
            self._accepted += self._trial.run(data)
        except (Exception, Runaway) as error:
            self._report(error, data)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)

    def summary(self):
        wall, cpu = time.monotonic() - self._started, time.process_time() - self._cpu_before
        return (
            f"{self._name}: {wall:.0f} s wall, {cpu:.0f} s CPU, {self._inputs} inputs "
            f"({self._accepted} accepted), {len(self.findings)} findings"
        )

    def _interrupt(self, _signal, _frame):
        self._ran_away = True
        raise Runaway

    def _report(self, error, data):
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if "/grigri/" in frame.filename] or frames
        kind = type(error), own[-1].filename, own[-1].lineno
        if kind not in self.findings:
            self.findings.add(kind)
            print(f"FINDING {type(error).__name__}: {ascii(str(error))[:400]}")
            print(*traceback.format_list(own[-3:]), sep="", end="")
            for note in getattr(error, "__notes__", ()):
                print(f"  {note[:600]}")
            print(f"  replay: python -m tests.fuzzing {self._name} --replay {data.hex()}")
            sys.stdout.flush()


def fuzz(name, options):
    import atheris

    scratch = tempfile.TemporaryDirectory(prefix="grigri-fuzz-")
    with atheris.instrument_imports(include=["grigri"], exclude=["grigri.store"]):
        from tests.fuzzing.trial import INPUT_BYTES, seeded_inputs

        trial = _trial(name, scratch.name, options)
    corpus = Path(scratch.name, "corpus")
    corpus.mkdir()
    for number, data in enumerate(seeded_inputs(options.seed, _FIRST_INPUTS)):
        (corpus / str(number)).write_bytes(data)
    campaign = Campaign(name, trial, options.seconds)

    def attempt(data):
        campaign.attempt(data)
        if campaign.is_over:
            print(f"{campaign.summary()}, seed {options.seed}", flush=True)
            scratch.cleanup()
            os._exit(bool(campaign.findings))  # libFuzzer never returns.

    flags = f"-seed={options.seed} -max_len={2 * INPUT_BYTES} -timeout=300 -verbosity=0"
    atheris.Setup([sys.argv[0], *flags.split(), str(corpus)], attempt)
    atheris.Fuzz()


def replay(name, options):
    with tempfile.TemporaryDirectory(prefix="grigri-fuzz-") as folder:
        print("accepted" if _trial(name, folder, options).run(options.replay) else "refused")


def _trial(name, folder, options):
    from tests.fuzzing.trial import Trial

    database = {"url": options.database} if name == "api" else {}
    return Trial(TARGETS[name], Path(folder), **database)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzzing", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=int, default=600, help="for each target (600)")
    parser.add_argument("--seed", type=int, default=int(time.time()), help="(the time)")
    parser.add_argument("--database", metavar="URL", help="an empty PostgreSQL database, for api")
    parser.add_argument("--replay", metavar="HEX", type=bytes.fromhex, help="run this one input")
    options = parser.parse_args()
    names = options.targets or list(TARGETS)
    if unknown := set(names) - TARGETS.keys():
        parser.error(f"unknown target {min(unknown)}; choose from {', '.join(TARGETS)}")
    if len(names) == 1:
        return (fuzz if options.replay is None else replay)(names[0], options)
    if options.replay is not None:
        parser.error("--replay needs one target")
    flags = [f"--seconds={options.seconds}", f"--seed={options.seed}"]
    flags += [f"--database={options.database}"] if options.database else []
    command = [sys.executable, "-m", "tests.fuzzing", *flags]
    failed = [name for name in names if subprocess.call([*command, name])]
    return f"findings in {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())
