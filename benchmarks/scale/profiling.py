"""Where a running controller's threads spend their time, as py-spy samples it."""

import re
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_LINES = 45


@contextmanager
def profiled(pid: int) -> Iterator[None]:
    with tempfile.NamedTemporaryFile("r", errors="replace") as stacks:
        program = Path(sys.executable).with_name("py-spy")
        options = ["--gil", "--nonblocking", "--function", "--format=raw", "--rate=200"]
        command = [program, "record", *options, f"--pid={pid}", f"--output={stacks.name}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as spy:
            assert spy.stdout and spy.stdout.readline(), "py-spy did not start"
            try:
                yield
            finally:
                spy.send_signal(signal.SIGINT)
                spy.communicate()
        _summarise(stacks.read())


def _summarise(stacks: str) -> None:
    own, within = Counter[str](), Counter[str]()
    # A stack that changed while it was read may be garbled.
    for stack, count in re.findall(r"^(.*) (\d+)$", stacks, re.MULTILINE):
        frames = re.sub(r":\d+\)", ")", stack).split(";")
        own[frames[-1]] += int(count)
        within.update(dict.fromkeys(frames, int(count)))
    for title, counts, lines in (("in", own, _LINES // 2), ("within", within, _LINES)):
        print(f"Of {own.total()} samples that held the interpreter, {title}:")
        for frame, count in counts.most_common(lines):
            print(f"  {count / own.total():6.1%} {frame}")
