from types import SimpleNamespace

import pytest

from grigri.cli.main import main


@pytest.fixture
def data(tmp_path, monkeypatch):
    folder = tmp_path / "data"
    monkeypatch.setenv("GRIGRI_DATA", str(folder))
    for variable in ("JUJU_MODEL", "JUJU_CONTROLLER", "NO_COLOR"):
        monkeypatch.delenv(variable, raising=False)
    return folder


@pytest.fixture
def run(data, capsys):
    """The command line, in this process, with no controller registered."""

    def run(*line):
        code = main([str(word) for word in line])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run
