"""ssh, scp and the key commands on local machines, which run no sshd."""

import os

import pytest

from tests.support.key_server import serving_keys
from tests.support.shell_charms import write_shell_charm
from tests.support.ssh_host import new_key
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def model(shared_model, tmp_path_factory):
    shared_model("deploy", write_shell_charm(tmp_path_factory.mktemp("charm")), "--to", "lxd")
    shared_model.wait()
    return shared_model


@pytest.fixture
def key_server(monkeypatch):
    with serving_keys(monkeypatch) as pages:
        yield pages


@pytest.mark.parametrize("target", ["0/lxd/0", "demo/0", "demo/leader"])
def test_a_command_runs_as_ubuntu_in_its_home(model, target):
    user, folder, hostname = model("ssh", target, "id -un; pwd;", "hostname").split()
    assert (user, folder) == ("ubuntu", "/home/ubuntu")
    assert hostname.endswith("-0-lxd-0")


def test_input_errors_and_the_exit_status_pass_through(model):
    done = model.run("ssh", "0", "--", "cat; echo oops >&2; exit 7", stdin="fed")
    assert (done.returncode, done.stdout, done.stderr) == (7, "fed", "oops\n")


def test_it_takes_the_arguments_that_ssh_takes(model):
    options = ["-i", "/no/key", "-oBatchMode=yes", "-q"]
    assert model("ssh", "--no-host-key-checks", "root@0", *options, "id", "-un") == "root\n"
    assert model("ssh", "0", "-l", "root", "id", "-un") == "root\n"
    assert model("ssh", "0", stdin="echo $((6 * 7))") == "42\n"
    assert model("ssh", "--pty", "0", "tty").startswith("/dev/pts/")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("ssh 9 true", "machine 9 not found"),
        ("ssh demo true", "not a machine or a unit"),
        ("ssh 0 -L 80:localhost:80", "-L needs a connection"),
        ("ssh 0 --pty", "options before the target"),
        ("ssh --container web 0", "--container"),
        ("scp demo/7:x .", 'unit "demo/7" not found'),
        ("scp -- -r 0:x", "no destination"),
        ("add-ssh-key nonsense", "not an SSH public key"),
        ("remove-ssh-key nobody", "no key has that"),
        ("add-machine --private-key id", "only with a placement like ssh:"),
    ],
)
def test_bad_input_is_refused(model, line, cause):
    assert cause in model.refused(*line.split())


def test_scp_copies_folders_to_from_and_between_machines(model, tmp_path):
    (tmp_path / "site/deep").mkdir(parents=True)
    (tmp_path / "site/deep/a b:c").write_bytes(content := os.urandom(200_000))
    model("scp", "-r", tmp_path / "site", "demo/leader:")
    assert model("ssh", "demo/0", "stat -c %U site/deep") == "ubuntu\n"
    model("scp", "--", "-r", "0/lxd/0:site", "root@0:/root/copy")
    model("scp", "--no-host-key-checks", "--", "-rp", "root@0:copy", tmp_path / "back")
    assert (tmp_path / "back/deep/a b:c").read_bytes() == content
    assert model.run("scp", "0:missing", tmp_path).returncode == 1


def test_keys_are_added_listed_and_removed(model, tmp_path):
    key = new_key(tmp_path / "id", "me@laptop")
    model("add-ssh-key", key)
    assert "already" in model.run("add-ssh-key", key).stderr
    assert model("ssh-keys", "--full").splitlines()[1:] == [key]
    eventually(lambda: key.split()[1] in model.run("ssh", "0", "cat .ssh/*").stdout)
    fingerprint, comment = model("ssh-keys").splitlines()[1].split()
    assert comment == "(me@laptop)"
    model("remove-ssh-key", fingerprint)
    assert model.run("ssh-keys").stderr == "No keys to display.\n"
    eventually(lambda: model("ssh", "0", "cat .ssh/authorized_keys") == "")


def test_keys_are_imported_whole_or_not_at_all(model, key_server, tmp_path):
    first, second = new_key(tmp_path / "a", ""), new_key(tmp_path / "b", "home")
    key_server.update({"/ann.keys": f"{first}\n", "/~bo/+sshkeys": f"{second}\r\n\r\n"})
    key_server["/portal.keys"] = "<html>Please log in</html>"
    assert "knows nobody" in model.refused("import-ssh-key", "gh:ann", "gh:nobody")
    assert "not an SSH public key" in model.refused("import-ssh-key", "gh:portal")
    assert "no identity" in model.refused("import-ssh-key", "gh:../x")
    assert model("ssh-keys") == ""
    model("import-ssh-key", "gh:ann", "bo")
    assert model("ssh-keys").split()[-3::2] == ["(gh:ann)", "(lp:bo)"]
    model("remove-ssh-key", "gh:ann", "lp:bo")
