"""A charm from a folder store, its resources and its refresh, with real hooks."""

from tests.support.charm_files import METADATA, zipped

RESOURCES = "resources: {site: {type: file, filename: site.txt}}\n"
DISPATCH = """#!/bin/sh
echo "${JUJU_DISPATCH_PATH#hooks/}" >> made
status-set active "$(cat edition*) $(cat "$(resource-get site)")"
"""


def publish(store, revision):
    files = {"metadata.yaml": METADATA + RESOURCES, "dispatch": DISPATCH}
    archive = zipped(files | {f"edition{revision}": f"r{revision}"})
    (store / f"demo_r{revision}.charm").write_bytes(archive.getvalue())


def test_refresh_replaces_the_old_files_and_keeps_an_uploaded_resource(juju, tmp_path):
    def shows(message):
        status = juju.wait(lambda now: now.apps["demo"].app_status.message == message)
        juju.cli("wait")
        return status

    publish(tmp_path, 1)
    (tmp_path / "demo_site_r3.resource").write_text("released")
    juju.model_config({"charmhub-url": str(tmp_path)})
    juju.deploy("demo")
    shows("r1 released")

    (tmp_path / "own").write_text("mine")
    juju.cli("attach-resource", "demo", f"site={tmp_path}/own")
    shows("r1 mine")

    publish(tmp_path, 2)
    juju.refresh("demo")
    assert shows("r2 mine").apps["demo"].charm_rev == 2
    hooks = juju.exec("cat made", unit="demo/0").stdout.split()
    assert hooks[0] == "install"
    assert hooks[-4:] == ["upgrade-charm", "config-changed"] * 2
