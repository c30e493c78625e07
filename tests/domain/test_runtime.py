"""Which base a machine runs, on a cloud like the local one and on a cloud that has every image."""

from dataclasses import dataclass

import pytest

from grigri.domain.bases import DEFAULT_BASE, Base, Runtime
from grigri.domain.errors import GrigriError
from grigri.domain.images import has_official_image
from grigri.domain.runtime import BasePolicy, BaseRequest, choose_runtime

FOCAL, JAMMY, NOBLE, RESOLUTE = (Base("ubuntu", f"{year}.04") for year in (20, 22, 24, 26))
HOST, TRIXIE = Base("debian", "12"), Base("debian", "13")
ONLINE, OFFLINE = BasePolicy(download=True), BasePolicy()
SUBSTITUTE = BasePolicy(substitute=True, download=True)


@dataclass
class Local:
    images: tuple = ()
    host: Base = HOST

    def runtime(self, base):
        if base in self.images:
            return Runtime(base, base.python, "amd64")
        official = base not in (None, self.host) and has_official_image(base)
        cure = "add it" if official else None
        return Runtime(self.host, self.host.python, "amd64", cure, True, official)


class Public:
    def runtime(self, base):
        return Runtime(base or DEFAULT_BASE, (base or DEFAULT_BASE).python, "amd64")


def outcome(cloud, policy, **request):
    warnings = []
    try:
        runtime = choose_runtime(cloud, BaseRequest(**request), policy, warnings.append)
    except GrigriError as error:
        return f"refused: {error}"
    return "; ".join([f"{'download' if runtime.needs_image else 'run'} {runtime.base}", *warnings])


@pytest.mark.parametrize(
    ("policy", "request_", "expected"),
    [
        (ONLINE, {}, "run debian@12"),
        (ONLINE, {"asked": JAMMY}, "download ubuntu@22.04"),
        (ONLINE, {"asked": HOST}, "run debian@12"),
        (ONLINE, {"supported": [JAMMY], "wants_own": True}, "download ubuntu@22.04"),
        (ONLINE, {"supported": [FOCAL, JAMMY], "wants_own": True}, "download ubuntu@22.04"),
        (ONLINE, {"supported": [NOBLE], "python": "3.12"}, "download ubuntu@24.04"),
        (
            SUBSTITUTE,
            {"asked": JAMMY},
            "run debian@12; the machines will run debian@12 in place of ubuntu@22.04",
        ),
        (
            ONLINE,
            {"supported": [NOBLE]},
            "run debian@12; the charm is made for ubuntu@24.04, and its machines will run "
            "debian@12; for its own base, add --base ubuntu@24.04 to download it",
        ),
        (
            OFFLINE,
            {"supported": [NOBLE], "wants_own": True},
            "run debian@12; the charm is made for ubuntu@24.04, and its machines will run "
            "debian@12; for its own base, add it",
        ),
        (
            OFFLINE,
            {"supported": [NOBLE, JAMMY]},
            "run debian@12; the charm is made for ubuntu@24.04 or ubuntu@22.04, and its machines "
            "will run debian@12; for its own base, add it",
        ),
    ],
)
def test_without_an_image(policy, request_, expected):
    assert outcome(Local(), policy, **request_) == expected


@pytest.mark.parametrize(("policy", "base"), [(OFFLINE, JAMMY), (ONLINE, TRIXIE), (ONLINE, FOCAL)])
@pytest.mark.parametrize("force", [False, True])
def test_a_base_that_is_asked_for_and_cannot_be_had_is_refused(policy, base, force):
    said = outcome(Local(), policy, asked=base, force=force)
    assert said.startswith(f"refused: this cloud has no image of {base}; ")
    assert "substitute-host-base=true" in said


def test_a_machine_that_exists_is_not_taken_for_the_base_that_is_asked_for():
    request = {"asked": NOBLE, "supported": [JAMMY, NOBLE]}
    for present in (HOST, JAMMY):
        said = outcome(Local((JAMMY, NOBLE)), ONLINE, present=present, **request)
        assert said.startswith(f"refused: the machine runs {present}, not ubuntu@24.04")
    assert outcome(Local(), SUBSTITUTE, present=HOST, **request).startswith("run debian@12")


def test_an_application_on_the_hosts_system_stays_there_when_its_image_arrives():
    said = outcome(Local((NOBLE,)), ONLINE, present=HOST, supported=[NOBLE], wants_own=True)
    assert said.startswith("run debian@12")


def test_a_host_whose_python_is_too_old_gets_the_charms_image():
    assert outcome(Local(host=FOCAL), ONLINE, supported=[JAMMY]) == "download ubuntu@22.04"


@pytest.mark.parametrize(
    ("cloud", "supported", "base"),
    [
        (Local((JAMMY,)), [NOBLE, JAMMY], JAMMY),
        (Local(host=JAMMY), [NOBLE, JAMMY], JAMMY),
        (Public(), [RESOLUTE, JAMMY, NOBLE], NOBLE),
        (Public(), [FOCAL, RESOLUTE, JAMMY], RESOLUTE),
    ],
)
def test_of_a_charms_bases_one_at_hand_comes_first_then_the_default(cloud, supported, base):
    assert outcome(cloud, ONLINE, supported=supported, wants_own=True) == f"run {base}"


def test_a_base_that_the_charm_does_not_list_needs_force():
    request = {"asked": JAMMY, "supported": [NOBLE]}
    assert "does not support the base ubuntu@22.04" in outcome(Public(), ONLINE, **request)
    assert outcome(Public(), ONLINE, force=True, **request) == "run ubuntu@22.04"
