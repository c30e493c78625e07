"""stop-machine and start-machine on the local cloud, with real hooks and services."""

import shlex

from tests.support.local_machines import STOPS_WITH_A_NOTE
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually
from tests.support.why import causes, cure

# With `hold` set, config-changed waits for a file that the next boot takes away.
SCRIPT = """
echo "$hook" >> /var/lib/hooks
if [ "$hook" = config-changed ] && [ "$(config-get hold)" != none ]; then
    touch /run/holding
    until [ -e /run/go ]; do sleep 0.1; done
    echo done >> /var/lib/hooks
fi
status-set active
"""
CONFIG = "options:\n  hold: {type: string, default: none}\n"


async def as_libjuju_sees_it(model):
    unit = (await model.get_status()).applications["demo"].units["demo/0"]
    return (
        model.machines["0"].agent_status,
        unit.agent_status.status,
        model.applications["demo"].status,
    )


def test_a_machine_stops_cleanly_and_starts_with_nothing_lost(grigri, libjuju, tmp_path):
    def on_machine(command):
        return grigri("ssh", "0", "sudo sh -ec", shlex.quote(command))

    def hooks():
        return on_machine("cat /var/lib/hooks; : > /var/lib/hooks").split()

    def hold(value):
        hooks()
        grigri("config", "demo", f"hold={value}")
        eventually(lambda: grigri.run("ssh", "0", "test -e /run/holding").returncode == 0)

    grigri("model-config", "automatically-retry-hooks=false")
    grigri("deploy", write_shell_charm(tmp_path, SCRIPT, {"config.yaml": CONFIG}))
    grigri("add-machine", "lxd:0")
    grigri.wait()
    on_machine(STOPS_WITH_A_NOTE)

    hold("one")
    grigri("stop-machine", "0", "--no-wait")
    assert "waiting for its hooks" in grigri.refused("wait", "0", "--timeout", "1s")
    on_machine("touch /run/go")
    grigri.wait()
    machine = grigri.status()["machines"]["0"]
    statuses = machine, machine["containers"]["0/lxd/0"], grigri.unit("demo/0")
    assert {each["juju-status"]["current"] for each in statuses} == {"stopped"}
    assert libjuju.in_model(grigri, as_libjuju_sees_it) == ("stopped", "stopped", "unknown")
    assert causes(grigri) == [] and "grigri start-machine 0" in grigri("why")
    for command in ("ssh", "0"), ("exec", "--unit", "demo/0", "true"), ("remove-unit", "demo/0"):
        assert "machine 0 is stopped" in grigri.refused(*command, stdin="y\n")

    grigri("start-machine", "0")
    grigri.wait()
    assert hooks() == ["config-changed", "done", "start"]
    on_machine("test -e /var/lib/stopped-cleanly")

    hold("two")
    grigri("stop-machine", "0", "--force")
    grigri("start-machine", "0")
    on_machine("touch /run/go")
    grigri.wait()
    assert hooks() == ["config-changed", "config-changed", "done", "start"]

    grigri.run("ssh", "0/lxd/0", "sudo poweroff")
    eventually(lambda: "is not running" in grigri.run("ssh", "0/lxd/0", "true").stderr)
    grigri("audit", "--fix")
    cure(grigri, "container 0/lxd/0 is powered off")
    assert causes(grigri) == []
