"""The boot script on a real local machine with systemd, against a stand-in controller."""

import io
import json
import shlex
import shutil
import ssl
import subprocess
import sys
import zipfile
from dataclasses import replace

import pytest

from grigri import JUJU_VERSION
from grigri.clouds.boot.script import Boot, boot_script
from grigri.clouds.local.boot import system
from grigri.controller.daemon.agent_software import build_agent
from grigri.controller.daemon.certificates import new_authority, new_server_identity
from grigri.domain.managed_files import BOOT_LOCK
from grigri.operations.models.settings import read_userdata
from grigri.wire.agent import ReportBoot, ReportMachine
from tests.agent.stand_in import StandIn
from tests.support.cli import AS_ROOT
from tests.support.local_machines import cloud_in, context_in, launch_spec
from tests.support.sandboxes import require_sandboxes
from tests.support.services import require
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

CA_CERT, CA_KEY = new_authority("test")
AGENT = "$(systemctl show --property MainPID --value jujud-machine-0)"


@pytest.fixture
def boot(tmp_path):
    require_sandboxes()
    (tmp_path / "server.pem").write_text(new_server_identity(CA_CERT, CA_KEY))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "server.pem")
    address = context_in(tmp_path).agent_socket
    address.parent.mkdir(parents=True)
    controller, cloud = StandIn(tmp_path, address, tls), cloud_in(tmp_path)
    addresses = ("unix:/run/absent", *cloud.controller_addresses([]))

    def launch(before="", userdata="", software=b""):
        facts = Boot("uuid", "0", addresses, CA_CERT, "boot", userdata=read_userdata(userdata))
        script = boot_script(facts)
        cloud.open()
        spec = launch_spec("first", before + script)
        if software:
            spec = replace(spec, boot=replace(facts, software=software))
        return controller, cloud.launch(spec), script

    yield launch
    cloud.clear()
    controller.close()


@pytest.mark.parametrize("preinstalled", [False, True])
def test_a_host_becomes_a_machine_whose_agent_survives_a_kill(boot, preinstalled):
    controller, instance, script = boot(software=build_agent() * preinstalled)
    controller.deploy("app/0", "network-get db --bind-address > /root/bound")
    assert controller.settled("app/0").state == "idle"
    stages = [report.stage for report in controller.sent(ReportBoot)]
    assert stages == ([] if preinstalled else ["downloading the agent", "starting the agent"])
    assert controller.sent(ReportMachine)[0].hostname == "first"

    def output(command):
        results = controller.run("0", f"{AS_ROOT}set -e\n{command}", parallel=True).results
        assert results["return-code"] == 0, results
        return results.get("stdout", "").strip()

    assert output("cat /root/bound") == instance.addresses[0]
    assert output("/var/lib/juju/tools/machine-0/jujud version").startswith(f"{JUJU_VERSION}-")
    assert output("cd /var/lib/juju/agents/machine-0; stat -c %a agent.conf password") == "600\n600"
    assert output("juju-exec app/0 is-leader") == "True"
    assert int(output(f"awk '/VmRSS/ {{print $2}}' /proc/{AGENT}/status")) < 30 * 1024
    assert output(script) == ""
    assert controller.run("0", f"{AS_ROOT}kill -9 {AGENT}; sleep 60").status == "failed"
    assert output("systemctl is-enabled jujud-machine-0") == "enabled"


def test_a_preinstalled_agent_starts_early_and_waits_for_the_system(boot, monkeypatch):
    held = f"until ls -l /proc/{AGENT}/fd | grep -q {BOOT_LOCK}; do sleep 0.05; done"
    monkeypatch.setattr(system, "_ADD_USER", f"{held}\n{system._ADD_USER}")
    controller, _, _ = boot(software=build_agent())
    controller.deploy("app/0", "systemctl is-active basic.target && id ubuntu")
    assert controller.settled("app/0").state == "idle"


def test_the_users_commands_come_before_the_agent_even_if_it_could_be_preinstalled(boot):
    userdata = "preruncmd: ['test ! -e /var/lib/juju/tools', 'false']"
    controller, _, _ = boot(userdata=userdata, software=build_agent())
    assert warnings_of(controller) == ["cloudinit-userdata: preruncmd[1] exited 1"]


def test_a_boot_that_cannot_go_on_says_why(boot):
    controller, _, _ = boot(before="mkdir -p /var/lib/juju; touch /var/lib/juju/tools\n")
    [report] = eventually(lambda: [each for each in controller.sent(ReportBoot) if each.failure])
    assert report.stage == "downloading the agent"
    assert "/var/lib/juju/tools" in report.failure


def test_a_host_without_python_says_so(boot):
    require(shutil.which("curl"), "curl")
    controller, _, _ = boot(
        before="rm -f /usr/bin/apt-get /usr/bin/python3 /usr/local/bin/python3\n"
    )
    [report] = eventually(lambda: controller.sent(ReportBoot))
    assert report.failure.startswith("python3 is missing")


def warnings_of(controller):
    """Each once, as a real controller keeps them."""
    eventually(lambda: controller.sent(ReportMachine))
    return list(dict.fromkeys(each.warning for each in controller.sent(ReportBoot) if each.warning))


def test_entries_join_and_see_each_others_status_as_in_runcmd(boot):
    entries = [
        *("false", "# only a comment", "echo $? >/tmp/said"),
        *("case a in", "a) echo case >>/tmp/said;;", "esac"),
        *("cat >>/tmp/said <<END", "document", "END"),
        *("echo one \\", "line >>/tmp/said"),
        *("set -e", "sh -c 'exit 4'", "echo skipped >>/tmp/said"),
    ]
    controller, _, script = boot(userdata=json.dumps({"postruncmd": entries}))
    assert warnings_of(controller) == [
        "cloudinit-userdata: postruncmd[0] exited 1",
        "cloudinit-userdata: postruncmd[12] exited 4 and ended the shell",
    ]
    again = controller.run("0", f"{AS_ROOT}sh -c {shlex.quote(script)} && cat /tmp/said").results
    assert again["stdout"] == "1\ncase\ndocument\none line\n"


def test_a_failing_bootcmd_package_or_preruncmd_stops_nothing(boot):
    userdata = "{bootcmd: [exit 2], packages: [absent], preruncmd: ['false']}"
    controller, _, _ = boot("rm -f /etc/apt/sources.list /etc/apt/sources.list.d/*\n", userdata)
    assert warnings_of(controller) == [
        "cloudinit-userdata: bootcmd[0] exited 2 and ended the shell",
        "cloudinit-userdata: packages exited 100: E: Unable to locate package absent",
        "cloudinit-userdata: preruncmd[0] exited 1",
    ]


def test_the_zipapp_is_the_same_in_every_process():
    program = (
        "import sys; from grigri.controller.daemon.agent_software import build_agent;"
        "sys.stdout.buffer.write(build_agent()); assert 'grigri.agent' not in sys.modules"
    )
    assert subprocess.check_output([sys.executable, "-c", program]) == build_agent()


def test_a_python_of_another_version_runs_the_zipapps_source(tmp_path):
    with (
        zipfile.ZipFile(io.BytesIO(build_agent())) as built,
        zipfile.ZipFile(tmp_path / "agent.pyz", "w") as foreign,
    ):
        for name in built.namelist():
            content = built.read(name)
            foreign.writestr(name, b"\0\0" + content[2:] if name.endswith(".pyc") else content)
    version = subprocess.check_output([sys.executable, "-IS", tmp_path / "agent.pyz", "version"])
    assert version.decode().startswith(JUJU_VERSION)
