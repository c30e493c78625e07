import contextlib
import gc
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from grigri.store.database import Database, sqlite_url
from grigri.store.migrations import migrate
from tests.support.postgresql import postgresql_server
from tests.support.waiting import eventually
from tests.support.world import World

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

_DATABASES = ["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)]


@pytest.fixture(scope="session")
def postgresql():
    with postgresql_server() as server:
        yield server


@pytest.fixture(params=_DATABASES)
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return sqlite_url(tmp_path / "store.db")
    return request.getfixturevalue("postgresql").new_database()


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """An SQLite file with the tables, which is quicker to copy than to make."""
    file = tmp_path_factory.mktemp("empty") / "store.db"
    migrate(database := Database(sqlite_url(file), key=bytes(32)))
    database.close()
    return file


@pytest.fixture(params=_DATABASES)
def store_url(request, tmp_path):
    """A database of each kind for a `World`, which may have its tables already."""
    if request.param == "sqlite":
        yield sqlite_url(shutil.copy(request.getfixturevalue("empty_store"), tmp_path / "store.db"))
        return
    server = request.getfixturevalue("postgresql")
    yield (url := server.new_store())
    server.drop(url)


@pytest.fixture
def world(store_url):
    simulation = World(store_url)
    yield simulation
    simulation.database.close()


@pytest.fixture(scope="session", autouse=True)
def no_public_store():
    """A test that names no store gets a closed loopback port, not the real Charmhub."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CHARMHUB_URL", "http://127.0.0.1:9")
        yield


@pytest.fixture(scope="session", autouse=True)
def no_controller_left(tmp_path_factory):
    """A command may start one on first use, where its test does not expect it."""
    yield
    folder = tmp_path_factory.getbasetemp()
    with contextlib.suppress(AssertionError):
        eventually(lambda: not _controllers_under(folder), timeout=20)
    assert _controllers_under(folder) == []


def _controllers_under(folder):
    commands = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            commands.append((process / "cmdline").read_text(errors="replace"))
    return [each for each in commands if "\0grigri.controller\0" in each and f"{folder}/" in each]


def pytest_configure():
    # A run in the background inherits these as ignored, and would pass that on to what it tests.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


def pytest_report_header():
    return "left to 'make test-live': the tests that need Juju's own programs"


def pytest_collection_modifyitems(items):
    """The longest files go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: (item.path.name != "test_kvm.py", item.path.parent.name != "e2e"))


def pytest_collection_finish():
    # Every full collection would otherwise walk all that the test modules import.
    gc.freeze()
    gc.set_threshold(20_000)
