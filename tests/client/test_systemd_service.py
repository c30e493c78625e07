"""What the units of a controller's service say. `tests/e2e` runs them."""

import sys

import pytest

from grigri.client.systemd_service import SystemdService
from grigri.domain.errors import Unsupported


def test_paths_and_variables_stay_text(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/my venv/$python")
    monkeypatch.setenv("PYTHONPATH", "/a b/100%/$x")
    service = SystemdService('/a "b"/%h\\n/dev')
    lines = service.unit_files()[service.unit].splitlines()
    assert 'ConditionPathExists=!/a "b"/%%h\\n/dev/stopped' in lines
    assert 'Environment="PYTHONPATH=/a b/100%%/$x"' in lines
    [start] = [line for line in lines if line.startswith("ExecStart=")]
    assert '"/my venv/$$python"' in start and start.endswith(r'"/a \"b\"/%%h\\n/dev"')


def test_a_path_that_would_add_a_line_is_refused():
    with pytest.raises(Unsupported, match="cannot hold the path"):
        SystemdService("/data\nUser=nobody/dev").unit_files()


def test_controllers_of_one_name_in_two_data_folders_have_their_own_units():
    first, second = (SystemdService(f"/{data}/dev").unit_files() for data in "ab")
    assert first.keys().isdisjoint(second)
