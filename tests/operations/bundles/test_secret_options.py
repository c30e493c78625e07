"""Options of type secret: names in bundles, and references that cannot work."""

from dataclasses import replace

import pytest

from grigri.domain.charm import CharmMeta, Option
from grigri.store.records.secrets import Secret, SecretGrant
from grigri.wire.applications import Deploy, Refresh, SetConfig, ShowConfig
from grigri.wire.models import AddModel
from grigri.wire.secrets import AddSecret, GrantSecret, RemoveSecret, RevokeSecret
from tests.support.bundles import drift, exported
from tests.support.juju_calls import juju_call

APP = CharmMeta("app", options={"login": Option("secret")})
CONTENT = {"value": "eA=="}


@pytest.fixture
def naming(ask):
    def naming(value, **options):
        text = f"applications: {{app: {{charm: app, options: {{login: '{value}'}}}}}}"
        return ask(text, {"app": APP}, **options)

    return naming


def login(world, model="default"):
    return world.call(ShowConfig("app"), model=model).settings["login"].value


@pytest.mark.parametrize("written", ["password", "secret:password"])
def test_one_bundle_and_its_export_serve_two_models(world, ask, naming, written):
    world.call(AddModel("production"))
    uris = [world.call(AddSecret("password", CONTENT), model=m) for m in ("default", "production")]
    outcome = world.call(request := naming(written))
    assert '- grant secret "password" to app' in outcome.notes and not outcome.warnings
    assert drift(world, request) == drift(world, naming(uris[0])) == {}
    assert "login: password" in exported(world)
    world.call(ask(exported(world)), model="production")
    assert [login(world), login(world, "production")] == uris
    assert uris[0] in juju_call(world, "Bundle.ExportBundle", {}, model=world.uuid)["result"]


def test_a_grant_that_was_revoked_is_a_difference_and_is_made_again(world, naming):
    world.call(AddSecret("password", CONTENT))
    world.call(request := naming("password"))
    (warning,) = world.call(RevokeSecret("password", ("app",))).warnings
    assert 'option "login" of app' in warning
    granted = {"login": {"bundle": True, "model": False}}
    assert drift(world, request) == {"applications": {"app": {"granted": granted}}}
    assert world.call(request).notes[:-1] == ('- grant secret "password" to app',)


def test_a_secret_that_was_removed_is_caught_and_its_successor_is_taken(world, naming):
    old = world.call(AddSecret("password", CONTENT))
    world.call(request := naming("password"))
    assert 'option "login" of app' in world.call(RemoveSecret("password")).warnings[0]
    for each in (request, naming(old)):
        assert 'option "login" refers to no secret of this model' in world.refusal(each)
    new = world.call(AddSecret("password", CONTENT))
    assert drift(world, request)
    world.call(request)
    assert login(world) == new


def test_a_name_that_is_missing_is_not_repeated(world, naming):
    error = world.refusal(naming("hunter2"))
    assert 'application "app": option "login"' in error and "hunter2" not in error


def test_someone_elses_bundle_gets_a_secret_only_with_trust(world, naming):
    world.call(AddSecret("password", CONTENT))
    request = naming("password", is_foreign=True)
    assert "add --trust" in world.refusal(request)
    assert '- grant secret "password" to app' in world.call(replace(request, trust=True)).notes


def test_a_uri_that_cannot_work_is_refused_wherever_it_is_given(world, naming):
    world.deploy(APP, num_units=0)
    charms = Secret("d" * 20, "other", world.now, world.now)
    with world.engine.model(world.uuid, writes=True) as model:
        model.insert(charms)
    causes = {
        f"secret:{'e' * 20}": "no secret of this model",
        f"secret://{'0' * 36}/{charms.id}": "a secret of another model",
        f"secret:{charms.id}": "a charm's secret",
    }
    digest = world.upload(APP)
    for uri, cause in causes.items():
        config = {"login": uri}
        for request in (
            SetConfig("app", config),
            Deploy(digest, "second", config=config),
            Refresh("app", digest, config=config),
            naming(uri),
        ):
            assert f'option "login" refers to {cause}' in world.refusal(request)
    with world.engine.model(world.uuid, writes=True) as model:
        model.insert(SecretGrant(charms.id, "app"))
    assert not world.call(SetConfig("app", {"login": f"secret:{charms.id}"})).warnings


def test_a_uri_may_be_set_before_its_grant(world, naming):
    uri = world.call(AddSecret("password", CONTENT))
    config = {"login": uri}
    for outcome in (world.deploy(APP, num_units=0, config=config), world.call(naming(uri))):
        (warning,) = outcome.warnings
        assert 'option "login"' in warning and "grant-secret" in warning
    world.call(GrantSecret("password", ("app",)))
    assert not world.call(naming(uri)).warnings
