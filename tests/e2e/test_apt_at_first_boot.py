"""The model's apt settings on local machines, with real apt and a repository of the tests' own."""

import json
from types import SimpleNamespace

import pytest

from tests.support.apt_repository import address_facing, apt_repository, only_source
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually

ELSEWHERE = "http://archive.test"  # reached only through a proxy, or replaced by a mirror
SETTING = "/etc/apt/apt.conf.d/99grigri-refresh"
VERSION = "dpkg-query -Wf '${Version}' rope"


@pytest.fixture(scope="module")
def repository(shared_model, tmp_path_factory):
    shared_model("add-machine")
    shared_model.wait()
    address = address_facing(shared_model)
    with apt_repository(tmp_path_factory.mktemp("apt"), address) as served:
        for name, version in [("rope", "1"), ("rope", "2"), ("chalk", "1")]:
            served.add(name, version)
        yield served


@pytest.fixture
def launch(grigri, repository):
    def launch(source, userdata=None, settings=(), charm=None):
        userdata = dict(userdata or {})
        userdata["bootcmd"] = [only_source(source), *userdata.get("bootcmd", [])]
        grigri("model-config", f"cloudinit-userdata={json.dumps(userdata)}", *settings)
        grigri("deploy", charm) if charm else grigri("add-machine")
        grigri.wait()
        machine = grigri.status()["machines"]["0"]
        return SimpleNamespace(
            message=machine["juju-status"].get("message", ""),
            asked=repository.requests[start:],
            shell=lambda command: grigri.shell("0", command).strip(),
            updates=lambda: sum("InRelease" in path for path in repository.requests[start:]),
        )

    start = len(repository.requests)
    return launch


def test_a_hook_installs_a_package_with_no_update_of_its_own(launch, repository, tmp_path):
    hook = "test $hook != install || { apt-get -y install rope && apt-get -y install chalk; }"
    machine = launch(repository.url, charm=write_shell_charm(tmp_path / "app", hook))
    assert (machine.shell(VERSION), machine.updates()) == ("2", 1)
    assert "grigri" not in machine.shell("apt-config dump Dir::Bin")


def test_the_lists_are_updated_at_the_first_use_of_apt_however_it_is_started(launch, repository):
    machine = launch(repository.url)
    machine.shell(
        f"cp {SETTING} /root/setting; apt-config dump; dpkg --print-foreign-architectures"
    )
    assert machine.updates() == 0
    uses = [
        "apt install -s rope",
        "env -i /usr/bin/apt-get -s install rope",
        "apt-cache show rope",  # as charm-helpers and the apt charm library begin
        "apt-get -q update; apt-cache show rope",
        "apt-cache show chalk & apt-cache show rope; wait $!",
    ]
    for count, use in enumerate(uses, 1):
        said = machine.shell(
            f"set -e; rm -rf /var/lib/apt/lists/*; cp /root/setting {SETTING}; {use}"
        )
        assert ("rope" in said, machine.updates()) == (True, count), use


def test_a_refresh_that_fails_stops_nothing_and_is_not_repeated(launch, repository):
    machine = launch(f"{repository.url}/absent")
    assert machine.shell("apt-get -y install bash >/dev/null && apt-cache show bash | head -1")
    assert machine.updates() == 1
    assert "404" in machine.shell("cat /var/log/grigri-refresh.log")


def test_the_refresh_can_be_turned_off(launch, repository):
    machine = launch(repository.url, settings=["enable-os-refresh-update=false"])
    assert "Unable to locate package" in machine.shell("apt-get -y install rope 2>&1 || true")
    assert machine.updates() == 0


@pytest.mark.parametrize(("settings", "version"), [([], "1"), (["enable-os-upgrade=true"], "2")])
def test_packages_are_upgraded_only_on_request(launch, repository, settings, version):
    machine = launch(repository.url, {"bootcmd": ["apt-get -y install rope=1"]}, settings)
    assert (machine.shell(VERSION), machine.message) == (version, "")


def test_an_upgrade_that_fails_is_shown_and_stops_nothing(launch, repository):
    refusing = "apt-get -y install rope=1; echo 'DPkg::Pre-Invoke {false};' >/etc/apt/apt.conf"
    machine = launch(repository.url, {"bootcmd": [refusing]}, ["enable-os-upgrade=true"])
    assert machine.message.startswith("enable-os-upgrade exited 100: E: ")


@pytest.mark.parametrize("key", ["http-proxy", "apt-http-proxy", "juju-http-proxy"])
def test_a_proxy_holds_for_packages_and_postruncmd_until_it_is_unset(
    grigri, launch, repository, key
):
    userdata = {"packages": ["rope"], "postruncmd": ['echo "<$http_proxy>" >/root/seen']}
    machine = launch(ELSEWHERE, userdata, [f"{key}={repository.url}"])
    assert (machine.shell(VERSION), machine.message) == ("2", "")
    assert f"{ELSEWHERE}/./rope_2.deb" in machine.asked
    assert machine.shell("cat /root/seen") == f"<{repository.url * (key == 'http-proxy')}>"
    grigri("model-config", "--reset", key)
    eventually(lambda: "juju-proxy" not in machine.shell("ls /etc /etc/apt/apt.conf.d"))


def test_a_mirror_holds_for_packages_until_it_is_unset(grigri, launch, repository):
    machine = launch(ELSEWHERE, {"packages": ["rope"]}, [f"apt-mirror={repository.url}"])
    assert (machine.shell(VERSION), machine.message) == ("2", "")
    grigri("model-config", "--reset", "apt-mirror")
    eventually(lambda: ELSEWHERE in machine.shell("cat /etc/apt/sources.list"))
