"""Values of Juju's settings that someone would rely on, and that grigri cannot honour."""

import pytest

from grigri.wire.models import AddModel, GetModelConfig, SetModelConfig, SetModelDefaults

REFUSED = [
    ("firewall-mode", "global"),
    ("firewall-mode", "nosuch"),
    ("logforward-enabled", True),
    ("provisioner-harvest-mode", "none"),
    ("secret-backend", "nosuch"),
]


@pytest.mark.parametrize(("key", "value"), REFUSED)
def test_it_is_refused_wherever_it_is_given(world, key, value):
    given = {key: value}
    for request in (SetModelConfig(given), SetModelDefaults(given), AddModel("new", config=given)):
        assert f"cannot set {key}" in world.refusal(request)


def test_jujus_own_secret_backend_is_taken(world):
    assert world.call(SetModelConfig({"secret-backend": "internal"})).warnings == ()


def test_a_model_that_has_one_stored_works_and_no_new_model_inherits_it(world):
    stored = dict(REFUSED[2:])
    with world.engine.model(world.uuid, writes=True) as model:
        model.change_model(config=stored)
        model.update(model.controller, model_defaults={"secret-backend": "vault"})
    shown = {key: each.value for key, each in world.call(GetModelConfig()).items()}
    assert stored.items() <= shown.items()
    world.call(SetModelConfig(shown | {"extra-info": "changed"}))
    assert "model-defaults --reset secret-backend" in world.refusal(AddModel("new"))
    world.call(SetModelDefaults({}, ("secret-backend",)))
    world.call(AddModel("new"))
