import pytest

from grigri.charms.bundles.reading import read_bundle
from grigri.domain.bundles.bundle import held_digest
from grigri.wire.bundles import DeployBundle, GivenCharm
from tests.support.bundles import CHARMS


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "bundle.yaml").write_text(text)
        return read_bundle(tmp_path, [], pytest.fail)

    return read


@pytest.fixture
def ask(world, read):
    """The request that deploys a bundle's text."""

    def ask(text, charms=CHARMS, **options):
        bundle = read(text)
        given = {
            name: GivenCharm(held_digest(each.charm) or world.upload(charms[each.charm]))
            for name, each in bundle.applications.items()
        }
        return DeployBundle(bundle, given, **options)

    return ask
