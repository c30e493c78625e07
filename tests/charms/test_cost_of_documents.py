import pytest

from grigri.charms.documents import load_yaml
from tests.support.work import assert_linear, work_of


@pytest.mark.slow
def test_merging_many_mappings_is_linear():
    def cost(count):
        text = f"<<: [{', '.join(f'{{key{number}: 1}}' for number in range(count))}]"
        assert len(load_yaml(text, source="a file")) == count
        return work_of(lambda: load_yaml(text, source="a file"))

    assert_linear(cost(100), cost(1000))
