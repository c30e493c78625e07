from dataclasses import replace

import pytest

from grigri.cli.render.status import has_problems, oneline, summary, tabular
from grigri.cli.render.text import printable
from grigri.domain.bases import DEFAULT_BASE
from grigri.domain.charm import Endpoint
from grigri.domain.constraints import Constraints
from grigri.domain.ports import PortRange
from grigri.domain.relations import End
from grigri.domain.status import StatusInfo
from grigri.wire.snapshot import (
    ApplicationStatus,
    CharmSummary,
    MachineStatus,
    ModelSnapshot,
    ModelStatus,
    RelationStatus,
    UnitStatus,
)


def info(state, message=""):
    return StatusInfo(state, message, 0)


def machine(name, agent, instance):
    return MachineStatus(name, "alive", agent, "", instance, "", (), {}, {}, Constraints())


def status_with(agent, instance=("pending",)):
    """Those are the statuses of the container."""
    host = replace(
        machine("0", info("started"), info("running", "Running")),
        addresses=("10.0.0.2",),
        instance_id="i-0",
        base=DEFAULT_BASE,
        hardware={"arch": "amd64", "availability-zone": "a"},
    )
    busy = info("active", "ready"), info("executing", "running config-changed hook")
    waiting = info("waiting", "waiting for machine 0/lxd/0"), info("allocating")
    ports = (PortRange("tcp", 80, 80),)
    units = {
        "web/9": UnitStatus("web/9", "web", "alive", *busy, "0", "10.0.0.2", "", ports, True),
        "web/10": UnitStatus("web/10", "web", "alive", *waiting, "0/lxd/0"),
    }
    charm, none = CharmSummary("local:web-0", "web", 0), Constraints()
    web = ApplicationStatus("web", "alive", info("waiting"), charm, DEFAULT_BASE, none, {}, {}, {})
    peers = (End("web", Endpoint("p", "peer", "p")),)
    return ModelSnapshot(
        revision=1,
        time=0,
        model=ModelStatus(
            "m", "", "", "alive", info("available"), "", "", "local", "", "3.6.9", none
        ),
        machines={"0": host, "0/lxd/0": machine("0/lxd/0", info(*agent), info(*instance))},
        applications={"web": web},
        units=units,
        relations=[RelationStatus(0, "web:p", "alive", info("joined"), peers)],
        remote_applications={},
        offers={},
        storage=[],
    )


FAILED = status_with(("error", "no such image"))


def test_the_tables_have_jujus_columns():
    assert (
        tabular(FAILED, "c", "12:00:00", relations=True, color=False)
        == """\
Model  Controller  Cloud/Region  Version  SLA          Timestamp
m      c           local         3.6.9    unsupported  12:00:00

App  Version  Status   Scale  Charm  Channel  Rev  Exposed  Message
web           waiting    1/2  web               0  no

Unit    Workload  Agent       Machine  Public address  Ports   Message
web/9*  active    executing   0        10.0.0.2        80/tcp  (config-changed) ready
web/10  waiting   allocating  0/lxd/0                          waiting for machine 0/lxd/0

Machine  State    Address   Inst id  Base          AZ  Message
0        started  10.0.0.2  i-0      ubuntu@24.04  a   Running
0/lxd/0  error              pending                    no such image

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


def test_only_a_failure_is_a_problem():
    assert has_problems(FAILED)
    assert not has_problems(status_with(("pending", "launching")))


def tables(status, color):
    return tabular(status, "c", "", relations=False, color=color)


@pytest.mark.parametrize("render", [tables, oneline, summary])
class TestEveryFormat:
    def test_a_providers_failure_is_an_error_though_the_agent_is_pending(self, render):
        status = status_with(("pending",), ("provisioning error", "no such image"))
        last = render(status, False).splitlines()[-1]
        assert "error" in last
        assert last.endswith("no such image")

    def test_a_long_message_stays_in_one_row_with_its_cause(self, render):
        message = "\x1b[2Jlaunch\n" + "step\r\n" * 400 + "\x1b[31mno such image\x1b[0m\x07"
        text = render(status_with(("error", message)), False)
        assert text.count("\n") == render(FAILED, False).count("\n")
        assert text.endswith("no such image\n")
        assert text == printable(text)

    def test_colour_changes_nothing_else(self, render):
        assert "\x1b[31merror" in render(FAILED, True)
        assert printable(render(FAILED, True)) == render(FAILED, False)
