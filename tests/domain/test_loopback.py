import pytest

from grigri.domain.loopback import is_on_loopback


@pytest.mark.parametrize("host", ["127.0.0.1", "127.9.9.9", "[::1]", "LocalHost.", "db.localhost"])
def test_loopback_is_known_however_it_is_spelled(host):
    assert is_on_loopback(f"{host}:17070")


@pytest.mark.parametrize("host", ["10.0.0.1", "[fd00::1]", "localhost.example", "127.example"])
def test_a_name_that_only_starts_like_loopback_is_not(host):
    assert not is_on_loopback(f"{host}:17070")
