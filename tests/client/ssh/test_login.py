"""Logging in as the user would, against a real sshd."""

import pytest

from grigri.client.ssh.login import Host
from grigri.domain.errors import GrigriError
from tests.support.ssh_host import USER, new_key, ssh_host

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with ssh_host(tmp_path_factory.mktemp("ssh")) as host, host.as_user():
        yield host


def test_a_script_runs_as_the_user_or_as_root_and_cannot_eat_itself(host):
    assert Host(host.destination).run("cat; id -un") == f"{USER}\n"
    assert Host(host.destination).run("cat\nid -un", root=True) == "root\n"


def test_a_failed_script_is_refused_in_its_own_last_words(host):
    with pytest.raises(GrigriError, match=r"^no luck$"):
        Host(host.destination).run("echo first >&2; echo no luck >&2; exit 3")


@pytest.mark.parametrize("changed", [False, True])
def test_an_unknown_or_changed_host_key_is_refused_whatever_the_config_says(
    host, tmp_path, changed
):
    config = (host.folder / "config").read_text()
    known = f"{host.address} {new_key(tmp_path / 'other')}\n" if changed else ""
    (host.folder / "known_hosts").write_text(known)
    (host.folder / "config").write_text(f"{config}StrictHostKeyChecking no\n")
    try:
        with pytest.raises(GrigriError, match="has changed" if changed else "is not known"):
            Host(host.destination).run("true")
        assert (host.folder / "known_hosts").read_text() == known
    finally:
        (host.folder / "config").write_text(config)
        host.trust()


def test_a_refused_login_has_a_cure(host):
    with pytest.raises(GrigriError, match=r"Permission denied.*; add a key"):
        Host(f"nobody@{host.address}").run("true")
