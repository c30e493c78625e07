"""--dry-run through the real command line."""

import shlex

from tests.support.shell_charms import write_shell_charm

FILES = {
    "metadata.yaml": "name: web\nprovides:\n  site: {interface: http}\n",
    "config.yaml": "options:\n  port: {type: int, default: 80}\n",
    "actions.yaml": "greet: {}\n",
}
PLANS = {
    "deploy {charm} other --to lxd:0": "add unit other/0 on 0/lxd/0",
    "deploy {bundle}": "add application second from",
    "refresh web --path {charm} --config port=1": "set web port: 80 -> 1",
    "add-unit web": "add unit web/1 on 1",
    "add-machine --constraints mem=1G": "add machine 1 on",
    "config web port=8080": "set web port: 80 -> 8080",
    "config web port=80": "no change",
    "model-config update-status-hook-interval=9m": "update-status-hook-interval: 5m -> 9m",
    "set-constraints web cores=2": 'set web constraints: "" -> cores=2',
    "expose web": "set web exposure of all endpoints",
    "trust web": "set web trust: false -> true",
    "offer web:site": "add offer web of web:site",
    "add-secret login word=sesame": "add secret login",
    "add-space inner": "add space inner",
    "create-storage-pool quick tmpfs": "add pool quick of tmpfs",
    "run web/0 greet": "run greet on web/0 as task",
    "exec --unit web/0 true": "on web/0 as task",
    "disable-command all": "disable commands: all",
    "remove-unit web/0": "remove unit web/0\nthen remove machine 0\n",
    "remove-application web": "remove application web\nremove unit web/0\n",
    "remove-machine 0 --force": "remove machine 0\nremove unit web/0\n",
    "add-model planned": "add model admin/planned",
    "destroy-model {model}": "destroy model admin/{model}",
}


def test_commands_print_their_plans_and_change_nothing(grigri, tmp_path):
    charm, bundle = write_shell_charm(tmp_path / "web", files=FILES), tmp_path / "bundle.yaml"
    bundle.write_text("applications:\n  second: {charm: ./web, num_units: 1}\n")
    grigri("deploy", charm)
    grigri.wait()

    def traces():
        files = {path.name: path.read_text() for path in grigri.data.glob("*.yaml")}
        return files, grigri("export-bundle"), grigri.json("audit-log")

    before, names = traces(), {"charm": charm, "bundle": bundle, "model": grigri.model}
    for command, expected in PLANS.items():
        name, *words = shlex.split(command.format(**names))
        assert expected.format(**names) in grigri(name, "--dry-run", *words), command
    assert grigri.refused("add-unit", "no", "--dry-run") == grigri.refused("add-unit", "no")
    assert "cannot plan for ssh:" in grigri.refused("add-machine", "ssh:me@127.0.0.1", "--dry-run")
    assert traces() == before


def test_a_dry_run_starts_no_first_controller(fresh):
    assert "grigri bootstrap" in fresh.refused("add-machine", "--dry-run")
    assert not list(fresh.data.glob("controllers/*"))
