"""Persistent maps, against dictionaries."""

from hypothesis import given
from hypothesis import strategies as st

from grigri.domain.persistent import keys_to_compare, persistent, search, updated

numbers = st.sampled_from([0, 1, 2, 10, 15, 16, 17, 255, 256, 4095, 4096, 70_000])
names = numbers.map("web/{}".format)
changes = st.tuples(st.booleans(), st.dictionaries(names, st.integers(0, 2)), st.sets(names))


def differs(value, other):
    return value != other


def in_order(mapping):
    return sorted(mapping.items(), key=lambda item: int(item[0].partition("/")[2]))


@given(st.lists(changes, max_size=8))
def test_two_maps_that_change_in_turn_agree_with_dictionaries(steps):
    maps, plain, earlier = [persistent({}), persistent({})], [{}, {}], []
    for which, added, removed in steps:
        earlier.append((old := maps[which], before := plain[which]))
        maps[which] = new = updated(old, added, removed)
        plain[which] = after = {k: v for k, v in (before | added).items() if k not in removed}
        assert list(new.items()) == in_order(after) and len(new) == len(after)
        assert new.to_dict() == after
        changed = {key for key in before | after if before.get(key) != after.get(key)}
        assert changed <= set(keys_to_compare(old, new)) <= {*added, *removed}
        expected = [(k, v) for k, v in in_order(plain[0]) if v != plain[1].get(k)]
        assert next(search(maps[0], differs, maps[1]), None) == next(iter(expected), None)
        assert list(search(maps[0], differs, maps[1])) == expected
    assert all(old == before for old, before in earlier)


def test_a_key_without_a_number_is_like_any_other():
    mapping = persistent({"web/1": 1, "web": 2, "db/1": 3})
    assert dict(mapping) == {"web": 2, "db/1": 3, "web/1": 1}
    assert None not in mapping and "web/" + "9" * 5000 not in mapping
