import pytest

from grigri.charms.build.python.versions import python_allowed
from grigri.domain.errors import Invalid
from tests.support.charm_files import write_folder

VERSIONS = ("3.8", "3.10", "3.11", "3.12")


def standard(constraint):
    return {"pyproject.toml": f'[project]\nrequires-python = "{constraint}"'}


def poetry(constraint):
    return {"pyproject.toml": f'[tool.poetry.dependencies]\npython = "{constraint}"'}


@pytest.mark.parametrize(
    ("files", "allowed"),
    [
        ({"requirements.txt": "ops"}, "3.8 3.10 3.11 3.12"),
        (standard(">=3.10.12, <3.12"), "3.10 3.11"),
        (standard("~=3.12.0"), "3.12"),
        (standard(">=3.8") | {"uv.lock": 'version = 1\nrequires-python = "==3.12.*"\n'}, "3.12"),
        (poetry("^3.10"), "3.10 3.11 3.12"),
        (poetry("~3.10.6 || 3.12"), "3.10 3.12"),
        (poetry(">= 3.8 < 3.11"), "3.8 3.10"),
        (poetry("*"), "3.8 3.10 3.11 3.12"),
    ],
)
def test_the_lock_or_else_the_project_says_which_pythons_do(tmp_path, files, allowed):
    write_folder(tmp_path, files)
    assert [each for each in VERSIONS if python_allowed(tmp_path, each)] == allowed.split()


def test_a_constraint_that_is_none_is_refused(tmp_path):
    with pytest.raises(Invalid, match='Python version "newest" is invalid'):
        python_allowed(write_folder(tmp_path, standard("newest")), "3.11")
