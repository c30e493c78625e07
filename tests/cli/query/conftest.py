import pytest

from tests.support.queries import sample_model


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return sample_model(tmp_path_factory.mktemp("queries"))
