from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from grigri.client import ClientFiles
from grigri.client.config.cloud_formats import Keyring
from grigri.client.config.clouds import ClientClouds
from grigri.client.config.targets import choose_model
from grigri.domain.cloud_definitions import Credential
from grigri.domain.errors import Conflict, Invalid, NotFound


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.delenv("JUJU_MODEL", raising=False)
    monkeypatch.delenv("JUJU_CONTROLLER", raising=False)
    files = ClientFiles(str(tmp_path))
    for name in ("a", "b"):
        model = f"admin/{name}1"
        files.add_controller(name, {"uuid": name}, {"user": "admin"}, {model: "u"}, model)
    files.switch("a")
    return files


def test_the_files_are_private_and_in_jujus_format(files, tmp_path):
    modes = {(path.is_dir(), path.stat().st_mode & 0o777) for path in tmp_path.rglob("*")}
    assert modes == {(False, 0o600), (True, 0o700)}
    assert yaml.safe_load((tmp_path / "models.yaml").read_text())["controllers"]["a"] == {
        "models": {"admin/a1": {"uuid": "u", "type": "iaas"}},
        "current-model": "admin/a1",
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_edit_by_hand_is_seen_and_kept(files, tmp_path, encoding):
    path = tmp_path / "controllers.yaml"
    text = path.read_text().replace("current-controller: a", "current-controller: b # é\nmine: 1")
    path.write_text(text, encoding=encoding, newline="\r\n")
    assert files.current_controller() == "b"
    files.switch("a")
    assert yaml.safe_load(path.read_text())["mine"] == 1


@pytest.mark.parametrize(
    "text",
    [
        "a: [",
        "- a",
        "controllers: 3",
        "controllers: {a: 3}",
        "controllers: {a: {api-endpoints: [host]}}",
        "controllers: {a: {ca-cert: [1]}}",
        "[" * 5000,
    ],
    ids=range(7),
)
@pytest.mark.slow
def test_a_broken_file_is_named_and_left_alone(files, tmp_path, text):
    (tmp_path / "controllers.yaml").write_text(text)
    with pytest.raises(Invalid, match=r"cannot read .*controllers\.yaml"):
        files.switch("b")
    assert (tmp_path / "controllers.yaml").read_text() == text


@pytest.mark.parametrize("line", ["\tpassword: hunter2", "    password: *hunter2", "  ]hunter2"])
def test_a_broken_line_is_named_and_not_shown(files, tmp_path, line):
    (tmp_path / "accounts.yaml").write_text(f"controllers:\n  a:\n{line}\n")
    with pytest.raises(Invalid, match="line 3 is not valid YAML") as raised:
        files.account("a")
    assert "hunter2" not in str(raised.value)


def test_a_damaged_copy_is_ignored(files, tmp_path):
    (tmp_path / ".controllers.yaml.json").write_text("[")
    assert files.current_controller() == "a"


def test_changes_made_at_once_are_all_kept(files):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: files.add_model("a", f"admin/m{n}", "u"), range(8)))
    assert len(files.models("a")) == 9


def test_a_removed_controller_leaves_no_trace(files):
    files.remove_controller("a")
    assert (files.current_controller(), files.account("a"), files.models("a")) == (None, {}, {})
    assert list(files.controllers()) == ["b"]


@pytest.mark.parametrize("name", ["", "..", "a/b", "a:b", "-a", "é", "a" * 65])
def test_a_controllers_name_cannot_leave_its_folder(files, name):
    with pytest.raises(Invalid, match="invalid controller name"):
        files.hosted_folder(name)


@pytest.mark.parametrize(
    ("flag", "environment", "expected"),
    [
        (None, {}, ("a", "admin/a1")),
        ("m", {}, ("a", "admin/m")),
        ("b:", {}, ("b", "admin/b1")),
        ("b:eve/m", {}, ("b", "eve/m")),
        (None, {"JUJU_MODEL": "b:m"}, ("b", "admin/m")),
        (None, {"JUJU_CONTROLLER": "b"}, ("b", "admin/b1")),
        ("a:n", {"JUJU_MODEL": "b:m"}, ("a", "admin/n")),
    ],
)
def test_the_flag_wins_then_the_environment(files, monkeypatch, flag, environment, expected):
    for variable, value in environment.items():
        monkeypatch.setenv(variable, value)
    assert choose_model(files, flag) == expected


def test_variables_that_disagree_are_refused(files, monkeypatch):
    monkeypatch.setenv("JUJU_MODEL", "a:m")
    monkeypatch.setenv("JUJU_CONTROLLER", "b")
    with pytest.raises(Conflict, match="conflicts"):
        choose_model(files)


def test_a_removed_model_is_no_longer_current(files):
    files.remove_model("a", "admin/a1")
    with pytest.raises(NotFound, match="no model is selected"):
        choose_model(files)


def test_no_hidden_copy_outlasts_a_file_of_secrets(files, tmp_path):
    clouds, path = ClientClouds(files), tmp_path / "credentials.yaml"
    path.write_text("mine: 1\ncredentials: {}")
    (tmp_path / ".credentials.yaml.json").write_text("an earlier release's hunter2")
    login = Credential("me", "userpass", {"password": "hunter2"})
    clouds.change_keyring("rack", lambda _old: Keyring({"me": login}))
    assert yaml.safe_load(path.read_text())["mine"] == 1
    files.set_account("a", {"user": "admin", "password": "hunter2"})
    path.unlink()
    (tmp_path / "accounts.yaml").unlink()
    assert files.account("a") == {}
    assert not [each for each in tmp_path.glob(".*") if "hunter2" in each.read_text()]
