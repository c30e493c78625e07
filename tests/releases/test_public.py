"""What each release's manual promised is still there. tests/e2e/test_upgrade.py checks output."""

from grigri.cli.reference import reference
from tests.releases.public_names import commands_in, lines_of
from tests.releases.python_names import python_names


def test_no_command_alias_or_flag_is_gone(release):
    assert lines_of(release / "commands.txt") - set(commands_in(reference())) == set()


def test_no_python_name_or_parameter_is_gone(release):
    assert lines_of(release / "python-names.txt") - python_names() == set()
