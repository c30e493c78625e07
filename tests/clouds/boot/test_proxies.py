"""What the model's settings make of the user data, and of the files that the user asks for."""

import re
import subprocess

import pytest
import yaml

from grigri.agent.host.apt_mirror import set_apt_mirror
from grigri.clouds.boot.cloud_config import cloud_config, controller_config
from grigri.clouds.boot.proxies import setting_mirror
from grigri.clouds.boot.script import Boot, boot_script
from grigri.domain.errors import Invalid
from grigri.domain.model_config import DEFAULTS
from grigri.operations.models.settings import checked_settings, read_userdata

MIRROR = "http://me:a&b@near.test/os"
UBUNTU = {
    "sources.list": (
        "deb [arch=amd64] http://archive.ubuntu.com/ubuntu/ jammy main\n"
        "deb http://security.ubuntu.com/ubuntu/ jammy-security main\n"
    ),
    "sources.list.d/ubuntu.sources": (
        "Types: deb\nURIs: http://archive.ubuntu.com/ubuntu/\nSuites: noble noble-updates\n\n"
        "Types: deb\nURIs: http://security.ubuntu.com/ubuntu/\nSuites: noble-security\n"
    ),
}


def boot_with(text="", **settings):
    config = DEFAULTS | {key.replace("_", "-"): value for key, value in settings.items()}
    return Boot("u", "0", ("127.0.0.1:1",), "CA", "x", userdata=read_userdata(text), config=config)


def merged(text="", **settings):
    return yaml.safe_load(cloud_config(boot_with(text, **settings)))


def test_cloud_init_refreshes_by_default_and_upgrades_on_request():
    assert merged()["package_update"] is True and "package_upgrade" not in merged()
    assert "package_update" not in merged(enable_os_refresh_update=False)
    assert merged(enable_os_upgrade=True)["package_upgrade"] is True
    assert merged("package_update: false")["package_update"] is False


def test_a_controllers_machine_gets_the_settings_too():
    boot = boot_with(apt_http_proxy="http://proxy.test")
    document = yaml.safe_load(controller_config(boot.userdata, boot.config, ["key"], ("a", "b")))
    assert document["package_update"] and "http://proxy.test" in document["bootcmd"][0]


def test_cloud_init_keeps_the_mirror_unless_the_user_chooses_archives():
    assert merged(apt_mirror=MIRROR)["apt"] == {"preserve_sources_list": True}
    assert merged("apt: {primary: []}", apt_mirror=MIRROR)["apt"] == {"primary": []}


def test_snapd_is_set_up_before_the_users_snap_commands_which_hold_no_password():
    document = merged("snap: {commands: {2: b, 1: a}}", snap_http_proxy=MIRROR)
    first, *rest = document["snap"]["commands"]
    assert (first.startswith("snap "), MIRROR in first, rest) == (True, False, ["a", "b"])


@pytest.mark.parametrize("name", UBUNTU)
def test_the_agent_undoes_the_mirror_that_the_boot_script_set(tmp_path, name):
    sources = tmp_path / "etc/apt" / name
    sources.parent.mkdir(parents=True)
    sources.write_text(UBUNTU[name])
    script = setting_mirror("0", {"apt-mirror": MIRROR}) * 2
    subprocess.run(["sh", "-c", re.sub("(/etc/apt|/var/lib)/", rf"{tmp_path}\g<0>", script)])
    mirrored = re.sub(r"http://\S+", MIRROR, UBUNTU[name])
    assert sources.read_text() == mirrored
    record = tmp_path / "var/lib/juju/agents/machine-0/mirror.json"
    for mirror, expected in [(MIRROR, mirrored), ("", UBUNTU[name]), (MIRROR, mirrored)]:
        set_apt_mirror(tmp_path, record, mirror)
        assert sources.read_text() == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("write_files: {path: /a}", "write_files is not a list"),
        ("write_files: [{content: a}]", "write_files[0] has no usable path"),
        ("write_files: [{path: /a, content: {b: c}}]", "write_files[0].content is not text"),
        ("write_files: [{path: /a, content: a, encoding: b64}]", "is not in its encoding"),
        ("write_files: [{path: /a, permissions: rw}]", "permissions is not a mode"),
        ("ca-certs: [a]", "ca-certs is not a mapping"),
    ],
)
def test_a_bad_file_is_refused_when_set_and_only_reported_if_it_was_stored(text, cause):
    with pytest.raises(Invalid, match=re.escape(cause)):
        checked_settings({"cloudinit-userdata": text}, print)
    assert cause in boot_script(boot_with(text))
