import pytest

from grigri.domain.errors import Invalid
from grigri.domain.lxd_profile import check_allowed, read_profile


def check(*, force=False, **document):
    profile = read_profile(document)
    check_allowed(profile, force=force)
    return profile


@pytest.mark.parametrize("kind", ["unix-char", "unix-block", "gpu", "usb"])
def test_the_devices_that_juju_allows_need_no_force(kind):
    assert check(devices={"d": {"type": kind}}).devices == {"d": {"type": kind}}


@pytest.mark.parametrize(
    ("document", "fault"),
    [
        ({"devices": {"d": {"type": "disk"}}}, 'device type "disk"'),
        ({"config": {"boot.autostart": True}}, 'config value "boot.autostart"'),
        ({"config": {"limits.cpu": 2}}, 'config value "limits.cpu"'),
        ({"config": {"migration.stateful": True}}, 'config value "migration.stateful"'),
    ],
)
def test_what_juju_guards_needs_force(document, fault):
    with pytest.raises(Invalid, match=f"contains {fault}; use --force"):
        check(**document)
    assert check(force=True, **document)


@pytest.mark.parametrize(
    ("document", "fault"),
    [
        ({"devices": {"d": {"path": "/dev/kvm"}}}, 'device "d" has no type'),
        ({"config": {"cloud-init.user-data": ""}}, "grigri sets that"),
        ({"config": ["a"]}, "config is not a mapping"),
    ],
)
def test_what_cannot_work_is_refused_even_with_force(document, fault):
    with pytest.raises(Invalid, match=fault):
        check(force=True, **document)
