import runpy
import subprocess
import sys
import tomllib
from functools import partial
from pathlib import Path

import pytest

from grigri.client import GrigriError
from grigri.pytest_plugin.keys import Keys

CONFTEST = """
import json
CONFIG = {"port": 80}
CALLS = []

def helper(model):
    return json.dumps([model for _ in CONFIG])

def build(model, units=1):
    CALLS.append(model)
    return lambda: helper(model)

def builder(size):
    return lambda model: size

def test_unrelated():
    pass
"""


def load(folder, text):
    file = folder / f"conftest_{len(list(folder.iterdir()))}.py"
    file.write_text(text)
    return runpy.run_path(str(file))


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("CALLS.append", "print", True),
        ("json.dumps", "json.loads", True),
        ("80", "81", True),
        ("units=1", "units=2", True),
        ("    pass", "    assert True", False),
        ("import json", "import json\nimport os\n", False),
    ],
)
def test_the_key_covers_what_the_build_function_uses(tmp_path, old, new, counts):
    texts = CONFTEST, CONFTEST.replace(old, new)
    before, after = (Keys().key(load(tmp_path, text)["build"], []) for text in texts)
    assert (before != after) == counts


def test_the_key_covers_arguments_and_not_what_a_test_has_changed(tmp_path):
    module, keys = load(tmp_path, CONFTEST), Keys()
    build, builder = module["build"], module["builder"]
    builds = [build, partial(build, units=2), partial(build, units=3), builder(1), builder(2)]
    found = [keys.key(each, []) for each in builds]
    assert len(set(found)) == len(builds)
    build("a model")
    assert (keys.key(build, []), keys.key(builder(2), [])) == (found[0], found[-1])


def test_the_key_covers_a_files_content(tmp_path):
    def key_with(content):
        file.write_bytes(content)
        return Keys().key(print, [file])

    file = tmp_path / "my.charm"
    with pytest.raises(GrigriError, match="No such file"):
        Keys().key(print, [file])
    assert key_with(b"one") == key_with(b"one") != key_with(b"two")


def test_the_plugin_is_declared_and_loads_nothing_else_of_grigri():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    code = f"import sys, {project['entry-points']['pytest11']['grigri']}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name for name in loaded if "grigri" in name} == {"grigri", "grigri.pytest_plugin"}
