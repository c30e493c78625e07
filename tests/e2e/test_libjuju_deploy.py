"""Released python-libjuju deploys, changes and removes things."""

import hashlib
import io
from base64 import b64decode

import pytest
import yaml
from juju.errors import JujuError

from tests.support import libjuju
from tests.support.charm_files import zipped
from tests.support.charmhub import charmhub, stock
from tests.support.libjuju import in_model
from tests.support.shell_charms import write_shell_charm

METADATA = """
name: demo
summary: A demo
description: For tests
series: [jammy]
provides: {out: {interface: pipe}}
requires: {in: {interface: pipe}}
resources: {page: {type: file, filename: page.txt}}
storage: {data: {type: filesystem, multiple: {range: 0-2}}}
"""
FILES = {"metadata.yaml": METADATA, "config.yaml": "options: {port: {type: int, default: 80}}"}
SCRIPT = 'status-set active "{} $(config-get port) $(cat "$(resource-get page)")"'


@pytest.fixture(autouse=True)
def _client_files(controller, shims):
    with libjuju.reading(controller, shims):
        yield


@pytest.fixture
def demo(tmp_path):
    (tmp_path / "page.txt").write_text("hello")
    return write_shell_charm(tmp_path / "demo", SCRIPT.format("one"), FILES)


@pytest.fixture
def hub(grigri):
    with charmhub() as hub:
        stock(hub)
        grigri("model-config", f"charmhub-url={hub.url}")
        yield hub


async def says(model, unit, message):
    await model.block_until(lambda: unit in model.units)
    await model.block_until(lambda: model.units[unit].workload_status_message == message)


def exported(grigri):
    return next(yaml.safe_load_all(grigri("export-bundle")))


def test_a_local_charm_is_deployed_changed_refreshed_and_removed(grigri, demo, tmp_path):
    page, later = tmp_path / "page.txt", tmp_path / "later"
    write_shell_charm(later, '[ "$(config-get port)" != 1 ]\n' + SCRIPT.format("two"), FILES)
    grigri("model-config", "automatically-retry-hooks=false")

    async def scenario(model):
        web = await model.deploy(
            demo,
            "web",
            config={"port": 81},
            constraints="mem=64M",
            resources={"page": str(page)},
            storage={"data": "rootfs,1,1M"},
            bind={"out": "alpha"},
            trust=True,
        )
        await says(model, "web/0", "one 81 hello")
        assert await web.get_trusted() and (await web.get_constraints())["mem"] == 64
        assert exported(grigri)["applications"]["web"]["storage"] == {"data": "rootfs,1,1M"}

        await web.reset_config(["port"])
        assert (await web.get_config())["port"]["source"] == "default"
        web.attach_resource("page", "page.txt", io.BytesIO(b"again"))
        await says(model, "web/0", "one 80 again")
        held = (await web.get_resources())["page"]
        assert (held.size, b64decode(held.fingerprint)) == (5, hashlib.sha384(b"again").digest())
        await web.refresh(path=later)
        await says(model, "web/0", "two 80 again")
        assert web.data["charm-url"] == "local:jammy/demo-1"

        await web.set_config({"port": "1"})
        await model.block_until(lambda: web.units[0].workload_status == "error")
        await web.set_config({"port": "2"})
        await web.units[0].resolved(retry=True)
        await says(model, "web/0", "two 2 again")
        await model.remove_application("web", block_until_done=True, destroy_storage=True)

    in_model(grigri, scenario)


def test_machines_units_relations_exposure_and_annotations(grigri, tmp_path):
    archive = tmp_path / "demo.charm"
    archive.write_bytes(zipped(FILES | {"dispatch": "#!/bin/sh\n"}).getvalue())

    async def scenario(model):
        machine = await model.add_machine(constraints={"mem": 64})
        web = await model.deploy(archive, "web", num_units=0)
        await model.deploy(archive, "db", num_units=0)
        units = await web.add_unit(2, to=[machine.id, machine.id])
        assert [(x.name, x.machine.id) for x in units] == [("web/0", "0"), ("web/1", "0")]
        assert (await model.integrate("web:in", "db")).key == "web:in db:out"

        await web.expose({"out": {"expose-to-cidrs": ["10.0.0.0/8"]}})
        await web.set_constraints({"cores": 1})
        assert "10.0.0.0/8" in await model.export_bundle()
        await web.unexpose()
        assert "10.0.0.0/8" not in await model.export_bundle()
        for number, entity in enumerate((model, web, machine, units[0])):
            await entity.set_annotations({"n": str(number), "gone": "soon"})
            await entity.set_annotations({"gone": ""})
            assert await entity.get_annotations() == {"n": str(number)}

        with pytest.raises(JujuError, match='unknown option "prot"'):
            await model.deploy(archive, "bad", config={"prot": 1})
        await units[0].destroy(dry_run=True)
        assert (await model.get_status()).applications["web"].units[
            "web/0"
        ].agent_status.life != "dying"
        with pytest.raises(JujuError, match="malformed parameters"):
            await model.add_machine(constraints={"mem": -1})
        await web.destroy_relation("in", "db", block_until_done=True)
        await units[0].destroy()
        await model.block_until(lambda: "web/0" not in model.units)
        await machine.destroy(force=True)

    in_model(grigri, scenario)
    assert exported(grigri)["applications"]["web"]["constraints"] == "cores=1"


def test_a_local_bundle_is_deployed_with_its_overlay(grigri, demo, tmp_path):
    web = {"charm": "./demo", "num_units": 1, "to": ["5"], "resources": {"page": str(demo / "x")}}
    db = {"charm": "./demo", "num_units": 1, "to": ["web/0"], "annotations": {"x": "1"}}
    bundle = {"applications": {"web": web, "db": db, "spare": {"charm": "./demo"}}}
    bundle |= {"machines": {"5": {}}, "relations": [["web:in", "db"]]}
    overlay = {"applications": {"web": {"options": {"port": 8}, "expose": True}, "spare": None}}
    (demo / "x").write_text("bundled")
    (tmp_path / "bundle.yaml").write_text(yaml.safe_dump(bundle))
    (tmp_path / "overlay.yaml").write_text(yaml.safe_dump(overlay))

    async def scenario(model):
        await model.deploy(tmp_path / "bundle.yaml", overlays=[tmp_path / "overlay.yaml"])
        await says(model, "web/0", "one 8 bundled")

    in_model(grigri, scenario)
    after = exported(grigri)
    applications = after["applications"]
    assert {name: each["to"] for name, each in applications.items()} == {"web": ["0"], "db": ["0"]}
    assert applications["web"]["expose"] and applications["db"]["annotations"] == {"x": "1"}
    assert after["relations"] == [["web:in", "db:out"]]


def test_a_charm_and_a_bundle_come_from_the_store_by_name(grigri, hub):
    bundle = "applications:\n  till: {charm: db, channel: 14/edge, resources: {seed: 1}}\n"
    hub.publish("stall", 1, {"bundle.yaml": bundle})

    async def scenario(model):
        db = await model.deploy("db", channel="14/stable", revision=1, series="noble")
        await says(model, "db/0", "r1 seed2")
        await db.refresh(channel="14/edge", resources={"seed": 3})
        await says(model, "db/0", "r5 seed3")
        for name, base, revision in (("old", "ubuntu@22.04", 3), ("new", "ubuntu@24.04", 2)):
            added = await model.deploy("db", name, channel="14/stable", base=base, num_units=0)
            assert added.data["charm-url"].endswith(f"/db-{revision}")
        await model.deploy("stall")
        assert (await model.applications["till"].get_resources())["seed"].revision == 1
        with pytest.raises(JujuError, match='"absent" not found'):
            await model.deploy("absent")

    in_model(grigri, scenario)
    assert exported(grigri)["applications"]["db"]["channel"] == "14/edge"
