"""What keeps an agent small: few modules, and no thread that outstays its work."""

import subprocess
import sys
from pathlib import Path

from grigri.controller.daemon.agent_software import build_agent
from tests.support.waiting import eventually

HEAVY = {"asyncio", "email", "grigri.agent.preloading", "http", "logging", "sqlite3", "yaml"}

# More than a pipe holds shows that each call is being answered. None ends until `is-leader` has.
STALLED_CALLERS = """
for n in $(seq 8); do
    { printf '{}%1100000s' ''; touch reading-$n
      until [ -e go ]; do sleep 0.05; done
    } | state-set --file - &
done
for n in $(seq 8); do until [ -e reading-$n ]; do sleep 0.05; done; done
is-leader; touch go; wait
"""

# It prints how often one of the agent's modules was unmarshalled.
COUNT_LOADS = """
import runpy, sys
loads = []
sys.addaudithook(lambda event, args: event == "marshal.loads" and loads.append(bytes(args[0])))
software, sys.argv[1] = sys.argv[1], "version"
runpy.run_path(software)
print(sum(b"grigri/agent/machine.py" in each for each in loads))
"""


def test_the_agent_starts_without_what_few_machines_need(tmp_path):
    software = tmp_path / "agent.pyz"
    software.write_bytes(build_agent())
    code = "import sys; sys.path += sys.argv[1:]; import grigri.agent.machine; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-IS", "-c", code, software], text=True)
    assert HEAVY & set(modules.split()) == set()


def test_the_agent_reads_each_of_its_modules_once(tmp_path):
    software = tmp_path / "agent.pyz"
    software.write_bytes(build_agent())
    done = subprocess.run([sys.executable, "-ISc", COUNT_LOADS, software], capture_output=True)
    assert done.stdout.split()[-1] == b"1", done.stderr


def test_stalled_callers_hold_up_no_other_and_their_threads_end_with_them(machine):
    def threads():
        return len(list(Path(f"/proc/{machine.agent.pid}/task").iterdir()))

    machine.deploy("app/0")
    machine.settled("app/0")
    before = threads()
    assert machine.run("app/0", STALLED_CALLERS).results == {"stdout": "True\n", "return-code": 0}
    eventually(lambda: threads() < before + 6)
