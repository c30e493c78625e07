import pytest

from grigri.domain.constraints import parse_constraints
from grigri.domain.errors import Invalid
from grigri.domain.instance_types import InstanceType, choose_type
from grigri.domain.resource_tags import parse_resource_tags

TYPES = [
    InstanceType("nano", "amd64", 1, 512, 1),
    InstanceType("small", "amd64", 2, 2048, 4),
    InstanceType("wide", "amd64", 8, 4096, 20),
    InstanceType("deep", "amd64", 2, 16384, 12),
    InstanceType("arm", "arm64", 2, 2048, 3),
    InstanceType("gpu", "amd64", 64, 65536, 2, on_request=True),
]


@pytest.mark.parametrize(
    ("constraints", "name"),
    [
        ("", "small"),
        ("mem=256M", "nano"),
        ("mem=3G", "deep"),
        ("cores=3", "wide"),
        ("arch=arm64", "arm"),
        ("instance-type=gpu", "gpu"),
        ("instance-type=arm", "arm"),
    ],
)
def test_the_cheapest_type_that_fits_is_chosen(constraints, name):
    assert choose_type(TYPES, parse_constraints(constraints)).name == name


@pytest.mark.parametrize(
    ("constraints", "error"),
    [
        ("cores=9", 'meets the constraints "cores=9"'),
        ("instance-type=smal", "try small"),
        ("instance-type=arm arch=amd64", "arm is arm64, not amd64"),
    ],
)
def test_constraints_that_no_type_meets_are_refused(constraints, error):
    with pytest.raises(Invalid, match=error):
        choose_type(TYPES, parse_constraints(constraints))


def test_resource_tags_cannot_stand_in_for_grigris_own():
    assert parse_resource_tags(" team=web  note= ") == {"team": "web", "note": ""}
    for text in ("Grigri-token=x", "team", "=x"):
        with pytest.raises(Invalid):
            parse_resource_tags(text)
