"""cloudinit-userdata through the real command line, on local machines that boot side by side."""

import json
import textwrap

import pytest

from tests.support.shell_charms import write_shell_charm
from tests.support.why import cure

# Stands in for systemctl, which has no such service here, and records its arguments.
SPY = r"""
preruncmd:
  - mkdir /tmp/spy; export PATH=/tmp/spy:$PATH
  - printf '#!/bin/sh\nprintf "<%%s>" "$@" >/tmp/arguments\n' >/tmp/spy/systemctl
  - chmod +x /tmp/spy/systemctl
"""
LISTS = f"""{SPY}
postruncmd:
  - [ systemctl, restart, snap.lxd.daemon.service ]
  - [ touch, "/tmp/a b; touch /tmp/c" ]
  - [ sleep, 1 ]
  - [ install, -m, 0640, /dev/null, "/tmp/it's $HOME" ]
  - [ /usr/bin/systemctl, restart, jujud-machine-0 ]
  - sleep 1; touch /tmp/last
""".replace("preruncmd:", "preruncmd:\n  - mkdir -p '/tmp/a b; touch /tmp'")
STRING = f"{SPY}postruncmd:\n  - systemctl restart snap.lxd.daemon.service\n"
ONE_SHELL = """\
bootcmd:
  - echo boot >/tmp/order
  - |
    mkdir -p /srv/apt/p/DEBIAN; cd /srv/apt
    printf 'Package: rope\\nVersion: 1.10\\nArchitecture: all\\nDescription: d\\n' >p/DEBIAN/control
    printf '#!/bin/sh\\necho package >>/tmp/order\\n' >p/DEBIAN/postinst; chmod +x p/DEBIAN/postinst
    dpkg-deb -b p rope.deb
    (cat p/DEBIAN/control; echo Filename: ./rope.deb; stat -c 'Size: %s' rope.deb) >Packages
    echo SHA256: $(sha256sum <rope.deb | cut -c-64) >>Packages
    rm -f /etc/apt/sources.list.d/*
    echo 'deb [trusted=yes] file:/srv/apt ./' >/etc/apt/sources.list
packages: [[rope, 1.10]]
preruncmd:
  - set +xe
  - cd /tmp
  - export A=1
  - test -e /var/lib/juju/tools || echo pre >>order
postruncmd:
  - test -e /var/lib/juju/tools && echo post $A >>order
  - |
    cat >>order <<END
    here $A
    END
"""
HOOK = "test $hook != install || cp /tmp/last /tmp/seen-by-hook"
MACHINES = {
    "lists": LISTS,
    "string": STRING,
    "one shell": ONE_SHELL,
    "saved on windows": "\ufeff#cloud-config\r\npostruncmd:\r\n  - |\r\n    touch /tmp/clean\r\n",
    "failing": """postruncmd: ["true", "sh -c 'echo no luck; exit 3'", "touch /tmp/after"]""",
    "exit": 'postruncmd: ["exit 3", "touch /tmp/after"]',
    "open quote": """postruncmd: ["true", "echo 'oops", [touch, /tmp/after]]""",
    "early exit": 'preruncmd: ["exit 7"]',
    "empty": "",
}


@pytest.fixture(scope="module")
def booted(shared_model, tmp_path_factory):
    """Each machine's id and status, by its name above. The first has a unit from the start."""
    grigri, folder = shared_model, tmp_path_factory.mktemp("userdata")
    pid = grigri.controller_pid()
    ids = {name: str(number) for number, name in enumerate(MACHINES)}
    for name, text in MACHINES.items():
        if name == "string":
            file = folder / "config.yaml"
            file.write_text("cloudinit-userdata: |\n" + textwrap.indent(text, "  "))
            grigri("model-config", file)
        else:
            grigri("model-config", f"cloudinit-userdata={text}")
        if name == "lists":
            grigri("deploy", write_shell_charm(folder / "charm", HOOK))
        else:
            grigri("add-machine")
        grigri.run("wait", ids[name], "--timeout", "120s")  # a launch reads the setting anew
    machines = grigri.status()["machines"]
    assert grigri.controller_pid() == pid
    return {name: (number, machines[number]["juju-status"]) for name, number in ids.items()}


@pytest.fixture
def on(shared_model, booted):
    return lambda name, command: shared_model.shell(booted[name][0], command).strip()


def state(booted, name):
    status = booted[name][1]
    return status["current"], status.get("message", "")


@pytest.mark.parametrize("name", ["lists", "string"])
def test_a_command_runs_with_exactly_its_arguments(booted, on, name):
    assert state(booted, name) == ("started", "")
    assert on(name, "cat /tmp/arguments") == "<restart><snap.lxd.daemon.service>"


def test_a_word_of_a_list_is_never_shell_syntax(on):
    assert on("lists", "ls '/tmp/a b; touch /tmp'; test ! -e /tmp/c") == "c"


def test_a_number_is_taken_as_it_was_written(on):
    assert on("lists", "stat -c '%a %n' /tmp/it*") == "640 /tmp/it's $HOME"


def test_no_hook_runs_before_postruncmd_has_ended(on):
    assert on("lists", "ls /tmp/seen-by-hook") == "/tmp/seen-by-hook"


def test_the_parts_run_in_order_and_share_one_shell(booted, on):
    assert state(booted, "one shell") == ("started", "")
    order = on("one shell", "cat /tmp/order").splitlines()
    assert order == ["boot", "package", "pre", "post 1", "here 1"]


def test_a_header_a_bom_and_crlf_change_nothing(on):
    assert on("saved on windows", "ls /tmp/clean") == "/tmp/clean"


def test_an_empty_value_is_as_unset(booted, on):
    assert state(booted, "empty") == ("started", "")
    assert on("empty", "ls /var/log/grigri-*") == "/var/log/grigri-boot.log"


def test_a_failing_entry_stops_nothing_and_is_shown(shared_model, booted, on):
    message = "cloudinit-userdata: postruncmd[1] exited 3: no luck"
    assert state(booted, "failing") == ("started", message)
    assert message in shared_model("status")
    assert message in shared_model("why", booted["failing"][0])
    assert on("failing", "ls /tmp/after") == "/tmp/after"


@pytest.mark.parametrize(
    ("name", "fault"),
    [("exit", "postruncmd[0] exited 3"), ("open quote", "postruncmd[1] exited 2")],
)
def test_an_entry_that_ends_the_shell_is_named_and_skips_the_rest(booted, on, name, fault):
    current, message = state(booted, name)
    assert current == "started"
    assert message.startswith(f"cloudinit-userdata: {fault} and ended the shell")
    assert on(name, "test -e /tmp/after || echo skipped") == "skipped"


def test_a_preruncmd_that_ends_the_shell_fails_the_machine_after_one_launch(shared_model, booted):
    message = "cloudinit-userdata: preruncmd[0] exited 7 and ended the shell"
    number = booted["early exit"][0]
    assert state(booted, "early exit") == ("error", message)
    assert message in shared_model.refused("wait", number)
    log = shared_model.json("show-status-log", "--type", "machine", number)
    assert [each["message"] for each in log].count("launching") == 1

    cure(shared_model, message)  # The setting is empty by now.
    shared_model.wait(number)


def test_each_machine_has_its_one_instance(shared_model, booted):
    instances = {each["instance-id"] for each in shared_model.status()["machines"].values()}
    assert len(instances) == len(booted)
    assert shared_model.run("audit").returncode == 0


REFUSALS = {
    "postruncmd:\n  - echo note: done": "postruncmd[0] is a mapping, not a command; quote the line",
    "postruncmd: ls": "postruncmd is a string, not a list",
    "postruncmd: {a: b}": "postruncmd is a mapping, not a list",
    "postruncmd: [ls, [echo, [a]]]": "postruncmd[1][1] is a list, not an argument",
    "packages: []\npostruncmd: a: b": "the value, line 2: invalid YAML",
    "- ls": "the top level is a list, not a mapping",
    "runcmd: [ls]": "runcmd is not allowed; use preruncmd or postruncmd",
}


def test_a_bad_value_is_refused_and_the_old_one_stays(grigri):
    grigri("model-config", "cloudinit-userdata=postruncmd: [ls]")
    for text, cause in REFUSALS.items():
        refusal = grigri.refused("model-config", f"cloudinit-userdata={text}")
        assert f"cannot set cloudinit-userdata: {cause}" in refusal
    assert grigri("model-config", "cloudinit-userdata").strip() == "postruncmd: [ls]"


def test_every_way_to_give_the_value_checks_it_alike(grigri, tmp_path):
    text, cause = next(iter(REFUSALS.items()))
    file = tmp_path / "config.yaml"
    file.write_text(json.dumps({"cloudinit-userdata": text}))
    for given in (f"cloudinit-userdata={text}", file):
        for command in (["model-config"], ["add-model", "never", "--config"], ["model-defaults"]):
            assert f"cannot set cloudinit-userdata: {cause}" in grigri.refused(*command, given)
    assert "never" not in grigri("models")
    assert "postruncmd" not in grigri("model-defaults") + grigri("model-config")


def test_a_key_that_needs_cloud_init_draws_a_warning(grigri):
    grigri("model-config", "cloudinit-userdata={timezone: UTC, postruncmd: [ls]}")
    warning = grigri.run("add-machine").stderr
    assert "timezone" in warning and "postruncmd," not in warning
