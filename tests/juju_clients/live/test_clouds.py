"""The real client manages clouds and credentials, on a MAAS that does not answer."""

import yaml

RECORDING = "clouds"
ON_CONTROLLER = ("--controller", "local")


def written(session, name, document):
    (file := session.folder / name).write_text(yaml.safe_dump(document))
    return file


def clouds_file(session, *regions):
    cloud = {
        "type": "maas",
        "auth-types": ["oauth1"],
        "endpoint": "http://127.0.0.1:9/MAAS",
        "regions": {name: {} for name in regions},
    }
    return written(session, "clouds.yaml", {"clouds": {"rack": cloud}})


def credentials_file(session, **keys):
    held = {name: {"auth-type": "oauth1", "maas-oauth": key} for name, key in keys.items()}
    return written(session, "credentials.yaml", {"credentials": {"rack": held}})


def test_the_controllers_own_cloud_is_described(juju):
    assert juju.json("clouds", *ON_CONTROLLER)["local"]["auth-types"] == ["empty"]
    assert "localhost" in juju("regions", "local", *ON_CONTROLLER)
    assert "access: admin" in juju("show-cloud", "local", *ON_CONTROLLER, "--include-config")
    assert "empty" in juju("show-credential", "local", "empty", *ON_CONTROLLER)


def test_a_cloud_is_added_with_a_credential_and_changed(session, juju):
    juju("add-cloud", "rack", clouds_file(session, "east"), "--client")
    juju("add-credential", "rack", "-f", credentials_file(session, me="a:b:c"), "--client")
    juju("add-cloud", "rack", *ON_CONTROLLER, "--credential", "me", "--force")
    juju("update-cloud", "rack", "-f", clouds_file(session, "east", "west"), *ON_CONTROLLER)
    assert session.observe("regions", "rack", *ON_CONTROLLER).split()[-2:] == ["east", "west"]


def test_credentials_are_added_changed_and_shown(session, juju):
    juju("add-credential", "rack", "-f", credentials_file(session, you="d:e:f"), *ON_CONTROLLER)
    file = credentials_file(session, you="g:h:i")
    juju("update-credential", "rack", "you", "-f", file, *ON_CONTROLLER, "--force")
    assert "me, you" in juju("credentials", *ON_CONTROLLER)
    assert "g:h:i" not in juju("show-credential", "rack", "you", *ON_CONTROLLER)
    assert "g:h:i" in juju("show-credential", "rack", "you", *ON_CONTROLLER, "--show-secrets")
    session.observe("credentials", *ON_CONTROLLER, "--format=yaml", "--show-secrets")


def test_a_model_keeps_its_credential_if_the_cloud_cannot_be_asked(session, juju):
    juju("add-model", "racked", "rack/west", "--credential", "me", "--no-switch")
    assert "racked: admin" in juju("show-credential", "rack", "me", *ON_CONTROLLER)
    assert "cannot use credential" in juju.refused("set-credential", "-m", "racked", "rack", "you")
    file = credentials_file(session, me="x:y:z")
    assert "racked" in juju.refused("update-credential", "rack", "-f", file, *ON_CONTROLLER)
    assert "racked" in juju.refused("remove-credential", "rack", "me", *ON_CONTROLLER, "--force")
    juju("destroy-model", "racked", "--no-prompt")


def test_a_models_credential_is_changed(session, juju):
    file = "tests/juju_clients/files/empty_credential.yaml"
    session.grigri("add-credential", "local", "-f", file, *ON_CONTROLLER)
    juju("set-credential", "local", "other")
    assert juju.json("show-model")["default"]["credential"]["name"] == "other"
    juju("set-credential", "local", "empty")
    juju("remove-credential", "local", "other", *ON_CONTROLLER)


def test_a_cloud_is_shared_and_removed(session, juju):
    session.grigri("add-user", "bob")
    juju("grant-cloud", "bob", "admin", "rack")
    juju("revoke-cloud", "bob", "admin", "rack")
    assert juju.json("clouds", *ON_CONTROLLER)["rack"]["users"]["bob"]["access"] == "add-model"
    juju("remove-credential", "rack", "you", *ON_CONTROLLER)
    juju("remove-cloud", "rack", *ON_CONTROLLER)
    assert "rack" not in session.observe("clouds", *ON_CONTROLLER)
