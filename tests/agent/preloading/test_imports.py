"""Which modules are preloaded, and until when."""

import errno
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.agent.preloading.charms import (
    CHARM_PLUGIN,
    PYTHON_FOLDER,
    SAYS_PRELOADED,
    UNIT,
    VENV_PLUGINS,
    built_by_grigri,
)
from tests.agent.preloading.charms import NOTES_IMPORTER as NOTES


def test_dependencies_are_preloaded_and_the_charms_own_code_never_is(charm):
    files = {
        "src/helper.py": "import of_helper",
        "src/socket.py": "",  # The server has a module of that name too.
        "lib/charms/db/v0/db.py": "from of_library import part",
        "venv/of_helper.py": "",
        "venv/of_library/__init__.py": "",
        "venv/of_library/part.py": "",
        "venv/needs_own.py": "import helper",
        "venv/unused.py": "",
    }
    code = "import helper, needs_own, socket\nfrom charms.db.v0 import db\nassert socket.importer"
    charm.write(code + SAYS_PRELOADED, {name: text + NOTES for name, text in files.items()})
    assert charm.preloaded() == ["of_helper", "of_library", "of_library.part"]


UNFIT = {
    "reads JUJU_HOOK_NAME": "import os; os.getenv('JUJU_HOOK_NAME')",
    "reads the whole environment": "import os; dict(os.environ)",
    "reads the clock": "from datetime import datetime; datetime.now()",
    "uses random numbers": "import random; generator = random.Random()",
    "reads its process id": "from os import getpid; getpid()",
    "reads the host's name": "import socket; socket.gethostname()",
    "starts a thread": "import threading; threading.Thread(target=int).start()",
    "starts a process": "import subprocess; subprocess.run('true')",
    "sets a signal handler or a timer": "import signal; signal.signal(17, signal.SIG_IGN)",
    "changes a file": "open('note', 'w').close()",
    "reads /proc/uptime": "open('/proc/uptime').close()",
    "keeps a file open": "file = open('dispatch')",
    "prints": "print('hello')",
    "warns the module that imports it": "import warnings; warnings.warn('old', stacklevel=2)",
}


@pytest.mark.parametrize(("reason", "code"), UNFIT.items(), ids=UNFIT)
def test_a_package_is_left_to_each_hook_if_it(charm, reason, code):
    modules = {"before": "", "unfit": code, "dependent": "import unfit", "after": ""}
    files = {f"venv/{name}.py": text + NOTES for name, text in modules.items()}
    charm.write(f"import {', '.join(modules)}{SAYS_PRELOADED}", files)
    assert charm.preloaded() == ["after", "before"]
    assert f"each hook imports unfit for itself, as that {reason}\n" in charm.log


@pytest.mark.parametrize(
    "change",
    [
        "os.environ['MODE'] = 'x'",
        "os.chdir('src')",
        "sys.path.insert(0, 'other')",
        "os.system('true')",
        "import warnings; warnings.simplefilter('ignore')",
    ],
)
def test_nothing_is_preloaded_that_follows_a_change_to_the_process(charm, change):
    files = {"venv/before.py": NOTES, "venv/after.py": NOTES}
    charm.write(f"import os, sys, before\n{change}\nimport after{SAYS_PRELOADED}", files)
    assert charm.preloaded() == ["before"]


def test_a_package_sees_a_new_proxy(charm):
    files = {"venv/web.py": "import os; proxy = os.getenv('http_proxy')"}
    charm.write("import web; print(web.proxy)", files)
    proxies = ["a", "a", "a", "b", "b"]
    assert [charm.run(http_proxy=proxy).stdout.strip() for proxy in proxies] == proxies


SETTINGS = """
try:
    from extra import value
except ImportError:
    value = open("settings.txt").read()
"""


@pytest.mark.parametrize(
    "change",
    [
        {"venv/package/settings.py": "value = 'new'"},
        {"venv/extra.py": "value = 'new'"},
        {"src/extra.py": "value = 'new'"},
        {"settings.txt": "new"},
        {"src/helper.py": "import sys; sys.path.insert(0, 'other')"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_the_next_hook_sees_a_change_to(charm, change):
    files = {
        "venv/package/__init__.py": NOTES,
        "venv/package/settings.py": SETTINGS,
        "other/extra.py": "value = 'new'",
        "src/helper.py": "",
        "settings.txt": "old",
    }
    charm.write(f"import helper, package.settings as s; print(s.value){SAYS_PRELOADED}", files)
    assert charm.preloaded() == ["package"]
    charm.write(files=change)
    assert [charm.run().stdout.split()[0] for _ in range(3)] == ["new"] * 3


def test_the_next_hook_sees_a_change_to_a_file_that_a_package_loads_by_its_path(charm):
    package = """
from importlib import util
spec = util.spec_from_file_location("settings", "settings.py")
spec.loader.exec_module(settings := util.module_from_spec(spec))
"""
    files = {"venv/package.py": package + NOTES, "settings.py": "value = 'old'"}
    charm.write(f"import package; print(package.settings.value){SAYS_PRELOADED}", files)
    assert charm.preloaded() == ["package"]
    charm.write(files={"settings.py": "value = 'newer'"})
    assert charm.run().stdout.split()[0] == "newer"


def test_a_hook_can_import_what_it_has_just_installed(charm):
    code = """
import importlib, os, plain
if version := os.getenv("JUJU_VERSION"):
    os.system(f"echo version = {version} > venv/installed.py")
    importlib.invalidate_caches()
    import installed
    print(installed.version)
"""
    charm.write(code, {"venv/plain.py": ""})
    versions = ["", "", "1", "22", "", "333"]
    assert [charm.run(JUJU_VERSION=version).stdout.strip() for version in versions] == versions


def test_each_hook_repeats_a_preloaded_packages_warning(charm):
    files = {"venv/old.py": f"import warnings; warnings.warn('too old'){NOTES}"}
    charm.write(f"import old{SAYS_PRELOADED}", files)
    assert charm.preloaded() == ["old"]
    assert "too old" in (expected := charm.run(preload=False).stderr)
    assert charm.run().stderr == expected


def test_another_python_on_the_path_runs_the_next_hook(charm):
    charm.write(
        f"import plain, sys; print(sys.executable){SAYS_PRELOADED}", {"venv/plain.py": NOTES}
    )
    assert charm.preloaded() == ["plain"]
    (python := charm.folder.parent / "bin/python3").parent.mkdir()
    python.symlink_to(f"{PYTHON_FOLDER}/python3")
    assert charm.run().stdout.split()[0] == str(python)


def test_a_charm_with_its_own_sitecustomize_runs_as_it_would_have(charm):
    files = {"lib/sitecustomize.py": "print('first')", "venv/plain.py": NOTES}
    charm.write(f"import plain{SAYS_PRELOADED}", files)
    assert [charm.run() for _ in range(3)] == [(0, "first\n\n", "")] * 3
    assert "the charm has its own sitecustomize" in charm.log


@pytest.mark.parametrize("dispatch", [CHARM_PLUGIN, VENV_PLUGINS, built_by_grigri()])
def test_a_hook_runs_once_on_a_python_that_ignores_its_path(charm, dispatch):
    wrapper = f'#!/bin/sh\nexec {PYTHON_FOLDER}/python3 -E "$@"\n'
    charm.write("print('ran', file=open('runs', 'a'))", {"../bin/python3": wrapper}, dispatch)
    (charm.folder.parent / "bin/python3").chmod(0o755)
    assert [charm.run().code for _ in range(2)] == [0, 0]
    assert (charm.folder / "runs").read_text() == "ran\n" * 2
    assert "Python imports no sitecustomize" in charm.log


def test_a_hook_runs_once_after_the_program_was_deleted(charm):
    charm.write("print('ran', file=open('runs', 'a'))")
    charm.run()
    shutil.rmtree(charm.folder.parent / "preload")
    charm.run()
    assert (charm.folder / "runs").read_text() == "ran\n" * 2


def test_a_hook_runs_once_after_a_full_disk_cut_the_program_short(charm, monkeypatch):
    def fill_disk(path, _content):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    charm.write("print('ran', file=open('runs', 'a'))")
    charm.run()
    shutil.rmtree(charm.folder.parent / "preload")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_disk)
        charm.run()
    charm.run()
    assert (charm.folder / "runs").read_text() == "ran\n" * 3


def test_a_folder_that_a_pth_file_puts_first_stays_on_the_path(charm):
    python = [f"{PYTHON_FOLDER}/python3", "-m", "venv", "--without-pip", charm.folder / "venv"]
    subprocess.run(python, check=True)
    [packages] = charm.folder.glob("venv/lib/*/site-packages")
    (packages / "first.pth").write_text("import sys; sys.path.insert(0, '/opt/first')")
    charm.write("import sys; print(sys.path)", dispatch=VENV_PLUGINS)
    expected = charm.run(preload=False)
    assert "/opt/first" in expected.stdout
    assert [charm.run() for _ in range(2)] == [expected] * 2


OPS_CHARM = """
import sys
loaded = []
sys.addaudithook(lambda event, about: event == "import" and loaded.append(about[0]))
import boto3, ops, tempfile
from cryptography import x509
class Charm(ops.CharmBase):
    def __init__(self, framework):
        super().__init__(framework)
        framework.observe(self.on.start, self.start)
    def start(self, event):
        print("handler", len(loaded))
        global scratch
        scratch = tempfile.NamedTemporaryFile(dir=".", prefix="scratch")
ops.main(Charm)
"""


@pytest.mark.slow
def test_an_ops_hook_imports_nothing_and_its_legacy_hook_runs_once(charm):
    legacy = "#!/bin/sh\necho legacy; exec ./dispatch"
    charm.write(OPS_CHARM, {"metadata.yaml": "name: app", "hooks/start": legacy})
    (charm.folder / "hooks/start").chmod(0o755)
    (charm.folder / "venv").symlink_to(sysconfig.get_path("purelib"))
    (tools := charm.folder.parent / "bin").mkdir()
    (tools / "python3").symlink_to(sys._base_executable)
    for name, text in {"juju-log": "", "is-leader": "echo false"}.items():
        (tools / name).write_text(f"#!/bin/sh\n{text}")
        (tools / name).chmod(0o755)
    variables = {
        "JUJU_UNIT_NAME": UNIT,
        "JUJU_VERSION": "3.6.0",
        "JUJU_CHARM_DIR": str(charm.folder),
    }
    watched, preloaded = (charm.run(**variables) for _ in range(2))
    assert watched.code == 0, watched
    assert int(watched.stdout.removeprefix("legacy\nhandler")) > 100
    assert preloaded == (0, "legacy\nhandler 0\n", watched.stderr)
    assert not list(charm.folder.glob("scratch*"))
