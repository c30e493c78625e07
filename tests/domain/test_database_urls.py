import pytest

from grigri.domain.database_urls import check_reachable_by_others
from grigri.domain.errors import Invalid


@pytest.mark.parametrize(
    "rest",
    [
        "/grigri",
        "u:hush@/grigri?host=/run/postgresql",
        "%2Frun%2Fpostgresql/grigri",
        "u:hush@LocalHost:5432/grigri",
        "db,127.0.0.2:5433/grigri",
        "[::1]:5432/grigri",
        "[::1]/grigri",
        "db/grigri?hostaddr=127.0.0.1",
        ":5432",
    ],
)
def test_a_url_that_leads_each_host_to_itself_is_refused_and_not_repeated(rest):
    with pytest.raises(Invalid, match="another machine cannot reach") as raised:
        check_reachable_by_others(f"postgresql://{rest}")
    assert "hush" not in str(raised.value)


@pytest.mark.parametrize(
    "rest",
    ["db", "localhost@db1,db2:5433/localhost", "[2001:db8::1]:5432/a", "/a?host=10.0.0.1,db"],
)
def test_a_url_on_the_network_passes(rest):
    assert check_reachable_by_others(f"postgresql://{rest}") is None
