import base64
from dataclasses import replace

from grigri.domain.passwords import boot_password
from grigri.store.records.machines import Machine
from grigri.store.records.relations import Side
from grigri.store.records.secrets import Secret
from grigri.wire.crashdump import Redact
from grigri.wire.models import SetModelConfig
from grigri.wire.secrets import AddSecret
from grigri.wire.snapshot import ReadSnapshot
from tests.support.two_models import in_shop, relate_db_to_web


def test_all_that_the_model_knows_to_be_secret_is_redacted(world):
    relate_db_to_web(world)
    world.call(AddSecret("key", {"value": base64.b64encode(b"of-a-secret").decode()}))
    world.call(SetModelConfig({"http-proxy": "http://me:of-a-proxy@127.0.0.1:9"}))
    with world.engine.model(world.uuid, writes=True) as model:
        model.update_where(Side, {"data": {"db_password": "of-a-bag", "host": "in-the-open"}})
        spec = replace(model.cloud_binding.spec, credential={"password": "of-a-cloud"})
        model.update(model.cloud_binding, spec=spec)
        boot = boot_password(model.controller.boot_key, model.one(Machine, "0").token)
    texts = ["of-a-secret", "of-a-proxy", "of-a-bag", "of-a-cloud", boot, "in-the-open"]
    assert world.call(Redact(texts)) == [*["<redacted>"] * 5, "in-the-open"]


def test_another_models_secret_is_known_only_once_it_is_lent(world):
    relate_db_to_web(world)
    world.call(AddSecret("key", {"value": base64.b64encode(b"of-a-secret").decode()}))
    assert in_shop(world, Redact(["of-a-secret"])) == ["of-a-secret"]
    with world.engine.model(world.uuid) as model:
        (secret,) = model.find(Secret)
    with world.engine.model(in_shop(world, ReadSnapshot()).model.uuid, writes=True) as shop:
        shop.insert(replace(secret, owner="", source=world.uuid))
    assert in_shop(world, Redact(["of-a-secret"])) == ["<redacted>"]
