"""The merged user data. tests/e2e/test_hosted_containers.py gives it to real cloud-init."""

import yaml

from grigri.clouds.boot.cloud_config import cloud_config
from grigri.clouds.boot.script import Boot, runcmd_script
from grigri.controller.daemon.certificates import new_authority
from grigri.operations.models.settings import read_userdata

CA_CERT, _ = new_authority("test")


def boot_with(text):
    addresses, keys = ("10.0.0.1:17070",), ("model-key",)
    return Boot("u" * 36, "0/lxd/1", addresses, CA_CERT, "x" * 64, "h", keys, read_userdata(text))


def merged(text):
    return yaml.safe_load(cloud_config(boot_with(text)))


def test_other_keys_and_packages_pass_through():
    document = merged("ntp: {enabled: true}\nmotd: '22:22'\npackages: [a, [b, 1.10]]")
    assert (document["ntp"], document["motd"]) == ({"enabled": True}, "22:22")
    assert document["packages"] == ["a", ["b", "1.10"]]


def test_the_script_reaches_cloud_init_whole_whatever_it_holds():
    text = r'postruncmd: ["echo 🧗 \t\r\x85\u2028 \n\n  x "]'
    assert merged(text).keys() == {"users", "runcmd"}
    assert merged(text)["runcmd"] == [runcmd_script(boot_with(text))]


def test_the_login_keeps_its_sudo_and_keys_beside_the_users_own():
    own = "{name: ubuntu, sudo: false, shell: /bin/zsh, ssh_authorized_keys: [own-key]}"
    login, *others = merged(f"users: [default, {own}, {{name: alice}}]")["users"]
    assert others == ["default", {"name": "alice"}]
    assert login == {
        "name": "ubuntu",
        "shell": "/bin/zsh",
        "groups": [
            "adm",
            "audio",
            "cdrom",
            "dialout",
            "dip",
            "floppy",
            "netdev",
            "plugdev",
            "sudo",
            "video",
        ],
        "sudo": "ALL=(ALL) NOPASSWD:ALL",
        "ssh_authorized_keys": ["model-key", "own-key"],
    }


def test_ec2s_16_kb_leave_room_for_the_users_part():
    assert len(cloud_config(boot_with(""))) < 7 * 1024
    fullest = boot_with("{bootcmd: [ls], packages: [a], postruncmd: [ls]}")
    assert len(cloud_config(fullest)) < 11 * 1024
