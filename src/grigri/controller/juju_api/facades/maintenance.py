"""HighAvailability and ModelUpgrader.

In grigri the client installs a controller's nodes and its software, which Juju's client cannot do.
So these calls only report when there is nothing to do.
"""

from msgspec import field

from grigri import JUJU_VERSION
from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import Coded, fault, results
from grigri.controller.juju_api.formats.directives import GivenConstraints
from grigri.controller.juju_api.formats.tags import tag, untag
from grigri.controller.juju_api.params import Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.domain.errors import Unsupported
from grigri.wire.models import ShowModel
from grigri.wire.nodes import FIRST_NODE, ListNodes

HIGH_AVAILABILITY = Facade("HighAvailability", (2,), "both")
UPGRADER = Facade("ModelUpgrader", (1,), "controller")

_NEWEST = "0.0.0"


class Nodes(Params):
    num_controllers: int = 0  # 0: three, or as many as there are
    # These are for new nodes, which are refused.
    constraints: GivenConstraints = field(default_factory=dict)
    placement: tuple[str, ...] = ()


class Specs(Params):
    specs: tuple[Nodes, ...] = ()


class Upgrade(Params):
    model_tag: str
    target_version: str = _NEWEST
    # These say how to upgrade, and no upgrade is begun.
    agent_stream: str = ""
    ignore_agent_versions: bool = False
    dry_run: bool = False


@HIGH_AVAILABILITY.method("EnableHA")
async def enable_ha(peer: Peer, params: Specs) -> Json:
    async def enable(wanted: Nodes) -> Json:
        listed = (await peer.call(ListNodes())).nodes  # none, if it is one process on SQLite
        nodes = {node.id: node.status for node in listed} or {FIRST_NODE: "ha-enabled"}
        up = [tag("machine", name) for name in nodes if nodes[name] == "ha-enabled"]
        count = wanted.num_controllers or max(len(nodes) | 1, 3)  # by default, an odd number
        if not len(up) == len(nodes) == count:
            raise Unsupported(
                "Juju's client cannot start the nodes of grigri's controller",
                cure="run 'grigri enable-ha'",
            )
        return {"result": {"maintained": up}}

    return await results(params.specs, enable)


@UPGRADER.method("UpgradeModel")
async def upgrade_model(peer: Peer, params: Upgrade) -> Json:
    model = await peer.call(ShowModel(), untag("model", params.model_tag))
    if model.is_controller or params.target_version not in (_NEWEST, JUJU_VERSION):
        raise Unsupported(
            "grigri installs no version of Juju, and its agents follow their controller",
            cure="run 'grigri upgrade-controller'",
        )
    return {"error": fault(Coded("already exists", "no upgrades available"))}
