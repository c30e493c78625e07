import pytest

from grigri.domain.assumes import check_assumes
from grigri.domain.errors import Invalid, Unsupported

OLD_OR_NEW = {"any-of": [{"all-of": ["juju >= 2.9", "juju < 3"]}, "juju >= 3.4"]}


def accepts(expression, version):
    try:
        check_assumes([expression], version)
    except Unsupported:
        return False
    return True


@pytest.mark.parametrize(
    ("expression", "version", "accepted"),
    [
        ("juju", "3.6.9", True),
        ("juju>=3.6.9", "3.6.9", True),
        ("juju >= 3.6.10", "3.6.9", False),
        ("juju < 3.6.9", "3.6.9", False),
        ("juju < 4", "3.6.9", True),
        ("juju >= 3.6-beta1", "3.6.9", True),
        ("teleport", "3.6.9", False),
        ({"any-of": ["k8s-api", "juju"]}, "3.6.9", True),
        (OLD_OR_NEW, "2.9.1", True),
        (OLD_OR_NEW, "3.1.0", False),
        (OLD_OR_NEW, "3.6.9", True),
    ],
)
def test_expressions_are_held_against_the_version(expression, version, accepted):
    assert accepts(expression, version) is accepted


def test_a_refusal_names_only_what_is_unmet():
    with pytest.raises(Unsupported, match=r'assumes "juju >= 4", but .* only juju 3\.6\.9'):
        check_assumes(["juju >= 3", "juju >= 4"], "3.6.9")


@pytest.mark.parametrize("block", ["juju", [5], ["juju > 3"], [{"none-of": []}], [{"any-of": 1}]])
def test_a_malformed_block_is_invalid(block):
    with pytest.raises(Invalid, match="assumes: "):
        check_assumes(block, "3.6.9")
