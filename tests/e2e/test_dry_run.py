"""--dry-run through the real command line, on models that hold something of every kind."""

import re
import shlex
from pathlib import Path

import pytest
import yaml

from grigri.cli import catalog
from grigri.cli.command import DRY_RUN
from tests.support.cli import Grigri
from tests.support.key_server import serving_keys
from tests.support.sandboxes import require_sandboxes
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually

METADATA = """
name: web
provides: {site: {interface: http}}
requires: {upstream: {interface: http}}
storage: {data: {type: filesystem, multiple: {range: 0-3}}}
resources: {theme: {type: file, filename: theme.yaml}}
"""
FILES = {
    "metadata.yaml": METADATA,
    "config.yaml": "options:\n  port: {type: int, default: 80}\n",
    "actions.yaml": "greet: {}\n",
}
BUNDLE = "applications: {second: {charm: ./web, num_units: 1, resources: {theme: ./bundle.yaml}}}"
FAILS_AS_BROKEN = '[ "$JUJU_UNIT_NAME $hook" != "broken/0 start" ]'
OLD_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + "A" * 43
NEW_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + "B" * 43
SET_UP = f"""
bootstrap local local
add-model shop
add-model default
model-config automatically-retry-hooks=false
deploy ./web --resource theme=bundle.yaml --storage data=2
deploy ./web proxy --to 0 --resource theme=bundle.yaml
deploy ./web store -m shop -n 1 --resource theme=bundle.yaml
integrate web:site proxy:upstream
offer shop.store:site
offer shop.store:site spare
integrate web:upstream shop.store
expose proxy
add-user ops
grant ops write default
add-secret login word=one
update-secret login word=two
grant-secret login proxy
add-credential local -f credentials.yaml --client
add-space inner
create-storage-pool quick tmpfs
add-ssh-key "{OLD_KEY} old"
wait --timeout 120s
wait -m shop --timeout 120s
detach-storage data/1
wait --timeout 120s
deploy ./web broken --to 0 --resource theme=bundle.yaml
model-config "cloudinit-userdata=preruncmd: [exit 9]"
add-machine
exec --machine 0 --background sleep 600
"""
SETTLED = {
    "0": "started",
    "1": "error",
    "broken/0": ("error", None),
    "proxy/0": ("unknown", None),
    "web/0": ("unknown", None),
}
# Each command is followed by its whole plan. In a plan, * stands for any text within a line.
TRANSCRIPT = Path(__file__).with_name("dry_run_transcript.txt").read_text()
PLANS = dict(re.findall(r"^\$ (.*)\n([^$]*)", TRANSCRIPT, re.MULTILINE))
TESTED_APART = {
    "create-snapshot",
    "enable-command",
    "remove-snapshot",
    "restore-snapshot",
    "resume-relation",
    "set-application-base",
    "suspend-relation",
    "update-storage-pool",
}
READINGS = """
export-bundle
export-bundle -m shop
disabled-commands
model-config
find-offers
secrets --format json
spaces
storage
storage-pools
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plans")
    write_shell_charm(folder / "web", FAILS_AS_BROKEN, FILES)
    (folder / "bundle.yaml").write_text(BUNDLE)
    (folder / "credentials.yaml").write_text("credentials: {local: {spare: {auth-type: empty}}}")
    return folder


@pytest.fixture(scope="module")
def own(folder, cache):
    """A controller of its own, as one of the plans is to destroy it."""
    require_sandboxes()
    own = Grigri(folder / "data", cache)
    try:
        for line in SET_UP.strip().splitlines():
            own(*shlex.split(line), cwd=folder)
        eventually(lambda: lives(own) == SETTLED, 120)
        eventually(lambda: own.json("offers", "-m", "shop")["store"].get("connections"))
        yield own
    finally:
        own.kill_controllers()


def lives(own):
    status = own.status()
    machines = {name: each["juju-status"]["current"] for name, each in status["machines"].items()}
    return machines | {
        name: (unit["workload-status"]["current"], unit["juju-status"].get("life"))
        for application in status["applications"].values()
        for name, unit in application["units"].items()
    }


def traces(own):
    files = {path.name: path.read_text() for path in own.data.glob("*.yaml")}
    readings = [own(*line.split()) for line in READINGS.strip().splitlines()]
    changes = [each for each in own.json("audit-log") if each["request"] != "audit"]
    return files, readings, changes, lives(own), list(own.json("operations"))


def test_every_command_that_has_the_flag_is_tried_here():
    flagged = {command.name for command in catalog.all_commands() if DRY_RUN in command.flags}
    assert {command.split()[0] for command in PLANS} | TESTED_APART == flagged


def test_commands_print_their_plans_and_change_nothing(own, folder, monkeypatch):
    before, names = traces(own), {"key": NEW_KEY, "subnet": min(own.json("subnets")["subnets"])}
    with serving_keys(monkeypatch) as pages:
        pages["/ann.keys"] = NEW_KEY
        for command, expected in PLANS.items():
            name, *words = shlex.split(command.format(**names))
            printed = own(name, "--dry-run", *words, cwd=folder)
            assert re.fullmatch(re.escape(expected).replace(r"\*", ".*"), printed), (
                command,
                printed,
            )
    assert traces(own) == before


def test_enabling_commands_is_only_planned(own):
    own("add-model", "frozen", "--no-switch")
    frozen = own.on("frozen")
    frozen("disable-command", "all")
    try:
        assert frozen("enable-command", "all", "--dry-run") == "enable commands: all\n"
        assert "has been disabled" in frozen.refused("add-machine", "--dry-run")
    finally:
        frozen("enable-command", "all")
        own("destroy-model", "frozen", "--no-prompt")


def test_a_dry_run_is_refused_as_its_command_would_be(own):
    for words in (("add-unit", "no"), ("update-storage-pool", "absent", "size=1")):
        assert own.refused(*words, "--dry-run") == own.refused(*words)
    assert "cannot plan for ssh:" in own.refused("add-machine", "ssh:me@127.0.0.1", "--dry-run")


def test_a_plan_obeys_format_and_output(own, tmp_path):
    words, line = ("config", "web", "port=1", "--dry-run"), "set web port: 80 -> 1"
    document = {"changes": [line], "consequences": [], "warnings": []}
    assert own.json(*words) == yaml.safe_load(own(*words, "--format", "yaml")) == document
    assert own(*words, "--output", tmp_path / "plan") == ""
    assert (tmp_path / "plan").read_text() == f"{line}\n"


def test_a_dry_run_starts_no_first_controller(fresh):
    assert "grigri bootstrap" in fresh.refused("add-machine", "--dry-run")
    assert not list(fresh.data.glob("controllers/*"))
