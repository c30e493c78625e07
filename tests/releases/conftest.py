from pathlib import Path

import pytest

from tests.support.releases import RELEASES


@pytest.fixture(params=RELEASES)
def release(request):
    """The folder of what one release wrote."""
    return Path(__file__).with_name(request.param)
