"""Settings, limits, monitoring and a full disk, on real controllers."""

import base64
import http.client
import itertools
import json
import random
import socket
import sqlite3
import ssl
from contextlib import closing

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from grigri.client import hosted
from grigri.wire.connection import SERVER_NAME
from tests.support.charm_files import METADATA
from tests.support.cli import Grigri
from tests.support.sandboxes import require_sandboxes
from tests.support.shell_charms import write_shell_charm
from tests.support.small_disk import filled, small_disk
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def own(tmp_path_factory, cache):
    """A controller whose settings the tests may change, with one unit that has a peer relation."""
    require_sandboxes()
    folder = tmp_path_factory.mktemp("running")
    grigri = Grigri(folder / "data", cache)
    try:
        settings = ("--config", "max-charm-size=1M", "--config", "extra-info=mine")
        grigri("bootstrap", "local", "local", "--add-model", "web", *settings)
        metadata = f"{METADATA}\npeers: {{ring: {{interface: ring}}}}\n"
        grigri("deploy", write_shell_charm(folder / "demo", files={"metadata.yaml": metadata}))
        grigri.wait()
        yield grigri
    finally:
        grigri.kill_controllers()


def get(grigri, path, *, as_admin=False):
    def entry(file):
        return yaml.safe_load((grigri.data / file).read_text())["controllers"]["local"]

    details, password = entry("controllers.yaml"), entry("accounts.yaml")["password"]
    basic = base64.b64encode(f"admin:{password}".encode()).decode()
    host, _, port = details["api-endpoints"][0].rpartition(":")
    connection = http.client.HTTPConnection(host)
    connection.sock = ssl.create_default_context(cadata=details["ca-cert"]).wrap_socket(
        socket.create_connection((host, int(port))), server_hostname=SERVER_NAME
    )
    try:
        connection.request(
            "GET", path, headers={"Authorization": f"Basic {basic}"} if as_admin else {}
        )
        reply = connection.getresponse()
        return reply.status, reply.read().decode()
    finally:
        connection.close()


def test_bootstrap_gives_each_setting_to_its_owner_and_saved_settings_load_again(own):
    assert own("model-config", "extra-info") == "mine\n"
    assert own("controller-config", "max-charm-size") == "1M\n"
    assert own("controller-config").split()[:2] == ["Attribute", "Value"]
    saved = own("controller-config", "--format", "yaml")
    refusal = own.refused("controller-config", "--file", "-", stdin=saved)
    assert "--ignore-read-only-fields" in refusal
    loading = ("--file", "-", "--ignore-read-only-fields", "model-logs-size=30M")
    own("controller-config", *loading, stdin="\ufeff" + saved.replace("\n", "\r\n"))
    assert own.json("controller-config") == yaml.safe_load(saved) | {"model-logs-size": "30M"}
    assert "identity-url" in own.refused("bootstrap", "local", "b", "--config", "identity-url=x")


def test_a_charm_past_the_limit_is_refused(own, tmp_path):
    charm = write_shell_charm(tmp_path / "large")
    (charm / "noise").write_bytes(random.Random(0).randbytes(2 << 20))
    assert "limit of 1 MiB" in own.refused("deploy", charm, "large")


def test_a_tool_refuses_data_past_a_new_limit_and_the_hook_goes_on(own):
    own("controller-config", "max-relation-data-size=1024", "max-charm-state-size=1024")
    script = """
        part=$(printf %600s | tr ' ' x)
        relation-set -r $(relation-ids ring) {0}=$part 2>&1 || true
        state-set {0}=$part 2>&1 || true
    """
    assert own.shell("demo/0", script.format("first")) == ""
    limit = "the data is past the limit of 1024 bytes; store less of it"
    assert own.shell("demo/0", script.format("second")).splitlines() == [
        f"ERROR cannot write relation settings: {limit}",
        f"ERROR cannot write the unit's state: {limit}",
    ]
    assert json.loads(own.shell("demo/0", "state-get --format json")).keys() == {"first"}


def test_health_is_for_anyone_and_metrics_are_not(own):
    assert get(own, "/health") == (200, '{"healthy":true}')
    assert get(own, "/metrics")[0] == get(own, "/introspection/metrics")[0] == 401
    get(own, "/v1/models/made-up/nonsense")

    def figures():
        families = text_string_to_metric_families(get(own, "/metrics", as_admin=True)[1])
        return {
            (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
            for family in families
            for sample in family.samples
        }

    eventually(lambda: figures()["grigri_held_polls",])
    seen = figures()
    assert seen["grigri_requests_total", "refused", "/metrics"] == 1
    assert seen["grigri_request_seconds_count", "/v1/models/{model}/deploy"] >= 1
    assert seen["grigri_requests_total", "ok", "/v1/agent/blobs/{digest}"] == 1
    assert seen["grigri_provider_calls_total", "launch", "ok", "local"] == 1
    assert seen["grigri_jobs_run_total", "provision", "ok"] >= 1
    assert seen["grigri_units", "active"] == seen["grigri_nodes",] == 1
    assert seen["grigri_machines", "started"] >= 1
    assert seen["grigri_database_bytes",] and seen["process_resident_memory_bytes",]
    assert "made-up" not in str(seen)


@pytest.fixture
def cramped(tmp_path, cache):
    """A controller and its client's files on a small disk."""
    require_sandboxes()
    with small_disk(tmp_path / "data", "32m") as disk:
        grigri = Grigri(disk, cache)
        try:
            grigri("bootstrap", "local", "local", "--add-model", "web")
            yield grigri
        finally:
            grigri.kill_controllers()


def test_a_full_disk_gives_clear_errors_and_loses_nothing_that_was_acknowledged(cramped, tmp_path):
    folder = cramped.data / "controllers/local"
    cramped("model-config", "extra-info=before")
    acknowledged = "before"
    with filled(cramped.data):
        # SQLite goes on while its write-ahead log has room that it can use again.
        for number in itertools.count():
            value = f"{number:06}" * 10_000
            if cramped.run("model-config", f"extra-info={value}").returncode:
                break
            acknowledged = value
        assert "disk is full" in cramped.refused("model-config", f"extra-info={value}")
        assert "disk is full" in cramped.refused("deploy", write_shell_charm(tmp_path / "demo"))
        assert 'models.yaml": no space left on device' in cramped.refused("switch", "controller")
        assert cramped.status()["model"]["name"] == "web"
        assert cramped("model-config", "extra-info").strip() == acknowledged
        assert get(cramped, "/health") == (503, '{"healthy":false}')
    cramped("model-config", "http-proxy=between")
    eventually(lambda: get(cramped, "/health")[0] == 200)
    hosted.stop(str(folder))
    with closing(sqlite3.connect(folder / "controller.db")) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # It leaves no room to use again.
    with filled(cramped.data):
        refusal = cramped.refused("add-model", "other")
        assert "cannot start the controller" in refusal and "disk is full" in refusal
    settings = cramped.json("model-config")
    assert settings["extra-info"]["Value"] == acknowledged
    assert settings["http-proxy"]["Value"] == "between"
    cramped("add-model", "other")
    log = (folder / "controller.log").read_text()
    assert "Traceback" not in log and len(log.splitlines()) < 20, log
