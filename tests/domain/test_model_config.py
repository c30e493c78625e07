import pytest

from grigri.domain.errors import Invalid
from grigri.domain.model_config import SETTINGS, parse_model_config


@pytest.mark.parametrize(
    ("given", "base"),
    [
        ({"default-series": "jammy"}, "ubuntu@22.04"),
        ({"default-series": "jammy", "default-base": "ubuntu@22.04"}, "ubuntu@22.04"),
        ({"default-series": "", "default-base": "ubuntu@24.04"}, "ubuntu@24.04"),
        ({"default-series": "mantic"}, "ubuntu@23.10"),
        ({"default-series": ""}, ""),
    ],
)
def test_default_series_sets_the_default_base(given, base):
    assert parse_model_config(given, SETTINGS, pytest.fail) == {"default-base": base}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"default-series": "nosuch"}, 'unknown series "nosuch"'),
        ({"default-series": "jammy", "default-base": "ubuntu@24.04"}, "also being set"),
    ],
)
def test_a_default_series_that_is_unknown_or_at_odds_with_the_base_is_refused(given, cause):
    with pytest.raises(Invalid, match=cause):
        parse_model_config(given, SETTINGS, pytest.fail)


def test_a_setting_for_a_part_that_grigri_lacks_is_kept_with_a_warning():
    warnings = []
    given = {"num-provision-workers": "1"}
    assert parse_model_config(given, SETTINGS, warnings.append) == {"num-provision-workers": 1}
    assert warnings == ["the model setting num-provision-workers has no effect in grigri"]
