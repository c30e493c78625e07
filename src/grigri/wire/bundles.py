"""Requests about bundles. The client reads the files; the controller judges what they say."""

from dataclasses import field

from grigri.domain.bundles.bundle import Bundle, MachineMap
from grigri.domain.bundles.difference import Difference
from grigri.domain.charm import Origin
from grigri.domain.frozen import frozen
from grigri.domain.rollouts.policy import RolloutPolicy
from grigri.wire.requests import ModelRequest, Outcome
from grigri.wire.resources import GivenResource


@frozen
class GivenCharm:
    digest: str  # that its upload returned
    origin: Origin | None = None
    base: str | None = None  # that its URL implies
    resources: dict[str, GivenResource] = field(default_factory=dict)


@frozen
class DeployBundle(ModelRequest[Outcome]):
    """Add what the model lacks of the bundle: all of it, or none."""

    bundle: Bundle
    charms: dict[str, GivenCharm]  # by application
    machines: MachineMap = field(default_factory=MachineMap)
    trust: bool = False  # grant the trust that its applications ask for
    force: bool = False
    is_foreign: bool = False  # it is someone else's, and is given secrets only with `trust`
    prune: bool = False  # also remove what the bundle lacks
    destroy_storage: bool = False  # of the units that `prune` removes
    fingerprint: str = ""  # refuse if the model's is another by now
    rolling: RolloutPolicy | None = None  # for each application that gets a new charm or resource


@frozen
class GetFingerprint(ModelRequest[str]):
    """A digest of all that the plan of a bundle rests on. Statuses and hooks' data are no part."""


@frozen
class ExportBundle(ModelRequest[Bundle]):
    charm_defaults: bool = False
    secret_names: bool = True  # in place of URIs, so that it serves another model


@frozen
class DiffBundle(ModelRequest[Difference]):
    """Each application's `charm` in the bundle is a bare name."""

    bundle: Bundle
    machines: MachineMap = field(default_factory=MachineMap)
    annotations: bool = False
    digests: dict[str, str] = field(default_factory=dict)  # of the charms, by application
