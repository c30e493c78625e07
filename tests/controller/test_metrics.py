import pytest

from grigri.clouds.protocol import HostBound, PassingFailure, Tidied
from grigri.controller.metrics import REGISTRY, instrumented_cloud


class Flaky:
    idempotent = True

    def tidy(self, retired_tokens):
        if not retired_tokens:
            raise PassingFailure("away")
        return retired_tokens


def test_a_metered_cloud_keeps_its_abilities_and_counts_its_calls_and_failures():
    cloud = instrumented_cloud(Flaky(), "flaky")
    assert isinstance(cloud, Tidied) and not isinstance(cloud, HostBound) and cloud.idempotent
    tidy = cloud.tidy
    assert tidy(["a"]) + tidy(["b"]) == ["a", "b"]
    with pytest.raises(PassingFailure):
        cloud.tidy([])
    labels = [{"type": "flaky", "call": "tidy", "outcome": each} for each in ("ok", "failed")]
    assert [REGISTRY.get_sample_value("grigri_provider_calls_total", e) for e in labels] == [2, 1]
