"""application-storage and set-application-base, on a simulated world."""

import json
from dataclasses import replace

import pytest
import yaml

from grigri.domain.bases import parse_base
from grigri.domain.charm import StorageNeed
from tests.support.in_process import connect
from tests.support.world import PLAIN

BASES = tuple(map(parse_base, ("ubuntu@24.04", "ubuntu@22.04")))
STORAGE = {"data": StorageNeed("filesystem", 1, 3), "logs": StorageNeed("filesystem", 0, 1)}


@pytest.fixture
def grigri(world, run, monkeypatch):
    world.deploy(replace(PLAIN, bases=BASES, storage=STORAGE), storage={"data": "rootfs,20M"})
    return connect(world, run, monkeypatch)


def test_storage_directives_are_changed_and_shown_as_in_juju(grigri):
    def shown(format):
        return grigri("application-storage", "plain", "data", "--format", format).out

    assert "data" in grigri("application-storage", "plain", "data=2", "--dry-run").out
    assert yaml.safe_load(shown("yaml")) == {"data": {"pool": "rootfs", "size": 20, "count": 1}}
    assert grigri("application-storage", "plain", "data=2").code == 0
    assert json.loads(shown("json")) == {"data": {"Pool": "rootfs", "Size": 20, "Count": 2}}
    assert " ".join(shown("tabular").split()) == "Storage Pool Size Count data rootfs 20 MiB 2"
    assert "logs" in grigri("application-storage", "plain").out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("application-storage plain other", "the charm has data, logs"),
        ("application-storage plain data logs", "only one"),
        ("application-storage plain data=2 logs", "key=value"),
        ("application-storage plain --dry-run", "needs a change"),
        ("set-application-base plain ubuntu@20.04", "does not support"),
        ("set-application-base plain sleepy", "sleepy"),
    ],
)
def test_bad_input_is_refused(grigri, line, cause):
    done = grigri(*line.split())
    assert done.code != 0 and cause in done.err


@pytest.mark.parametrize("base", ["ubuntu@22.04", "jammy"])
def test_a_base_is_set_unless_the_run_is_dry(grigri, world, base):
    assert "ubuntu@22.04" in grigri("set-application-base", "plain", base, "--dry-run").out
    assert world.base_of("plain") == "24.04"
    assert ("deprecated" in grigri("set-application-base", "plain", base).err) == (base == "jammy")
    assert world.base_of("plain") == "22.04"
