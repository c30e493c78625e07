import subprocess
import zipfile
from contextlib import contextmanager

import jubilant
import pytest
import yaml

from tests.support.cli import PROGRAM
from tests.support.jubilant_juju import ops_charm
from tests.support.shell_charms import write_shell_charm

METADATA = """
name: greeter
provides: {out: {interface: greeting}}
requires: {in: {interface: greeting}}
config: {options: {motd: {type: string, default: ""}}}
"""
SOURCE = """
import ops

class Greeter(ops.CharmBase):
    def __init__(self, framework):
        super().__init__(framework)
        framework.observe(self.on.collect_unit_status, self.report)

    def report(self, event):
        heard = [relation.app.name for relation in self.model.relations["in"]]
        event.add_status(ops.ActiveStatus(" ".join([self.config["motd"], *heard]).strip()))

ops.main(Greeter)
"""
BUNDLE = """
machines: {0: }
applications:
  left: {charm: ./greeter, num_units: 1, to: [0], trust: true}
  right: {charm: ./greeter, num_units: 1, to: [left/0]}
relations: [["left:out", "right:in"]]
"""


@pytest.fixture(scope="module")
def folder(juju, tmp_path_factory):
    """The folder of a bundle that has been deployed with its overlay."""
    folder = tmp_path_factory.mktemp("bundle")
    ops_charm(folder / "greeter", METADATA, SOURCE)
    (folder / "bundle.yaml").write_text(BUNDLE)
    (folder / "motd").write_text("hello")
    (folder / "site.yaml").write_text(
        "applications: {right: {options: {motd: include-file://motd}}}"
    )
    juju.deploy(folder / "bundle.yaml", overlays=[folder / "site.yaml"], trust=True)
    return folder


def test_a_bundle_and_its_overlay_reach_the_charms(juju, folder):
    def greeted(status):
        return status.apps["right"].units["right/0"].workload_status.message == "hello left"

    status = juju.wait(greeted, error=jubilant.any_error, successes=1)
    assert list(status.machines) == ["0"]


def test_the_model_has_no_difference_from_its_bundle_or_its_export(juju, folder, controller):
    overlay = ("--overlay", str(folder / "site.yaml"))
    assert yaml.safe_load(juju.cli("diff-bundle", str(folder), *overlay)) == {}
    juju.cli("export-bundle", "--filename", str(folder / "export.yaml"))
    for bundle in ((str(folder), *overlay), (str(folder / "export.yaml"),)):
        assert "No changes to apply." in controller.on(juju.model).run("deploy", *bundle).stderr


def test_a_charm_that_is_missing_is_listed_with_the_other_faults(juju, folder):
    (folder / "bad.yaml").write_text(BUNDLE.replace("./greeter", "./gone", 1).replace("[0]", "[3]"))
    with pytest.raises(jubilant.CLIError, match=r"ERROR cannot deploy the bundle: 2 faults.*gone"):
        juju.deploy(folder / "bad.yaml")


def test_a_stores_bundle_deploys_the_stores_charms(grigri, tmp_path):
    metadata = "name: db\nsummary: s\ndescription: d\nstorage: {data: {type: filesystem}}"
    archives = {
        "db.charm": {"metadata.yaml": metadata, "dispatch": "#!/bin/sh", "revision": "38"},
        "shop.bundle": {"bundle.yaml": "services: {sql: {charm: 'cs:db-38', channel: edge}}"},
    }
    for name, files in archives.items():
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            for member, text in files.items():
                archive.writestr(member, text)
    grigri("model-config", f"charmhub-url={tmp_path}")
    grigri("deploy", "shop", "--storage", "sql:data=tmpfs,1G")
    path = tmp_path / "export.yaml"
    grigri("export-bundle", "--filename", str(path))
    assert yaml.safe_load(path.read_text())["applications"] == {
        "sql": {
            "charm": "db",
            "channel": "latest/edge",
            "revision": 38,
            "storage": {"data": "tmpfs,1G"},
        }
    }
    assert "No changes to apply." in grigri.run("deploy", str(path)).stderr
    compare = ("diff-bundle", tmp_path / "shop.bundle")
    assert grigri(*compare, "--storage", "sql:data=tmpfs,1G") == "{}\n"
    storage = {"data": {"bundle": None, "model": "tmpfs,1G"}}
    assert yaml.safe_load(grigri(*compare)) == {"applications": {"sql": {"storage": storage}}}
    (tmp_path / "db.charm").unlink()
    assert grigri("diff-bundle", path, "--exit-code") == "{}\n"
    path.write_text(path.read_text().replace("revision: 38", ""))
    assert "compared only by what the bundle says" in grigri.run("diff-bundle", path).stderr
    assert "cannot compare the bundle" in grigri.refused("diff-bundle", path, "--exit-code")


@contextmanager
def asked(grigri, *args):
    """The command, once it has asked, and a function that answers and waits."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([PROGRAM, *args], env=grigri.env, text=True, **pipes) as process:

        def answer(text):
            return *process.communicate(f"{text}\n", timeout=120), process.returncode

        try:
            said = ""
            while not said.endswith("[y/N]? "):
                said += (character := process.stderr.read(1))
                assert character, said
            yield answer
        finally:
            process.kill()


def test_pruning_applies_only_the_plan_that_was_confirmed(grigri, tmp_path):
    (tmp_path / "web").mkdir()
    (tmp_path / "web/metadata.yaml").write_text("name: web\nsummary: s\ndescription: d")
    (tmp_path / "web/dispatch").write_text("#!/bin/sh")
    (bundle := tmp_path / "bundle.yaml").write_text("applications: {web: {charm: ./web}}")
    overlay = tmp_path / "more.yaml"
    overlay.write_text("applications: {old: {charm: ./web}}")
    grigri("deploy", bundle, "--overlay", overlay)
    assert grigri("diff-bundle", bundle, "--overlay", overlay, "--exit-code") == "{}\n"
    (tmp_path / "web/dispatch").write_text("#!/bin/sh\ntrue")
    drift = grigri.run("diff-bundle", bundle, "--exit-code")
    assert drift.returncode == 1 and "ERROR" not in drift.stderr
    found = yaml.safe_load(drift.stdout)["applications"]
    assert found["old"] == {"missing": "bundle"} and "sha256" in found["web"]["charm"]["model"]

    overlay.write_text("applications: {web: }")
    assert "no applications" in grigri.refused("deploy", bundle, "--overlay", overlay, "--prune")
    assert "without --prune" in grigri.refused("deploy", bundle, "--destroy-storage")
    assert "--no-prompt" in grigri.refused("deploy", bundle, "--prune")
    with asked(grigri, "deploy", bundle, "--prune") as answer:
        plan, said, code = answer("n")
    assert "remove application old" in plan and "aborted" in said and code == 1
    with asked(grigri, "deploy", bundle, "--prune") as answer:
        grigri("expose", "web")
        assert "the model has changed since the plan was made" in answer("y")[1]
    with asked(grigri, "deploy", bundle, "--prune") as answer:
        assert "remove application old" in answer("y")[0]
    assert grigri("diff-bundle", bundle, "--exit-code") == "{}\n"


def test_a_commit_changes_only_the_charms_whose_files_it_changes(grigri, tmp_path):
    def commit():
        steps = "git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm a"
        subprocess.run(["sh", "-ec", steps], cwd=tmp_path, check=True)

    bundle = tmp_path / "bundle.yaml"
    bundle.write_text("applications: {a: {charm: ./a}, b: {charm: ./b}}")
    write_shell_charm(tmp_path / "a", "true")
    write_shell_charm(tmp_path / "b", "echo")
    commit()
    grigri("deploy", bundle)
    write_shell_charm(tmp_path / "b", "false")
    commit()
    assert list(yaml.safe_load(grigri("diff-bundle", bundle))["applications"]) == ["b"]
    before = grigri.status()["applications"]
    grigri("deploy", bundle)
    after = grigri.status()["applications"]
    assert [name for name in after if after[name]["charm"] != before[name]["charm"]] == ["b"]
    assert after["b"]["charm-version"] != before["b"]["charm-version"]
    grigri("diff-bundle", bundle, "--exit-code")
