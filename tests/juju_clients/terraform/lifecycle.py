"""The life of each resource, which each version of the provider goes through."""

import pytest
import yaml

from tests.juju_clients.terraform.workspace import Workspace, environment

_MODELS = ("shop", "data")
# The provider reads these back only where its state already has them, or never.
_NOT_IMPORTED = {
    "juju_application.blog": ["storage_directives"],
    "juju_application.db": ["resources"],
    "juju_credential.lab": ["attributes"],
    "juju_model.shop": ["config"],
    "juju_offer.db": ["allow_force_destroy"],
    "juju_user.ann": ["display_name", "password"],
    "juju_user.bob": ["password"],
}
_NOT_IMPORTABLE = ("data.", "juju_action.", "juju_cloud.", "juju_ssh_key.")
_DRIFT = {
    "juju_model.shop": "model-config -m shop update-status-hook-interval=30m",
    "juju_application.blog": "config -m shop blog title=Other",
    "juju_application.db": "remove-unit -m data db/1 --no-prompt",
    "juju_integration.monitor": "remove-relation -m shop blog monitor",
    "juju_secret.token": "update-secret -m shop token token=three",
    "juju_access_secret.token": "revoke-secret -m shop token monitor",
    "juju_access_model.shop": "revoke bob read shop",
    "juju_access_offer.db": "revoke bob consume admin/data.db",
}


class Lifecycle:
    """A subclass names its `provider`'s variable, and its `files` of resources."""

    @pytest.fixture(scope="class")
    @classmethod
    def terraform(cls, session):
        files = (*cls.files, "data_sources.tf")
        return Workspace(session, "main", cls.provider, files, **environment(session.site))

    def test_a_plan_applies_and_the_next_is_empty(self, session, terraform):
        terraform.apply()
        _settle(session)
        blog = _bundle(session, "shop")["applications"]["blog"]
        assert (blog["revision"], blog["options"]) == (1, {"title": "Notes", "workers": 4})
        assert terraform.state()["data.juju_offer.db"]["endpoints"] == ["sql"]
        assert terraform.plan() == {}

    def test_changed_arguments_are_updated_in_place(self, session, terraform):
        terraform.write("terraform.tfvars", {"updated": True})
        assert not {"create", "delete"} & set(map(str, terraform.plan().values()))
        terraform.apply()
        _settle(session)
        blog = _bundle(session, "shop")["applications"]["blog"]
        assert (blog["revision"], blog["options"], blog["trust"]) == (2, {"title": "News"}, True)
        assert _bundle(session, "data")["applications"]["db"]["num_units"] == 2
        assert terraform.plan() == {}

    def test_an_import_lacks_only_what_the_provider_does_not_read(self, session, terraform):
        other = Workspace(session, "other", self.provider, self.files, **environment(session.site))
        other.write("terraform.tfvars", {"updated": True})
        state = terraform.state()
        ids = {at: _import_id(at, state) for at in state if not at.startswith(_NOT_IMPORTABLE)}
        other.write("imports.tf", {"import": [{"to": at, "id": each} for at, each in ids.items()]})
        changes = {at: change for at, change in other.plan().items() if at in ids}
        assert changes == {at: keys for at, keys in _NOT_IMPORTED.items() if keys[0] in state[at]}

    def test_drift_is_seen_and_fixed(self, session, terraform):
        for command in _DRIFT.values():
            session.grigri(*command.split())
        _settle(session)
        assert terraform.plan().keys() >= _DRIFT.keys()
        terraform.apply("-replace=juju_access_model.shop")  # Its update sends nothing.
        _settle(session)
        assert _bundle(session, "shop")["applications"]["blog"]["options"] == {"title": "News"}
        assert terraform.plan() == {}

    def test_destroy_leaves_nothing(self, session, terraform):
        terraform.apply("-destroy", "-refresh=false")
        grigri = session.site.grigri
        models = grigri.json("models")["models"]
        assert [each["short-name"] for each in models] == ["controller", "default"]
        assert [each["user-name"] for each in grigri.json("users")] == ["admin"]
        assert "lab" not in grigri.json("clouds", "--controller", "local")
        assert terraform.state() == {}
        session.observe("credentials", "--controller", "local")


def _import_id(address, state):
    if address.endswith("_secret.token"):
        return f"{state[address]['model_uuid']}:token"
    return state[address]["id"]


def _settle(session):
    for model in _MODELS:
        session.wait("-m", model)


def _bundle(session, model):
    return next(yaml.safe_load_all(session.observe("export-bundle", "-m", model)))
