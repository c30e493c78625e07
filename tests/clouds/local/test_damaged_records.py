"""Machines whose files are damaged. They are only files here, and none boots."""

import json
from dataclasses import asdict

import pytest

from grigri.clouds.local.images.store import Images
from grigri.clouds.local.sandbox import Record
from grigri.clouds.protocol import PermanentFailure
from grigri.domain.errors import Conflict
from grigri.hosting.images import Image
from tests.support.local_machines import cloud_in, context_in, launch_spec

RECORD = Record("0123456789", "juju-0", "10.0.0.2")
IMAGE = Image("tiny@1", "3.12", "0" * 64, 1, "root.tar")


@pytest.fixture
def record_file(tmp_path):
    folder = context_in(tmp_path).folder / "machines" / RECORD.token
    folder.mkdir(parents=True)
    (file := folder.with_suffix(".json")).write_text(json.dumps(asdict(RECORD)))
    return file


@pytest.mark.parametrize("config", [b"", b"\xff", b"[]", b"{}", b'{"address": 1}'])
def test_a_machine_without_a_name_says_so_and_answers_to_its_id(tmp_path, record_file, config):
    record_file.write_text("{")
    (record_file.with_suffix("") / "plan.json").write_bytes(config)
    cloud = cloud_in(tmp_path)
    [instance] = cloud.find(RECORD.token)
    assert instance.id_is_lost and str(record_file) in instance.message
    assert cloud.enter_command(RECORD.id)
    cloud.release("juju-1-98765432")
    assert record_file.exists()
    cloud.release(RECORD.id, RECORD.token)
    assert cloud.instances() == []


@pytest.mark.parametrize("config", [b"", b"{}", b'{"address": 1}', b'{"hostname": "juju-0"}'])
def test_no_address_is_given_out_while_a_machines_own_is_lost(tmp_path, record_file, config):
    record_file.write_text("{")
    (record_file.with_suffix("") / "plan.json").write_bytes(config)
    cloud = cloud_in(tmp_path)
    cloud._hub = lambda: 0  # so that no network is started
    with pytest.raises(PermanentFailure, match="cannot tell which address") as refusal:
        cloud.launch(launch_spec("juju-1"))
    assert str(record_file) in refusal.value.cause
    assert [each.token for each in cloud.instances()] == [RECORD.token]


def test_a_machine_with_a_damaged_record_may_be_using_any_image(tmp_path, record_file):
    images = Images(tmp_path)
    (images.folder / "tiny@1").mkdir(parents=True)
    (images.folder / "tiny@1/image.json").write_text(json.dumps(asdict(IMAGE)))
    assert [each.machines for each in images.all()] == [()]
    record_file.write_text("{")
    assert [each.machines for each in images.all()] == [("test:unknown-01234567",)]
    with pytest.raises(Conflict, match="in use by test:unknown-01234567"):
        images.remove("tiny@1", tmp_path / "scrap")
    assert images.get("tiny@1")
