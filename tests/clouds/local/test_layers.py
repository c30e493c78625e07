"""Which layers an ordinary user's machines get, wherever their data is kept."""

import pytest

from grigri.clouds.local.layers import Lower
from grigri.clouds.protocol import PermanentFailure


@pytest.fixture
def root(tmp_path):
    for name in ("etc", "opt", "srv", "usr", "var"):
        (tmp_path / name).mkdir()
    return tmp_path


@pytest.mark.parametrize(
    ("place", "from_host"),
    [
        ("home", {"opt", "srv", "usr"}),
        ("var", {"opt", "srv", "usr"}),
        ("opt", {"srv", "usr"}),
        ("srv", {"opt", "usr"}),
    ],
)
def test_no_layer_lies_inside_another(root, place, from_host):
    overlays = Lower(root, False, skeleton=root / place / "data/skeleton").overlays()
    assert {name for name, layers in overlays.items() if str(root / name) in layers} == from_host


def test_a_folder_that_machines_need_cannot_hold_them(root):
    with pytest.raises(PermanentFailure, match="keep GRIGRI_DATA outside /usr"):
        Lower(root, False, skeleton=root / "usr/local/data/skeleton").overlays()
