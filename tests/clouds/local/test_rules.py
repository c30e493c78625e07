import pytest

from grigri.clouds.local.host import check_release
from grigri.clouds.local.identities import Identity
from grigri.clouds.local.prerequisites import command_for, unmet_by_kernel, unmet_for_features
from grigri.clouds.local.rules import check_wish
from grigri.clouds.protocol import PermanentFailure
from grigri.domain.bases import DEFAULT_BASE, Base
from grigri.domain.cloud import MachineWish
from grigri.domain.constraints import parse_constraints
from grigri.domain.errors import Unsupported
from tests.support.local_machines import cloud_in, launch_spec
from tests.support.sandboxes import require_sandboxes

APPARMOR = "sys/kernel/apparmor_restrict_unprivileged_userns"
SNAP_PROFILE = "etc/apparmor.d/usr.lib.snapd.snap-confine.real"
NAMESPACES = "sys/kernel/security/apparmor/policy/namespaces"


def check(constraints="", **rest):
    return check_wish(MachineWish(DEFAULT_BASE, parse_constraints(constraints), **rest), "amd64")


def simulated_kernel(root, changes):
    files = {"sys/kernel/osrelease": "6.8.0-31-generic", "filesystems": "nodev\toverlay"}
    for name, text in (files | changes).items():
        (root / "proc" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "proc" / name).write_text(f"{text}\n")
    return root


def test_a_directive_is_refused_with_what_the_cloud_takes():
    with pytest.raises(Unsupported, match=r'"zone=a"; it takes machine ids and containers'):
        check(directive="zone=a")


def test_another_architecture_is_refused():
    with pytest.raises(Unsupported, match="cannot run arm64 machines on this amd64 host"):
        check("arch=arm64")


def test_what_is_ignored_is_named():
    assert check("arch=amd64 mem=", container="lxd") == []
    assert check("mem=4G cores=2") == ["the local cloud ignores these constraints: cores, mem"]
    assert check("mem=4G cores=2 root-disk=9G", container="kvm") == []


def test_userdata_that_needs_cloud_init_is_named():
    assert check(userdata_keys=("packages", "preruncmd", "postruncmd")) == []
    (warning,) = check(userdata_keys=("packages", "write_files", "ntp"))
    assert warning.endswith('ignore these keys of cloudinit-userdata: "ntp"')


def test_a_base_whose_image_is_gone_is_not_launched_on_the_hosts_root(tmp_path):
    require_sandboxes()
    cloud = cloud_in(tmp_path)
    try:
        with pytest.raises(PermanentFailure, match=r"no image of other@1; run 'grigri add-image"):
            cloud.launch(launch_spec("one", base=Base("other", "1")))
        assert cloud.instances() == []
    finally:
        cloud.clear()


@pytest.mark.parametrize(
    ("changes", "cure"),
    [
        ({"sys/user/max_user_namespaces": 0}, "user.max_user_namespaces=15000"),
        ({"sys/kernel/unprivileged_userns_clone": 0}, "kernel.unprivileged_userns_clone=1"),
        ({APPARMOR: 1}, "kernel.apparmor_restrict_unprivileged_userns=0"),
        ({"filesystems": "\text4"}, "modprobe overlay"),
    ],
)
def test_a_kernel_that_forbids_sandboxes_is_refused_with_the_cure(tmp_path, changes, cure):
    lacks = list(unmet_by_kernel(simulated_kernel(tmp_path, changes), privileged=False))
    assert cure in command_for(lacks)


def test_a_kernel_that_is_too_old_is_refused():
    with pytest.raises(PermanentFailure, match=r"5\.14 or later"):
        check_release("5.4.0-42-generic")


def test_apparmor_does_not_restrict_root(tmp_path):
    assert list(unmet_by_kernel(simulated_kernel(tmp_path, {APPARMOR: 1}), privileged=True)) == []


@pytest.mark.parametrize(
    ("uid", "present", "needs_command"),
    [
        (1000, [SNAP_PROFILE], True),
        (1000, [SNAP_PROFILE, f"{NAMESPACES}/grigri"], False),
        (1000, [], False),
        (0, [SNAP_PROFILE, f"{NAMESPACES}/other"], False),  # root makes the namespace itself
        (0, [SNAP_PROFILE], True),
    ],
)
def test_the_hosts_profile_for_snaps_needs_a_namespace(tmp_path, uid, present, needs_command):
    for name in ("sys/module/apparmor/parameters/enabled", *present):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("Y\n")
    lacks = unmet_for_features(Identity(uid, uid, (100000, 100000)), tmp_path)
    assert ("apparmor_parser -r /etc/apparmor.d/grigri" in command_for(lacks)) == needs_command


def test_a_root_filesystem_without_systemd_is_refused(tmp_path):
    require_sandboxes()
    with pytest.raises(PermanentFailure, match=r"^cannot use the local cloud: .*install systemd"):
        cloud_in(tmp_path / "data", lower=tmp_path).open()


def test_a_token_that_is_not_a_plain_name_makes_nothing(tmp_path):
    with pytest.raises(PermanentFailure, match="cannot name a machine"):
        cloud_in(tmp_path).launch(launch_spec("one", token="../one"))
    assert list(tmp_path.iterdir()) == []
