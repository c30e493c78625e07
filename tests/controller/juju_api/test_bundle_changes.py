"""A bundle that a client sent, and the changes that it is told to make."""

import pytest

from grigri.charms.bundles.reading import read_sent_bundle
from grigri.controller.juju_api.formats.bundle_changes import changes_for
from grigri.domain.errors import GrigriError


@pytest.mark.parametrize(
    "entry",
    [
        "charm: {path}",
        "charm: 'local:{path}'",
        "charm: db, resources: {{seed: {path}}}",
        "charm: db, options: {{key: 'include-file://{path}'}}",
        "charm: db, annotations: {{key: 'include-base64://{path}'}}",
    ],
)
def test_a_sent_bundle_names_no_file_of_the_controllers(entry, tmp_path):
    (path := tmp_path / "private").write_text("text")
    with pytest.raises(GrigriError, match="cannot name the path"):
        read_sent_bundle(f"applications: {{db: {{{entry.format(path=path)}}}}}")


def test_an_acl_that_the_client_cannot_apply_is_refused():
    offers = "{sql: {endpoints: [sql], acl: {ann: read}}}"
    bundle = read_sent_bundle(f"applications: {{db: {{charm: db, offers: {offers}}}}}")
    with pytest.raises(GrigriError, match='cannot apply the acl of offer "sql"'):
        changes_for(bundle, {"db": "ubuntu@24.04"}, "ubuntu@24.04")


def test_a_container_beside_one_in_a_container_goes_on_the_same_host():
    bundle = read_sent_bundle("""
        applications:
          db: {charm: db, num_units: 1, to: [lxd]}
          web: {charm: web, num_units: 2, to: ["lxd:db/0", new]}
    """)
    changes = changes_for(bundle, {"db": "ubuntu@22.04", "web": "ubuntu@24.04"}, "ubuntu@24.04")
    host, first, second = (each for each in changes if each["method"] == "addMachines")
    assert host["args"] == {"series": "jammy"}
    assert first["args"]["parent-id"] == second["args"]["parent-id"] == f"${host['id']}"
    placed = [each["args"].get("to") for each in changes if each["method"] == "addUnit"]
    assert placed == [f"${first['id']}", f"${second['id']}", None]


def test_a_bundle_that_the_library_would_trust_too_much_of_is_refused():
    entries = "{a: {charm: db, trust: true}, b: {charm: db, trust: false}}"
    with pytest.raises(GrigriError, match='"b" says "trust: false"'):
        changes_for(read_sent_bundle(f"applications: {entries}"), {}, "ubuntu@24.04")
