"""Every method of Juju 3.6's client API is served, or else refused with a cause and a cure."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from grigri.controller.juju_api.catalog import all_facades, find_method
from grigri.controller.juju_api.refusals import REFUSALS
from grigri.domain.errors import Unsupported

# Each line has a facade, its newest version and its methods.
SCHEMA = [
    line.split() for line in Path(__file__).with_name("schema_methods.txt").read_text().splitlines()
]
CALLS = {f"{facade}.{method}" for facade, _, *methods in SCHEMA for method in methods}
SERVED = {f"{facade.name}.{method}" for facade in all_facades() for method in facade.methods}
REFUSED = [call for refusal in REFUSALS for call in refusal.calls.split()]


def test_every_method_is_served_or_else_refused_once():
    assert sorted(REFUSED) == sorted(CALLS - SERVED)


def test_each_facade_is_served_in_its_newest_version():
    newest = {facade: int(version) for facade, version, *_ in SCHEMA}
    served = {each.name: each.versions[-1] for each in all_facades() if each.name in newest}
    assert served.items() <= newest.items()


def test_a_refusal_gives_its_reason_even_for_a_facade_that_was_not_offered():
    with pytest.raises(Unsupported, match=r"grigri has no branches.*; try a change"):
        find_method(SimpleNamespace(model=""), "ModelGeneration", 0, "AddBranch")
