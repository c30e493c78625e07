"""A simulated model, seen through the requests about bundles."""

from grigri.charms.bundles.writing import bundle_documents
from grigri.cli.commands.bundles import difference_document
from grigri.cli.render.yaml_text import to_yaml
from grigri.wire.bundles import DiffBundle, ExportBundle
from grigri.wire.status import Status
from tests.support.world import DB, PLAIN, SIDECAR, WEB

CHARMS = {meta.name: meta for meta in (DB, PLAIN, SIDECAR, WEB)}


def diff(world, bundle, **options):
    return difference_document(world.call(DiffBundle(bundle, **options)))


def machines_of(world, application, model="default"):
    units = world.call(Status(), model=model)["applications"][application]["units"]
    return [unit["machine"] for unit in units.values()]


def exported(world, model="default"):
    return "---\n".join(map(to_yaml, bundle_documents(world.call(ExportBundle(), model=model))))


def drift(world, request):
    """All in which the model differs from the bundle of a `DeployBundle`."""
    digests = {name: each.digest for name, each in request.charms.items()}
    return diff(world, request.bundle, machines=request.machines, annotations=True, digests=digests)
