"""The pytest plugin: the fixture `restored_model`. See docs/how-to/snapshots.md.

pytest loads this in every run, so the rest is imported when a test asks for the fixture.
"""

from collections.abc import Callable, Iterator

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("grigri")
    group.addoption(
        "--grigri-rebuild",
        action="store_true",
        help="Build each model of restored_model again, even if it has a snapshot.",
    )
    group.addoption(
        "--grigri-keep-models",
        action="store_true",
        help="Leave the models of restored_model as their last test left them.",
    )


@pytest.fixture(scope="session")
def restored_model(pytestconfig: pytest.Config) -> Iterator[Callable[..., str]]:
    """`restored_model(build, charms=[PATH], files=[])` names a model as `build(model)` left it.

    The model is built once, and restored from a snapshot at each later call, also in later runs.
    """
    from grigri.pytest_plugin.models import RestoredModels

    option = pytestconfig.getoption
    models = RestoredModels(
        pytestconfig.rootpath,
        option("--juju-controller", None),  # pytest-jubilant's, like --no-juju-teardown
        rebuild=option("--grigri-rebuild"),
    )
    yield models.restore
    models.close(keep=option("--grigri-keep-models") or option("--no-juju-teardown", False))
