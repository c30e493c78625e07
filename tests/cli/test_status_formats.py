import pytest

from grigri.cli.render.status_digests import oneline, summary
from grigri.cli.render.status_tables import tabular
from grigri.cli.render.text import printable


def condition(current, message=""):
    return {"current": current, "message": message}


def status_with(container):
    unit = {
        "workload-status": condition("active", "ready"),
        "juju-status": condition("executing", "running config-changed hook"),
        "leader": True,
        "machine": "0",
        "public-address": "10.0.0.2",
        "open-ports": ["80/tcp"],
    }
    waiting = {
        "workload-status": condition("waiting", "waiting for machine 0/lxd/0"),
        "juju-status": condition("allocating"),
        "machine": "0/lxd/0",
    }
    return {
        "model": {"name": "m", "controller": "c", "cloud": "local", "version": "3.6.9"},
        "machines": {
            "0": {
                "juju-status": condition("started"),
                "machine-status": condition("running", "Running"),
                "dns-name": "10.0.0.2",
                "instance-id": "i-0",
                "base": {"name": "ubuntu", "channel": "24.04"},
                "hardware": "arch=amd64 availability-zone=a",
                "containers": {"0/lxd/0": container},
            }
        },
        "applications": {
            "web": {
                "charm-name": "web",
                "charm-rev": 0,
                "application-status": condition("waiting"),
                "units": {"web/10": waiting, "web/9": unit},
            }
        },
    }


FAILED = status_with({"juju-status": condition("error", "no such image")})
PEERS = {"provider": "web:p", "requirer": "web:p", "interface": "p", "type": "peer"}


def test_the_tables_have_jujus_columns():
    assert (
        tabular(FAILED, [{**PEERS, "status": "joined"}], color=False)
        == """\
Model  Controller  Cloud/Region  Version
m      c           local         3.6.9

App  Version  Status   Scale  Charm  Channel  Rev  Exposed  Message
web           waiting    1/2  web               0  no

Unit    Workload  Agent       Machine  Public address  Ports   Message
web/9*  active    executing   0        10.0.0.2        80/tcp  (config-changed) ready
web/10  waiting   allocating  0/lxd/0                          waiting for machine 0/lxd/0

Machine  State    Address   Inst id  Base          AZ  Message
0        started  10.0.0.2  i-0      ubuntu@24.04  a   Running
0/lxd/0  error                                         no such image

Integration provider  Requirer  Interface  Type  Message
web:p                 web:p     p          peer
"""
    )


def test_oneline_gives_each_unit_and_each_failed_machine():
    assert oneline(FAILED, color=False).splitlines() == [
        "- web/9: 10.0.0.2 (agent:executing, workload:active) 80/tcp",
        "- web/10:  (agent:allocating, workload:waiting)",
        "- machine 0/lxd/0: error: no such image",
    ]


def test_the_summary_counts_a_failed_container():
    lines = [" ".join(line.split()) for line in summary(FAILED, color=False).splitlines()]
    assert lines[0] == "Running on subnets: 10.0.0.0/8"
    assert lines[2:5] == ["# Machines: (2)", "error: 1", "started: 1"]


def tables(status, color):
    return tabular(status, [], color)


@pytest.mark.parametrize("render", [tables, oneline, summary])
class TestEveryFormat:
    def test_a_providers_failure_is_an_error_though_the_agent_is_pending(self, render):
        container = {
            "juju-status": condition("pending"),
            "machine-status": condition("provisioning error", "no such image"),
        }
        last = render(status_with(container), False).splitlines()[-1]
        assert "error" in last
        assert last.endswith("no such image")

    def test_a_long_message_stays_in_one_row_with_its_cause(self, render):
        message = "\x1b[2Jlaunch\n" + "step\r\n" * 400 + "\x1b[31mno such image\x1b[0m\x07"
        text = render(status_with({"juju-status": condition("error", message)}), False)
        assert text.count("\n") == render(FAILED, False).count("\n")
        assert text.endswith("no such image\n")
        assert text == printable(text)

    def test_colour_changes_nothing_else(self, render):
        assert "\x1b[31merror" in render(FAILED, True)
        assert printable(render(FAILED, True)) == render(FAILED, False)
