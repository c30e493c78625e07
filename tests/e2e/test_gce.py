"""The real command line on GCE's stand-in, whose instances are booted by cloud-init in LXD."""

import json

import pytest

from tests.support.gce import gce_stand_in
from tests.support.gce.compute import QUOTA
from tests.support.gce.oauth import key_file
from tests.support.gce.offerings import REGION, ZONES
from tests.support.guests import Guests
from tests.support.lxd_fixtures import lxd_on_its_network  # noqa: F401
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually
from tests.support.why import cure

DEBIAN = ["--base", "debian@12", "--constraints", "image-id=family/debian-with-cloud-init"]
SSH = "22/tcp 0.0.0.0/0"


def saved(path, content):
    path.write_text(json.dumps(content))
    return path


@pytest.fixture(scope="module")
def service(lxd):
    with gce_stand_in(Guests(lxd)) as service:
        yield service


@pytest.fixture(scope="module")
def grigri(lxd, service, tmp_path_factory, cache):
    folder = tmp_path_factory.mktemp("gce")
    command = lxd.grigri(folder / "data", cache)
    regions = {REGION: {"endpoint": service.url}}
    cloud = {"type": "gce", "auth-types": ["jsonfile"], "regions": regions}
    command("add-cloud", "gcp", "-f", saved(folder / "cloud.yaml", {"clouds": {"gcp": cloud}}))
    key = {"auth-type": "jsonfile", "file": str(saved(folder / "key.json", key_file()))}
    credentials = saved(folder / "credentials.yaml", {"credentials": {"gcp": {"key": key}}})
    command("add-credential", "gcp", "-f", credentials)
    command("bootstrap", "gcp", "on-gce", "--here")
    yield command
    log = (command.data / "controllers/on-gce/controller.log").read_text()
    command.kill_controllers()
    assert "Traceback" not in log and "PRIVATE KEY" not in log, log


def test_an_unknown_placement_is_refused_and_changes_nothing(grigri, tmp_path):
    grigri("add-model", "refusing")
    refusal = grigri.refused("deploy", write_shell_charm(tmp_path / "demo"), "--to", "bogus")
    assert f'no placement "bogus"; it takes zone={ZONES[0]}, ' in refusal
    status = grigri.status()
    assert not status["machines"] and not status["applications"]


def test_a_quota_error_shows_everywhere_until_it_is_fixed_and_retried(service, grigri, tmp_path):
    compute = service.compute
    compute.switches.out_of_quota = True
    grigri("add-model", "story")
    charm = write_shell_charm(tmp_path / "demo", "open-port 80/tcp; status-set active")
    grigri("deploy", charm, *DEBIAN)

    cause = " ".join(f"QUOTA_EXCEEDED: {QUOTA}".split())
    assert cause in " ".join(grigri.refused("wait", "--timeout", "120s").split())
    (row,) = [line for line in grigri("status").splitlines() if line.startswith("0 ")]
    assert row.split()[1] == "error" and cause in " ".join(row.split())
    formats = [["status", "--format", name] for name in ("yaml", "json", "oneline", "summary")]
    for view in (*formats, ["machines"], ["show-machine", "0"]):
        shown = " ".join(grigri(*view).split())
        assert "error" in shown and cause in shown.replace("''", "'"), view
    waiting = grigri.unit("demo/0")["workload-status"]["message"]
    assert "machine 0" in waiting and "QUOTA_EXCEEDED" in waiting

    compute.switches.out_of_quota = False
    cure(grigri, "QUOTA_EXCEEDED")
    grigri.wait()
    status = grigri.status()
    assert status["applications"]["demo"]["application-status"]["current"] == "active"
    ((number, machine),) = status["machines"].items()
    assert (number, machine["juju-status"]["current"]) == ("0", "started")
    assert f"availability-zone={REGION}-" in machine["hardware"]

    name = machine["instance-id"]
    assert compute.openings(name) == {SSH}
    grigri("expose", "demo")
    eventually(lambda: compute.openings(name) == {SSH, "80/tcp 0.0.0.0/0"})
    grigri("unexpose", "demo")
    eventually(lambda: compute.openings(name) == {SSH})

    grigri("destroy-model", "story", "--no-prompt")
    eventually(lambda: not compute.leftovers())
