"""A forked hook is a process like any other, and its server does not outstay its use."""

import os
import signal
from dataclasses import replace
from pathlib import Path

import pytest

from grigri.agent.preloading import preloader
from tests.agent.preloading.charms import NOTES_IMPORTER as NOTES
from tests.agent.preloading.charms import UNIT, has_ended
from tests.support.waiting import eventually

PACKAGE = f"""{NOTES}
import atexit, logging, random
seen = []
atexit.register(lambda: print("the package's exit handler", seen))
def fail():
    raise KeyError("host")
"""
ENDINGS = {
    "return": "pass",
    "exit code": "sys.exit(3)",
    "exit message": "sys.exit('no')",
    "traceback": "package.fail()",
    "stack": "import traceback; traceback.print_stack()",
    "signal": "os.kill(os.getpid(), 15)",
    "interrupt": "os.kill(os.getpid(), 2); import time; time.sleep(60)",
    "exec": "os.execvp('sh', ['sh', '-c', 'echo $JUJU_DISPATCH_PATH; exit 4'])",
    "exit handler": "import atexit; atexit.register(print, 'first')",
    "finaliser": "it = type('Last', (), {'__del__': lambda _: os.write(1, b'gone')})()",
    "unflushed file": "file = open('/dev/stdout', 'w'); file.write('late')",
    "a package's unflushed file": "package.f = open('/dev/stdout', 'w'); package.f.write('late')",
    "thread": "import threading; threading.Timer(0.05, print, ['late']).start()",
    "fork": "os.fork() and print(os.wait()[1])",
}


@pytest.mark.parametrize("ending", ENDINGS.values(), ids=ENDINGS)
def test_a_hook_ends_as_it_would_have(charm, ending):
    code = """
import os, sys, package
package.seen.append(os.environ["JUJU_DISPATCH_PATH"])
with open("../forked", "w") as file:
    print(package.importer != str(os.getpid()), file=file)
if os.getenv("JUJU_HOOK_NAME"):
"""
    charm.write(f"{code}    {ending}", {"venv/package.py": PACKAGE})
    charm.run(), charm.run()
    preloaded = charm.run(JUJU_HOOK_NAME="start")
    assert (charm.folder.parent / "forked").read_text() == "True\n"
    assert preloaded == charm.run(JUJU_HOOK_NAME="start", preload=False)


def test_each_hook_has_its_own_variables_folder_and_random_numbers(charm):
    code = """
import os, package, random
shown = open("/proc/self/environ").read().rstrip("\\0").split("\\0")
assert sorted(shown) == sorted(map("=".join, os.environ.items()))
print(os.getenv("JUJU_RELATION"), os.getenv("LEFT"), os.getcwd(), random.random())
os.environ["LEFT"] = "behind"
os.chdir("/")
"""
    charm.write(code, {"venv/package.py": "import random"})
    relations = [{}, {"JUJU_RELATION": "a=é"}, {}, {"JUJU_RELATION": "x" * 20_000}, {}]
    outputs = [charm.run(**each).stdout.split() for each in relations]
    expected = [
        [each.get("JUJU_RELATION", "None"), "None", str(charm.folder)] for each in relations
    ]
    assert [each[:3] for each in outputs] == expected
    assert len({each[3] for each in outputs}) == len(outputs)


STAYS = """
import os, time
if os.getenv("JUJU_HOOK_NAME"):
    if not os.fork():
        os.setsid()
        print(os.getpid(), file=open("../child", "w"), flush=True)
    time.sleep(60)
print(os.getppid())
"""


def server_of(charm):
    charm.write(STAYS)
    *_, server, again = (int(charm.run().stdout) for _ in range(3))
    assert server == again != os.getpid()
    return server


@pytest.mark.parametrize("victim", ["hook", "server"])
def test_a_kill_takes_all_that_the_hook_forked_and_the_next_hook_runs(charm, victim):
    server, note = server_of(charm), charm.folder.parent / "child"
    hook = charm.start(JUJU_HOOK_NAME="start")
    child = int(eventually(lambda: note.exists() and note.read_text()))
    hook.kill() if victim == "hook" else os.kill(server, signal.SIGKILL)
    assert hook.wait(print, print) == -signal.SIGKILL
    eventually(lambda: has_ended(child))
    assert int(charm.run().stdout) not in (server, os.getpid())


@pytest.mark.parametrize("victim", ["fork", "server"])
def test_a_hook_runs_once_after_a_kill_between_hooks(charm, victim):
    server = server_of(charm)
    waiting = int(eventually(Path(f"/proc/{server}/task/{server}/children").read_text))
    os.kill(killed := waiting if victim == "fork" else server, signal.SIGKILL)
    eventually(lambda: has_ended(killed))
    [parent] = charm.run().stdout.split()
    assert int(parent) not in (server, os.getpid())


@pytest.mark.parametrize("event", ["refresh", "removal", "setting"])
def test_the_server_ends_at_a(charm, monkeypatch, event):
    monkeypatch.setattr(preloader, "IDLE_SECONDS", 600)
    server, view = server_of(charm), charm.services.view
    unit = view.units[UNIT]
    changes = {
        "refresh": {"units": {UNIT: replace(unit, charm=replace(unit.charm, digest="new"))}},
        "removal": {"units": {}},
        "setting": {"model": replace(view.model, config={"preload-hooks": False})},
    }
    charm.publish(**changes[event])
    eventually(lambda: not Path(f"/proc/{server}").exists())


def test_an_idle_server_ends_and_the_next_one_needs_no_new_plan(charm, monkeypatch):
    monkeypatch.setattr(preloader, "IDLE_SECONDS", 0.01)
    code = "import os, package; print(os.getppid(), package.importer)"
    charm.write(code, {"venv/package.py": NOTES})
    charm.run()
    for _ in range(2):
        server, importer = charm.run().stdout.split()
        assert importer == server
        eventually(lambda pid=server: not Path(f"/proc/{pid}").exists())
