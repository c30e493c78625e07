from contextlib import closing

import psycopg
import pytest

from grigri.domain.errors import GrigriError
from grigri.store.database import Database
from grigri.store.tenancy import check_tenant

pytestmark = pytest.mark.slow


def refusal(url):
    with closing(Database(url)) as database, pytest.raises(GrigriError) as raised:
        check_tenant(database, "uuid", bootstrapping=True)
    return str(raised.value)


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_database_that_is_not_in_utf8_is_refused(postgresql, encoding):
    url = postgresql.new_database(like=f"template0 ENCODING {encoding} LOCALE 'C'")
    assert f"encoding is {encoding}" in (error := refusal(url)) and "createdb" in error


def test_a_role_that_may_not_create_tables_is_told_what_it_needs(postgresql):
    url = postgresql.new_database()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE ROLE guest LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
        as_guest = url.replace("postgres@", "guest@")
        assert 'GRANT ALL ON SCHEMA public TO "guest"' in refusal(as_guest)
        connection.execute("GRANT ALL ON SCHEMA public TO guest; CREATE TABLE controller ()")
        connection.execute("ALTER TABLE controller ADD uuid text, ADD name text")
        assert "permission denied for table controller" in refusal(as_guest)
