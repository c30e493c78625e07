"""The variables that hooks get."""

from pathlib import Path

import pytest

from grigri.agent.execution.environment import hook_environment, unit_environment
from grigri.agent.layout import Layout
from grigri.agent.unit.hook import Hook
from grigri.wire.storage import StorageView
from grigri.wire.view import MachineView, ModelView, View
from tests.agent.views import unit


def environment(config):
    model, machine = ModelView("uuid", "test", config), MachineView("0", "alive")
    view = View(1, model, machine, "", units={"app/0": unit()})
    return unit_environment(view, "app/0", "context", Layout(Path("/"), "0"), ())


def test_other_programs_get_only_what_juju_tells_them():
    names = {name for name in environment({"no-proxy": "localhost"}) if "JUJU_" not in name}
    assert names == {
        *("PATH", "LANG", "TERM", "CHARM_DIR", "CLOUD_API_VERSION"),
        *("APT_LISTCHANGES_FRONTEND", "DEBIAN_FRONTEND"),
    }


@pytest.mark.parametrize(("key", "exempt"), [("ftp-proxy", "a,b"), ("juju-ftp-proxy", None)])
def test_no_proxy_comes_only_with_a_proxy(key, exempt):
    variables = environment({key: "proxy.test", "no-proxy": "b,a,b"})
    assert variables.get("no_proxy") == variables.get("NO_PROXY") == exempt


def test_a_storage_hook_knows_the_kind_and_the_location():
    storage = StorageView("data/0", "ready", "filesystem", "rootfs", 1024, location="/srv/data")
    hook = Hook("storage-attached", storage="data/0")
    assert hook_environment(hook, unit(storage={"data/0": storage}), "uuid") == {
        "JUJU_DISPATCH_PATH": "hooks/data-storage-attached",
        "JUJU_HOOK_NAME": "data-storage-attached",
        "JUJU_STORAGE_ID": "data/0",
        "JUJU_STORAGE_KIND": "filesystem",
        "JUJU_STORAGE_LOCATION": "/srv/data",
    }


@pytest.mark.parametrize(
    ("kind", "uri", "given"),
    [
        ("secret-changed", "secret://uuid/abc", "secret:abc"),
        ("secret-changed", "secret://another/abc", "secret://another/abc"),
        ("secret-remove", "secret://uuid/abc", "secret:abc"),
        ("secret-expired", "secret://uuid/abc", "abc"),
    ],
)
def test_a_secret_hook_names_its_secret_as_juju_does(kind, uri, given):
    assert hook_environment(Hook(kind, secret=uri), unit(), "uuid")["JUJU_SECRET_ID"] == given
