"""The graph's layout, for any applications and relations."""

import itertools
import sys

from hypothesis import given
from hypothesis import strategies as st

from grigri.controller.dashboard.layout import lay_out

NAMES = tuple("abcdefghi")
links_among_names = st.sets(st.sampled_from(list(itertools.permutations(NAMES, 2))), max_size=20)
BOX = 0.73  # of a row, as the page draws an application


@given(links_among_names)
def test_no_applications_overlap_and_each_link_has_a_stop_in_every_column_it_crosses(links):
    layout = lay_out(NAMES, tuple(sorted(links)))
    assert set(layout.places) == set(NAMES)
    for (column, row), (other_column, other_row) in itertools.combinations(
        layout.places.values(), 2
    ):
        assert column != other_column or abs(row - other_row) > BOX
    detours = {frozenset(ends): way for ends, way in layout.detours}
    for link in links:
        left, right = sorted(layout.places[name][0] for name in link)
        crossed = sorted(column for column, _ in detours.get(frozenset(link), []))
        assert left < right and crossed == list(range(left + 1, right))


def test_a_requirer_comes_before_its_provider():
    places = lay_out(("db", "proxy", "web"), (("proxy", "web"), ("web", "db"))).places
    assert sorted(places, key=places.get) == ["proxy", "web", "db"]


def test_without_the_library_applications_make_a_grid(monkeypatch):
    monkeypatch.setitem(sys.modules, "fast_sugiyama", None)
    assert lay_out(("x", "y"), (("y", "x"),)).places == {"x": (0, 0), "y": (1, 0)}
