"""The facades agree with each other, with python-libjuju and with the manual."""

from collections import Counter

from juju.client.facade_versions import client_facade_versions, known_unsupported_facades

from grigri.controller.juju_api.catalog import all_facades
from tests.support.served_calls import PAGE, page_with_true_tables


def test_no_call_is_served_twice():
    calls = Counter((facade.name, call) for facade in all_facades() for call in facade.methods)
    assert [call for call, count in calls.items() if count > 1] == []


def test_the_parts_of_a_facade_have_the_same_versions_and_the_library_takes_one():
    versions = {}
    for facade in all_facades():
        assert versions.setdefault(facade.name, facade.versions) == facade.versions, facade.name
        if facade.name not in known_unsupported_facades:
            assert set(facade.versions) & set(client_facade_versions[facade.name]), facade.name


def test_the_manual_lists_the_calls_that_are_served_and_refused():
    assert PAGE.read_text() == page_with_true_tables(), "run 'make docs'"
