"""Which projects uv may install on the host."""

import pytest

from grigri.charms.build.python.host_installs import may_install_on_host
from grigri.charms.build.python.requirements import Requirements
from tests.support.charm_files import write_folder

PROJECT = '[project]\nname = "a"\nversion = "1"\ndependencies = ["ops>=2"]\n'


def allowed(tmp_path, files):
    """The first file holds the requirements."""
    folder = write_folder(tmp_path / "charm", files)
    return may_install_on_host(Requirements(folder, (next(iter(files)),)), "")


@pytest.mark.parametrize(
    "files",
    [
        {"r": "ops [testing] ~= 2.1 ; sys_platform == 'linux'  # -e x\n\nzope.event\n"},
        {"r": "ops==2.1 \\\n    --hash=sha256:ab \\\n    --hash=sha256:cd\n    # via a\n"},
        {"r": "--extra-index-url https://a.test/simple\na @ https://a.test/a-1-py3-none-any.whl"},
        {"r": "-r more/r", "more/r": "-c ../r\nops"},
        {"pyproject.toml": PROJECT + "[tool.uv]\npackage = false\n[[tool.uv.index]]\nurl = 'a'"},
        {"r": "ops", "pyproject.toml": "[tool.uv]\nno-binary = true\n[tool.uv.sources]"},
    ],
)
def test_names_and_indexes_are_installed_on_the_host(tmp_path, files):
    assert allowed(tmp_path, files)


@pytest.mark.parametrize(
    "files",
    [
        *({"r": line} for line in ("--no-binary a", "a \\\n --no-binary a", "\f-e a", "a/", ".")),
        *({"r": line} for line in ("a.tar.gz", "a@b", "a @ git+https://a.test/a", "-r 'a b'")),
        {"r": "-r more", "more": "-e ."},
        {"setup.cfg": "ops"},
        {"pyproject.toml": "[build-system]"},
        {"pyproject.toml": PROJECT + '"dynamic" = ["dependencies"]'},
        {"pyproject.toml": PROJECT + '[tool.uv."sources"]'},
        {"r": "a", "pyproject.toml": "tool.uv.no-binary-package = ['a']"},
        {"r": "a", "uv.toml": "[pip]\nno-binary = ['a']"},
        {"r": "a", "uv.toml": "no-binary = true\nindex-url = 'https://a.test/simple'"},
        {"r": "a", "uv.toml": "cache-dir = '/etc'"},
        {"r": "a", "../uv.toml": "no-binary-package = ['a']"},
    ],
)
def test_what_could_run_code_or_write_elsewhere_is_left_to_the_sandbox(tmp_path, files):
    assert not allowed(tmp_path, files)
