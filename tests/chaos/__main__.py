"""Runs chaos with its defaults on each case, in a controller of its own: `make chaos`."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.chaos.cases import CASES
from tests.support.cli import PROGRAM, Grigri

_MOST_STEPS = 3


def main():
    options = _options()
    with tempfile.TemporaryDirectory(prefix="chaos-") as name:
        folder = Path(name)
        controller = Grigri(folder / "data", folder / "cache")
        try:
            controller("bootstrap", "local", "local")
            passed = [_run(controller, folder, each, options) for each in options.cases or CASES]
        finally:
            controller.kill_controllers()
    return 0 if all(passed) else 1


def _options():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos")
    parser.add_argument("cases", nargs="*", help=f"by default all: {', '.join(CASES)}")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="show each step")
    options = parser.parse_args()
    if unknown := set(options.cases) - CASES.keys():
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    return options


def _run(controller, folder, name, options):
    case, grigri = CASES[name], controller.on(name)
    controller("add-model", name)
    case.deploy(grigri, folder / name)
    line = [PROGRAM, "chaos", f"--seed={options.seed}", "--format=json", *case.options]
    began, errors = time.monotonic(), None if options.verbose else subprocess.PIPE
    done = subprocess.run(line, env=grigri.env, stdout=subprocess.PIPE, stderr=errors, text=True)
    seconds = time.monotonic() - began
    controller("destroy-model", name, "--force", "--no-wait", "--no-prompt", "--destroy-storage")
    if done.returncode not in (0, 3):
        print(f"FAILED {name}: exit {done.returncode}\n{done.stderr or ''}", flush=True)
        return False
    report = json.loads(done.stdout)
    finding = report["finding"] or {"kind": "", "summary": "nothing found", "steps": []}
    passed = finding["kind"] == case.finding and len(finding["steps"]) <= _MOST_STEPS
    figures = f"seed {report['seed']}, {report['rounds']} rounds, {seconds:.0f}s"
    print(f"{'ok' if passed else 'FAILED'} {name}: {figures}: {finding['summary']}", flush=True)
    for step in finding["steps"]:
        print(f"    {step['command']}", flush=True)
    return passed


if __name__ == "__main__":
    sys.exit(main())
