"""find, info, download and charm-resources, with no controller."""

import hashlib
import json
import subprocess

import pytest
import yaml

from tests.support.charmhub import charmhub, stock
from tests.support.cli import PROGRAM

NOBLE = {"name": "ubuntu", "channel": "24.04"}


@pytest.fixture(autouse=True)
def hub(monkeypatch, tmp_path):
    with charmhub() as hub:
        stock(hub)
        monkeypatch.setenv("CHARMHUB_URL", hub.url)
        monkeypatch.setenv("GRIGRI_CACHE", str(tmp_path / "cache"))
        monkeypatch.chdir(tmp_path)
        yield hub


@pytest.fixture
def document(run):
    return lambda *line: json.loads(run(*line, "--format", "json").out)


def test_find_has_jujus_keys_and_columns(run, document, hub):
    assert document("find", "db") == [
        {
            "type": "charm",
            "id": "id-of-db",
            "name": "db",
            "publisher": "Testers",
            "summary": "All about db",
            "version": "v2",
            "architectures": ["all"],
            "os": ["ubuntu"],
            "supports": [NOBLE],
            "store-url": f"{hub.url}/db",
        }
    ]
    assert run("find", "--type", "bundle").out.splitlines() == [
        "Name  Bundle  Version  Publisher  Summary",
        "shop  Y       v9       Testers    All about shop",
    ]


@pytest.mark.parametrize("flag", ["--publisher", "--category", "--channel"])
def test_find_passes_its_filters_on(run, document, flag):
    assert document("find", flag, "other") == []
    assert run("find", flag, "other").err == "No matching charms or bundles\n"


def test_info_has_jujus_keys(run, document):
    info = document("info", "db")
    assert set(info) == {
        *("type", "id", "name", "description", "publisher", "summary", "supports"),
        *("store-url", "tags", "charm", "channels", "tracks"),
    }
    assert info["tracks"] == ["14", "16"]
    assert [each["revision"] for each in info["channels"]["14"]["stable"]] == [3, 2]
    [beta] = info["channels"]["16"]["beta"]
    assert beta.pop("size") > 0
    assert beta == {
        "track": "16",
        "risk": "beta",
        "version": "v6",
        "revision": 6,
        "released-at": "2006-01-02T03:04:05+00:00",
        "architectures": ["s390x"],
        "bases": [NOBLE],
    }
    assert info["charm"]["relations"] == {"provides": {"sql": "sql"}}
    assert info["charm"]["config"]["Options"]["port"]["Default"] == 5432
    in_yaml = yaml.safe_load(run("info", "db", "--format", "yaml").out)
    assert in_yaml["charm"]["config"]["options"]["port"]["default"] == 5432
    assert document("info", "shop")["bundle"] == {"charms": [{"name": "db"}]}


def test_info_narrows_to_a_platform(run):
    line = ("info", "db", "--base", "ubuntu@24.04", "--arch", "arm64", "--channel", "edge")
    about = yaml.safe_load(run(*line, "--config").out)
    assert about["supports"] == "ubuntu@22.04"
    assert list(about["config"]["settings"]) == ["port"]
    rows = [row.split()[:2] for row in about["channels"].splitlines()[1:]]
    assert rows == [["14/stable", "v2"], ["14/edge", "v5"]]


def test_info_describes_a_charm_that_needs_kubernetes(document, hub):
    metadata = "name: pod\ncontainers: {web: {}}\nrequires: {db: sql}\n"
    hub.publish("pod", 1, {"metadata.yaml": metadata})
    assert document("info", "pod")["charm"] == {"relations": {"requires": {"db": "sql"}}}


@pytest.mark.parametrize(
    ("line", "file", "hosted"),
    [
        ("db", "db_r2.charm", "db_2"),
        ("db --revision 1", "db_r1.charm", "db_1"),
        ("db --channel 14/edge --base ubuntu@22.04 --filepath mine", "mine", "db_4"),
        ("db --channel 16/beta --arch s390x", "db_r6.charm", "db_6"),
        ("shop", "shop_r9.bundle", "shop_9"),
    ],
)
@pytest.mark.slow
def test_download_writes_the_stores_file(run, hub, tmp_path, line, file, hosted):
    assert f"grigri deploy ./{file}\n" in run("download", *line.split()).err
    assert (tmp_path / file).read_bytes() == hub.files[f"/files/{hosted}"]


def test_download_shows_progress_unless_told_not_to(run):
    assert "] 100%" in run("download", "db", "--verbose").err
    assert "%" not in run("download", "shop", "--verbose", "--no-progress").err


def test_a_wrong_hash_leaves_an_earlier_download_alone(run, hub, tmp_path):
    (tmp_path / "db_r2.charm").write_text("earlier")
    hub.files["/files/db_2"] = b"other"
    assert run("download", "db").err.startswith('ERROR the download of "db" does not match')
    assert (tmp_path / "db_r2.charm").read_text() == "earlier"


@pytest.mark.slow
def test_charm_resources_has_jujus_keys(run, document):
    assert document("charm-resources", "db", "--channel", "14/edge") == [
        {
            "name": "seed",
            "type": "file",
            "path": "seed.txt",
            "description": "The seed",
            "revision": 3,
            "fingerprint": hashlib.sha384(b"seed3").hexdigest(),
            "size": 5,
            "origin": "store",
        }
    ]
    assert run("charm-resources", "db").out == "Resource  Revision\nseed      2\n"
    assert run("charm-resources", "shop").err == "No resources to display.\n"


@pytest.mark.slow
def test_downloads_make_an_offline_store(run, document, monkeypatch, tmp_path):
    for reference in ("db-2", "db-3", "shop"):
        run("download", reference)
    (tmp_path / "db_r2.charm").rename(tmp_path / "db_r10.charm")
    (tmp_path / "db_seed_r4.resource").write_text("seed")
    monkeypatch.setenv("CHARMHUB_URL", str(tmp_path))
    assert [each["name"] for each in document("find")] == ["db", "shop"]
    assert [each["name"] for each in document("find", "--type", "bundle")] == ["shop"]
    assert document("info", "db")["supports"] == [NOBLE]
    assert document("charm-resources", "db")[0]["revision"] == 4
    assert "revision 3" in run("download", "db", "--base", "ubuntu@20.04").err


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("info db --charmhub-url http://me:secret@127.0.0.1:9", "cannot reach the store"),
        ("find --charmhub-url ~no-such-user/store", "neither a URL nor a folder"),
        ("info Not_A_Name", "is not a charm's name"),
        ("info db --arch vax", "unknown architecture"),
        ("download db --revision 1 --channel edge", "cannot be specified together"),
        ("download db-2 --revision 1", "another revision"),
        ("download db --filepath missing/db.charm", "missing/db.charm"),
        ("deploy ~no-such-user/db", "no charm was found"),
    ],
)
def test_a_refusal_is_one_line(run, line, said):
    done = run(*line.split())
    [error] = done.err.splitlines()
    assert done.code and error.startswith("ERROR ") and said in error
    assert "secret" not in error


@pytest.mark.slow
def test_download_with_a_hyphen_writes_the_archive_alone_to_standard_output(hub, data, tmp_path):
    done = subprocess.run([PROGRAM, "download", "db", "-"], capture_output=True, check=True)
    assert (done.stdout, done.stderr) == (hub.files["/files/db_2"], b"")
    assert list(tmp_path.glob("*.charm")) == []


def test_jujus_logging_flags_log_progress_and_errors(run, tmp_path):
    assert " INFO Downloading db [" in run("--show-log", "download", "db").err
    log = tmp_path / "log"
    run("--log-file", log, "info", "missing", "--logging-config", "<root>=WARNING;juju=DEBUG")
    (line,) = log.read_text().splitlines()
    assert ' ERROR charm or bundle "missing" not found' in line
    assert "sets no level" in run("info", "db", "--logging-config", "loud").err
