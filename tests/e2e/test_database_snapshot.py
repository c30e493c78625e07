"""A real database goes back to a snapshot together with its model, for root and for any user."""

import contextlib
from pathlib import Path

import pytest

from tests.support.charm_files import METADATA
from tests.support.offline import offline_network
from tests.support.ordinary_user import ordinary_user
from tests.support.services import require
from tests.support.shell_charms import write_shell_charm

BIN = Path("/usr/lib/postgresql/15/bin")
ENDPOINTS = """
peers: {ring: {interface: ring}}
storage: {data: {type: filesystem, location: /srv/db}}
"""
SCRIPT = f"""
case $hook in
install)
    useradd --system db
    chown db /srv/db
    runuser -u db -- {BIN}/initdb --no-locale --no-sync /srv/db/main
    cat > /etc/systemd/system/db.service <<END
[Service]
User=db
ExecStart={BIN}/postgres -D /srv/db/main -k /tmp -h ''
KillSignal=SIGINT
END
    ;;
start)
    systemctl start db
    until {BIN}/pg_isready -q -h /tmp; do sleep 0.1; done
    status-set active ;;
esac
"""
PSQL = f"cd /; runuser -u db -- {BIN}/psql -h /tmp -qAt postgres -c"
RING = '-r "$(relation-ids ring)"'
WRITE = f"""set -e
{PSQL} "create table if not exists notes (note text); insert into notes values ('$1')"
secret-add --label $1 note=$1
relation-set {RING} $1=$1
echo $1 >> /root/notes
"""
READ = f"""
{PSQL} 'select note from notes'
for id in $(secret-ids); do secret-get $id note; done | sort -r
relation-get {RING} before db/0; relation-get {RING} after db/0
cat /root/notes
"""


@contextlib.contextmanager
def as_ordinary_user():
    with ordinary_user(subordinate_ids=True) as user, offline_network() as network:
        grigri = network.grigri(user)
        grigri("bootstrap", "local", "local", "--add-model", "own")
        yield grigri.on("own")


@pytest.fixture(params=["root", "an ordinary user"])
def anyone(request):
    require(BIN.exists(), "the package postgresql-15")
    if request.param == "root":
        yield request.getfixturevalue("grigri")
    else:
        with as_ordinary_user() as grigri:
            yield grigri


def test_rows_secrets_and_relation_data_from_before_it_are_whole_and_later_ones_gone(anyone):
    def notes():
        return anyone.shell("db/0", READ).split()

    folder = anyone.data.with_name(f"db-{anyone.model}")
    charm = write_shell_charm(folder, SCRIPT, {"metadata.yaml": METADATA + ENDPOINTS})
    anyone("deploy", charm, "db", "--storage", "data=local,1G")
    anyone.wait()
    anyone.shell("db/0", WRITE.replace("$1", "before"))
    anyone("create-snapshot", "one-note")
    address = anyone.unit("db/0")["public-address"]

    anyone.shell("db/0", WRITE.replace("$1", "after"))
    assert notes() == ["before", "after"] * 4
    anyone("restore-snapshot", "one-note")
    assert notes() == ["before"] * 4

    anyone("destroy-model", anyone.model, "--destroy-storage", "--no-prompt")
    anyone("restore-snapshot", "one-note")
    assert notes() == ["before"] * 4
    assert anyone.unit("db/0")["public-address"] == address
    anyone("remove-snapshot", "one-note")
