"""End-to-end fixtures: one controller for each test process, and a new model for each test."""

import contextlib
import itertools

import pytest

from tests.support import jubilant_juju
from tests.support.cli import Grigri
from tests.support.sandboxes import require_sandboxes

_numbers = itertools.count()


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def fresh(tmp_path, cache):
    """The command with an empty data folder. Any controller that it makes is ended afterwards."""
    require_sandboxes()
    command = Grigri(tmp_path / "data", cache)
    yield command
    command.kill_controllers()


@pytest.fixture(scope="session")
def controller(tmp_path_factory, cache):
    """The command with a shared controller named `local`. Tests must not stop it."""
    require_sandboxes()
    command = Grigri(tmp_path_factory.mktemp("data"), cache)
    # python-libjuju always asks for a base, and these tests' charms run on any.
    command("bootstrap", "local", "local", "--model-default", "substitute-host-base=true")
    yield command
    log = (command.data / "controllers/local/controller.log").read_text()
    command.kill_controllers()
    assert "Traceback" not in log, log


@contextlib.contextmanager
def _new_model(controller):
    name = f"test-{next(_numbers)}"
    controller("add-model", name, "--no-switch")
    yield controller.on(name)
    controller.run(
        "destroy-model", name, "--force", "--no-wait", "--no-prompt", "--destroy-storage"
    )


@pytest.fixture
def grigri(controller):
    """The command in a new model."""
    with _new_model(controller) as command:
        yield command


@pytest.fixture(scope="module")
def shared_model(controller):
    """The command in a model that the tests of one file share."""
    with _new_model(controller) as command:
        yield command


@pytest.fixture(scope="session")
def shims(controller, tmp_path_factory):
    """A folder with a `juju` and a `charmcraft`."""
    folder = tmp_path_factory.mktemp("shims")
    controller("juju-shim", folder, "--charmcraft")
    return folder


@pytest.fixture(scope="module")
def juju(controller, shims):
    """Released Jubilant, through the shim, in a model that the tests of one file share."""
    with _new_model(controller) as command, jubilant_juju.driving(command, shims) as juju:
        yield juju


@pytest.fixture(scope="module")
def libjuju(controller, shims):
    """`tests.support.libjuju`, with the library pointed at the shared controller."""
    from tests.support import libjuju  # It is slow to import.

    with libjuju.reading(controller, shims):
        yield libjuju


@pytest.fixture(scope="session")
def ops_charm():
    return jubilant_juju.ops_charm
