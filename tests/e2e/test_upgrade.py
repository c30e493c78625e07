"""A controller and agents of each earlier release, as it is in the repository's history."""

import json
import re
from pathlib import Path

import pytest

import grigri
from grigri.client import ClientFiles, hosted
from tests.releases.public_names import key_paths, lines_of, outputs, printed
from tests.support.releases import PASSWORD, RELEASES, assert_kept, installed_in, populate, unpack
from tests.support.sandboxes import leftovers
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually

HOLDINGS = (
    *("status", "status -m blog", "show-unit db/0", "show-unit web/0", "config web", "storage"),
    *("secrets", "show-secret key --reveal", "offers", "show-task 2", "show-user reader"),
)
TIMES = ("since", "timestamp", "date-created", "last-connection")
OLDER = "which is older than this client's"


@pytest.fixture(scope="module", params=RELEASES)
def version(request):
    return request.param


@pytest.fixture(scope="module")
def source(version, tmp_path_factory):
    return unpack(version, tmp_path_factory.mktemp("release")) / "src"


def holdings(command):
    found = timeless(with_any_juju_patch(with_short_ids(printed(command, HOLDINGS))))
    del found["config web"]["application-config"]["trust"]["type"]  # "boolean" has become "bool".
    for status in (found["status"], found["status -m blog"]):
        del status["machines"]["0"]["machine-status"]["message"]  # It comes to ask for a reboot.
    # As the changelog says, these now leave out an offer's consumer, and go by endpoint.
    related = found["status"]["applications"]["db"]["relations"]
    related["sql"] = [each for each in related["sql"] if each["related-application"] == "web"]
    for unit in ("db/0", "web/0"):
        found[f"show-unit {unit}"][unit]["relation-info"].sort(key=lambda each: each["relation-id"])
    return found


def with_short_ids(documents):
    """As the changelog says, the filesystem `N` of machine 0 has become `0/N`."""
    return json.loads(re.sub(r'"0/(\d+)": \{"storage"', r'"\1": {"storage"', json.dumps(documents)))


def with_any_juju_patch(documents):
    """Each release reports the Juju 3.6 that it was compared with."""
    return json.loads(re.sub(r'("version": "3\.6)\.\d+', r"\1", json.dumps(documents)))


def timeless(document):
    if isinstance(document, list):
        return list(map(timeless, document))
    if not isinstance(document, dict):
        return document
    return {k: timeless(v) for k, v in document.items() if k not in TIMES}


def hooks(command):
    """Each line names a unit and a hook that it has run."""
    logs = (command.on(model).shell("0", "cat /srv/hooks") for model in ("shop", "blog"))
    return [line for log in logs for line in log.splitlines()]


def await_agents(command):
    for model in map(command.on, ("shop", "blog")):
        eventually(lambda model=model: "no upgrades available" in model("upgrade-model"))
        assert model.status()["machines"]["0"]["juju-status"]["release"] == grigri.VERSION
    command.on("shop").wait("db", "web")
    command.on("blog").wait()


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_release_is_upgraded_and_its_backup_restored(
    version, source, fresh, database, tmp_path, request
):
    (installed := tmp_path / "installed").symlink_to(source)
    old, home = installed_in(installed, fresh), fresh.data / "controllers/local"
    url = database == "postgresql" and request.getfixturevalue("postgresql").new_database()
    populate(old, tmp_path, *(["--database", url] if url else []))
    before, ran, pid = holdings(old), hooks(old), hosted.pid(home)
    old("create-backup", "--filename", backup := tmp_path / "backup")

    # As pip does, this takes the release's files from under its running processes.
    installed.unlink()
    installed.symlink_to(Path(grigri.__file__).parents[1])
    for words in (["status"], ["add-machine"], ["add-machine", "--dry-run"]):
        assert f"{OLDER} {grigri.VERSION}; run 'grigri upgrade-controller'" in fresh.refused(*words)
    assert f"from {version} " in fresh("upgrade-controller", "--dry-run")
    assert hosted.pid(home) == pid

    fresh("upgrade-controller")
    await_agents(fresh)
    assert list(fresh.status()["machines"]) == ["0"]
    assert_kept(before, holdings(fresh), "after the upgrade")
    assert hooks(fresh) == ran
    assert f"install grigri {grigri.VERSION}" in installed_in(source, fresh).refused("status")
    if not url:
        recorded = lines_of(Path(__file__).parents[1] / "releases" / version / "output-keys.txt")
        found = key_paths(with_short_ids(outputs(fresh)))
        # A region that was an empty map now holds its cloud's endpoint.
        found |= {each.removesuffix(".endpoint") for each in found if each.startswith("regions")}
        assert recorded - found == set()

    fresh("config", "web", "word=upgraded")
    fresh.wait("web")
    assert fresh.unit("web/0")["workload-status"]["message"] == "upgraded"

    ran = hooks(fresh)
    fresh("restore-backup", backup, "--no-prompt")
    await_agents(fresh)
    assert_kept(before, holdings(fresh), "after the restore")
    since = hooks(fresh)
    for line in ran:
        since.remove(line)
    # A restore tells units of all that may have gone back in time.
    told = ("-relation-changed", " secret-changed")
    assert [line for line in since if not line.endswith(told)] == ["web/0 config-changed"]
    assert fresh.shell("db/0", "cat $(storage-get -s data/0 location)/note") == "kept\n"


@pytest.mark.parametrize("ending", ["destroy-controller --destroy-all-models", "kill-controller"])
def test_a_release_is_backed_up_and_destroyed_without_an_upgrade(
    version, source, fresh, tmp_path, ending
):
    old, backup = installed_in(source, fresh), tmp_path / "backup"
    old("deploy", write_shell_charm(tmp_path / "charm"))
    old.wait()
    assert version in fresh("create-backup", "--filename", backup)
    old("add-model", "later", "--no-switch")
    ClientFiles(str(fresh.data)).remove_model("local", "admin/later")  # Only it knows of this.
    asked = fresh.run("restore-backup", backup, stdin="no\n")
    assert asked.returncode and "it loses the models admin/later" in asked.stderr
    fresh(*ending.split(), "local", "--no-prompt")
    assert not leftovers(fresh.data / "controllers/local/cloud")
    assert not (fresh.data / "controllers/local").exists()


def test_a_release_that_is_stopped_on_this_host_starts_as_this_one(source, fresh):
    old = installed_in(source, fresh)
    old("bootstrap", "local", "local", "--add-model", "work")
    old("add-secret", "key", "token=hunter2")
    old("change-user-password", "--no-prompt", stdin=f"{PASSWORD}\n")
    old("logout")
    fresh("login", "-u", "admin", "--no-prompt", stdin=f"{PASSWORD}\n")
    hosted.stop(home := fresh.data / "controllers/local")
    assert "hunter2" in fresh.on("work")("show-secret", "key", "--reveal")
    assert len(list(home.glob("backups/*"))) == 1
