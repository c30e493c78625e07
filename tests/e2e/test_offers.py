"""Two ops charms in two models, related through an offer by Jubilant."""

import jubilant
import pytest

from tests.support.jubilant_juju import ops_charm

METADATA = """
name: {name}
description: Greets the other side.
{role}:
  link:
    interface: greeting
"""

SOURCE = """
import ops


class Greeter(ops.CharmBase):
    def __init__(self, framework):
        super().__init__(framework)
        framework.observe(self.on.link_relation_created, self.greet)
        framework.observe(self.on.link_relation_changed, self.listen)
        framework.observe(self.on.link_relation_broken, self.part)

    def greet(self, event):
        event.relation.data[self.app]["name"] = self.app.name

    def listen(self, event):
        name = event.relation.data[event.app].get("name")
        self.unit.status = ops.ActiveStatus(f"{name} in {event.relation.remote_model.uuid}")

    def part(self, event):
        self.unit.status = ops.BlockedStatus("alone")


ops.main(Greeter)
"""


@pytest.fixture(scope="module")
def prod(shared_model):
    return shared_model


@pytest.fixture(scope="module")
def shop(controller, juju):
    return controller.on(juju.model)


@pytest.fixture(scope="module")
def url(prod, shop, juju, tmp_path_factory):
    """The URL of an offer in `prod`, to which a charm in `shop` is related."""
    for model, name, role in ((prod, "db", "provides"), (shop, "web", "requires")):
        folder = tmp_path_factory.mktemp("charms") / name
        ops_charm(folder, METADATA.format(name=name, role=role), SOURCE)
        model("deploy", folder)
    juju.offer(f"{prod.model}.db", endpoint="link", name="orders")
    juju.consume(f"{prod.model}.orders", "backend")
    juju.integrate("web", "backend")
    settle(shop, prod, shop)
    return f"admin/{prod.model}.orders"


def settle(*models):
    for model in models:
        model.wait()


def said(model, unit):
    return model.unit(unit)["workload-status"]["message"]


def rows(text):
    return [line.split() for line in text.splitlines()]


def test_each_charm_hears_the_other_and_knows_its_model(url, prod, shop, juju):
    status = juju.wait(jubilant.all_active)
    assert said(shop, "web/0") == f"db in {prod('model-config', 'uuid').strip()}"
    assert said(prod, "db/0") == f"web in {shop('model-config', 'uuid').strip()}"
    assert status.apps["web"].relations["link"][0].related_app == "backend"
    backend = status.app_endpoints["backend"]
    assert (backend.url, backend.relations) == (url, {"link": ["web"]})


def test_the_tables_show_the_offer_and_its_use(url, prod, shop):
    endpoint = ["link", "greeting", "provider"]
    assert ["backend", "active", "local", url] in rows(shop("status"))
    assert ["orders", "db", "db", "0", "1/1", *endpoint] in rows(prod("status"))
    assert rows(prod("offers"))[1][:7] == ["orders", "admin", "0", "joined", *endpoint]
    summary = prod("offers", "--active-only", "--format", "summary")
    assert rows(summary)[1] == ["orders", "db", "local:db-0", "1/1", "local", url, *endpoint]
    assert prod.json("offers", "--application", "other") == {}
    assert rows(shop("find-offers", prod.model))[1] == ["local", url, "admin", "greeting:link"]
    assert rows(shop("show-offer", url))[1][3:] == ["Greets", "the", "other", "side.", *endpoint]
    assert "valid CIDR" in shop.refused("integrate", "web", url, "--via", "10.0.0.0/8,lan")


def test_a_suspended_relation_is_broken_in_both_models_until_it_is_resumed(url, prod, shop, juju):
    assert "relation ids" in prod.refused("suspend-relation", "db")
    assert "suspend relation 0" in prod("suspend-relation", "0", "--dry-run")
    prod("suspend-relation", "0", "--message", "audit")
    settle(prod, shop, prod)
    assert said(shop, "web/0") == said(prod, "db/0") == "alone"
    assert rows(prod("offers"))[1][3] == "suspended"
    assert rows(shop("status", "--relations"))[-1][-2:] == ["suspended", "audit"]
    assert "relation 0 is suspended: audit" in shop.run("why").stdout
    assert "resume relation 0" in prod("resume-relation", "0", "--dry-run")
    prod("resume-relation", "0")
    settle(prod, shop, prod, shop)
    assert said(shop, "web/0").startswith("db in ")
    assert said(prod, "db/0").startswith("web in ")


def test_removing_the_offer_breaks_the_relation_in_both_models(url, prod, shop, juju):
    assert "offer has 1 relation" in prod.refused("remove-offer", "orders")
    assert "aborted" in shop.refused("remove-offer", url, "--force", stdin="n\n")
    shop("remove-offer", url, "--force", "-y")
    settle(prod, shop)
    assert said(shop, "web/0") == said(prod, "db/0") == "alone"
    assert juju.status().app_endpoints["backend"].app_status.current == "terminated"
    shop("remove-saas", "backend")
    assert juju.status().app_endpoints == {}
