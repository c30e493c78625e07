import ast
from pathlib import Path

import pytest

from grigri.agent.preloading import program
from grigri.agent.preloading.dispatch import recognised_text
from tests.agent.preloading.charms import (
    CHARM_PLUGIN,
    PYTHON_FOLDER,
    SAYS_PRELOADED,
    VENV_PLUGINS,
    built_by_grigri,
)
from tests.agent.preloading.charms import NOTES_IMPORTER as NOTES

FIRST_VENV_PLUGINS = "".join(
    line.replace("${venv_bin_path}/python", "${dispatch_path}/venv/bin/python")
    for line in VENV_PLUGINS.splitlines(keepends=True)
    if not line.lstrip().startswith(("venv_bin_path", "mkdir"))
)
RECOGNISED = {
    "charm plugin": CHARM_PLUGIN,
    "venv plugins": VENV_PLUGINS,
    "first venv plugins": FIRST_VENV_PLUGINS,
    "grigri": built_by_grigri(),
    "grigri with more": built_by_grigri("lib/libz.so", "venv/lib/python3.12/site-packages/a.py"),
}


@pytest.mark.parametrize("dispatch", RECOGNISED.values(), ids=RECOGNISED)
def test_each_template_gives_the_process_that_it_gives_without_preloading(charm, dispatch):
    code = """
import ctypes, os, sys
variables = {name: value for name, value in os.environ.items() if name != "JUJU_CONTEXT_ID"}
print(sys.argv, sys.path, sys.executable, sys.prefix, sys.flags, __file__, os.getcwd())
print(sorted(variables.items()), open("/proc/self/cmdline").read())
print([name for name in sys.modules if "grigri" in name], sorted(os.listdir("/proc/self/fd")))
print(ctypes.CDLL(None).getpid() == os.getsid(0), repr(sys.stdin.read()))
"""
    charm.write(
        code, {"venv/bin/activate": "", "venv/pyvenv.cfg": f"home = {PYTHON_FOLDER}\n"}, dispatch
    )
    assert recognised_text(charm.folder / "dispatch") == dispatch
    expected = charm.run(preload=False)
    assert expected.code == 0
    assert [charm.run() for _ in range(3)] == [expected] * 3
    assert list(charm.folder.parent.glob("preload/*/plan.*"))


@pytest.mark.parametrize(
    "dispatch",
    [
        CHARM_PLUGIN.replace("\n\n", "\nexport MODE=test\n"),
        CHARM_PLUGIN.replace("charm.py", "charm.py --flag"),
        CHARM_PLUGIN.replace("exec ", ""),
        CHARM_PLUGIN.replace("/bin/sh", "/bin/bash"),
        f"{CHARM_PLUGIN}true\n",
    ],
)
def test_any_other_dispatch_runs_as_it_is_and_the_log_says_so_once(charm, dispatch):
    charm.write(f"import plain{SAYS_PRELOADED}", {"venv/plain.py": NOTES}, dispatch)
    assert charm.preloaded() == []
    assert charm.log.count("preload-hooks: it does not apply") == 1


@pytest.mark.parametrize("first_line", ["#!/bin/sh", "#!/usr/bin/python3 -S", ""])
def test_a_script_that_may_not_be_plain_python_is_not_recognised(charm, first_line):
    charm.write("", {"src/charm.py": f"{first_line}\n"})
    assert recognised_text(charm.folder / "dispatch") is None


@pytest.mark.parametrize("file", ["dispatch", "src/charm.py"])
def test_a_script_that_is_not_executable_fails_as_it_would_have(charm, file):
    def outcome(**options):
        try:
            return charm.run(**options)
        except PermissionError as error:
            return str(error)

    charm.write("")
    (charm.folder / file).chmod(0o644)
    assert "Permission denied" in str(outcome())
    assert outcome() == outcome(preload=False)


def test_the_program_is_python_3_8_and_needs_nothing_else_of_grigris():
    for path in Path(program.__file__).parent.glob("*.py"):
        ast.parse(path.read_text(), feature_version=(3, 8))
        assert "from grigri" not in path.read_text()
