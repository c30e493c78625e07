"""When a client may leave an upload out."""

import io

from grigri.store.blobs import save_blob
from grigri.store.records.charms import Blob
from grigri.wire.applications import Deploy
from grigri.wire.charms import HasUpload
from grigri.wire.models import SetControllerConfig
from tests.support.world import DB, PLAIN


def test_an_old_upload_counts_only_while_something_keeps_it_from_pruning(world):
    used, unused = (HasUpload(world.upload(meta), is_charm=True) for meta in (PLAIN, DB))
    assert world.call(unused)
    world.call(Deploy(used.digest))
    world.now += 1800
    assert (world.call(used), world.call(unused)) == (True, False)


def test_a_file_is_sent_again_to_meet_the_checks_that_it_has_not_passed(world):
    content = bytes(2**20 + 1)
    save_blob(world.database, Blob("digest", len(content), world.now), io.BytesIO(content))
    assert world.call(HasUpload("digest", is_charm=False))
    assert not world.call(HasUpload("digest", is_charm=True))
    world.call(SetControllerConfig({"max-resource-size": "1M"}))
    assert not world.call(HasUpload("digest", is_charm=False))
