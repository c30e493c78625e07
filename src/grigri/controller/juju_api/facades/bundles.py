"""Bundle: the changes that would deploy one, and a model as one."""

import asyncio
from dataclasses import replace

import yaml

from grigri.charms.bundles.reading import read_sent_bundle
from grigri.charms.bundles.writing import OVERLAY_START, bundle_documents
from grigri.charms.yaml_scalars import QuotingDumper
from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import fault
from grigri.controller.juju_api.formats.bundle_changes import (
    changes_for,
    check_can_follow,
    with_positional_args,
)
from grigri.controller.juju_api.params import Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.bases import DEFAULT_BASE
from grigri.domain.bundles.bundle import Bundle
from grigri.domain.bundles.checks import check_bundle
from grigri.domain.bundles.faults import Faults
from grigri.domain.config import parse_settings
from grigri.domain.documents import Json
from grigri.domain.errors import Conflict, GrigriError, failing_to
from grigri.wire.bundles import DiffBundle, ExportBundle
from grigri.wire.charms import CharmQuery, FindCharm, ResolveCharm
from grigri.wire.models import GetModelConfig
from grigri.wire.snapshot import ModelSnapshot, ReadSnapshot

BUNDLE = Facade("Bundle", (6,))


class Sent(Params):
    yaml: str  # with its overlays as further documents
    bundleurl: str = ""  # what the client calls it; nothing is read from there


class Export(Params):
    include_charm_defaults: bool = False
    include_series: bool = False


@BUNDLE.method("GetChangesMapArgs")
async def get_changes(peer: Peer, params: Sent) -> Json:
    default = (await peer.call(GetModelConfig()))["default-base"].value or str(DEFAULT_BASE)
    try:
        with failing_to("deploy the bundle"):
            bundle = await asyncio.to_thread(read_sent_bundle, params.yaml)
            bases = await _checked_bases(peer, bundle, default)
            check_can_follow(bundle, await peer.call(DiffBundle(bundle)))
            default = bundle.default_base or default
            return {"changes": await asyncio.to_thread(changes_for, bundle, bases, default)}
    except GrigriError as error:
        return {"changes": [], "errors": [fault(error)["message"]]}


@BUNDLE.method("GetChanges")
async def get_positional_changes(peer: Peer, params: Sent) -> Json:
    reply = await get_changes(peer, params)
    return reply | {"changes": [with_positional_args(each) for each in reply["changes"]]}


@BUNDLE.method("ExportBundle")
async def export_bundle(peer: Peer, params: Export) -> Json:
    bundle = await peer.call(ExportBundle(params.include_charm_defaults, secret_names=False))
    bundle = _for_juju(bundle, await peer.call(ReadSnapshot(asked_bases=True)))
    documents = bundle_documents(bundle, with_series=params.include_series)
    return {"result": await asyncio.to_thread(_as_yaml, documents)}


def _for_juju(bundle: Bundle, snapshot: ModelSnapshot) -> Bundle:
    """Juju's clients know no digests, and no system that stands in for a base.

    So a local charm goes by its URL, an upload is left out, and a base is the one asked for.
    """
    applications, machines = {}, dict(bundle.machines)
    for name, each in bundle.applications.items():
        if (used := snapshot.applications.get(name)) is None:
            raise Conflict(f'"{name}" was removed during the export', cure="try again")
        base = str(used.asked_base or used.base)
        applications[name] = replace(
            each,
            charm=used.charm.url if used.charm.is_local else each.charm,
            base=base,
            resources={key: value for key, value in each.resources.items() if value.isdecimal()},
        )
        for number in {place.rpartition(":")[2] for place in each.to} & machines.keys():
            if machines[number].base == each.base:
                machines[number] = replace(machines[number], base=base)
    return replace(bundle, applications=applications, machines=machines)


def _as_yaml(documents: list[Json]) -> str:
    texts = (yaml.dump(each, Dumper=QuotingDumper, sort_keys=False) for each in documents)
    return OVERLAY_START.join(texts)


async def _checked_bases(peer: Peer, bundle: Bundle, default: str) -> dict[str, str]:
    """Each application's base. The client cannot take a step back, so faults are sought first."""
    faults, charms, bases = Faults(), {}, {}
    for name, wanted in bundle.applications.items():
        with faults.of("application", name):
            base = bundle.base_of(name)
            if wanted.charm.startswith("local:"):
                charms[name] = (await peer.call(FindCharm(wanted.charm))).meta
                offered = charms[name].bases
                parse_settings(charms[name].options, wanted.options)  # It sends no secret's name.
            else:
                wish = CharmQuery(wanted.charm, wanted.channel or None, base or None)
                offered = (await peer.call(ResolveCharm(wish))).bases
            bases[name] = base or str(next(iter(offered), default))
    await asyncio.to_thread(check_bundle, bundle, charms, faults)
    faults.refuse_if_any()
    return bases
