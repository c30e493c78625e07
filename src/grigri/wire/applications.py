"""Requests about applications, their units and their relations."""

from dataclasses import field
from typing import Any

from grigri.domain.bases import Base, Runtime
from grigri.domain.charm import ConfigValue, Endpoint, Option, Origin
from grigri.domain.frozen import frozen
from grigri.domain.rollouts.policy import RolloutPolicy
from grigri.wire.requests import Added, ModelRequest, Outcome
from grigri.wire.resources import GivenResource


@frozen
class ChooseRuntime(ModelRequest[Runtime]):
    """What a charm with these bases would run on, so that its source can be built for that."""

    supported: tuple[Base, ...] = ()
    base: str | None = None
    to: tuple[str, ...] = ()
    force: bool = False
    constraints: str = ""
    application: str | None = None  # if it exists, its own base and architecture decide
    wants_own: bool = False  # the charm's own base is worth a download
    changes_base: bool = False  # `base` is to replace that of `application`


@frozen
class Deploy(ModelRequest[Outcome]):
    charm: str  # the digest that its upload returned
    name: str | None = None
    num_units: int | None = None  # default 1
    to: tuple[str, ...] = ()
    config: dict[str, Any] = field(default_factory=dict)  # typed, or text to be read as the type
    constraints: str = ""
    base: str | None = None
    force: bool = False  # allow a base that the charm does not list, or any LXD profile
    origin: Origin | None = None  # None: a local charm
    trust: bool = False
    bindings: dict[str, str] = field(default_factory=dict)  # spaces by endpoint; "" is the default
    storage: dict[str, str] = field(default_factory=dict)  # directives by the storage's name
    attach_storage: tuple[str, ...] = ()
    resources: dict[str, GivenResource] = field(default_factory=dict)
    url: str = ""  # of the charm, if `AddCharm` has given it one


@frozen
class Refresh(ModelRequest[Outcome]):
    """The fields that `Deploy` has too mean the same, and leave alone what they do not name."""

    application: str
    charm: str
    origin: Origin | None = None
    switch: bool = False  # allow a charm of another name
    force: bool = False
    force_units: bool = False  # units in error take the new files without being resolved
    config: dict[str, Any] = field(default_factory=dict)
    trust: bool | None = None
    bindings: dict[str, str] = field(default_factory=dict)
    storage: dict[str, str] = field(default_factory=dict)
    resources: dict[str, GivenResource] = field(default_factory=dict)
    url: str = ""
    base: str | None = None  # as `SetBase`
    kept: int | None = None  # the `KeptRevision` whose settings and resources come back too
    rolling: RolloutPolicy | None = None  # None: all units at once


@frozen
class SetBase(ModelRequest[Outcome]):
    """The base of an application's new machines. Those that it has keep theirs."""

    application: str
    base: str
    force: bool = False  # allow a base that its charm, or a subordinate's, does not list


@frozen
class AddUnits(ModelRequest[Added]):
    application: str
    num_units: int = 1
    to: tuple[str, ...] = ()
    attach_storage: tuple[str, ...] = ()


@frozen
class RemoveUnits(ModelRequest[Outcome]):
    units: tuple[str, ...]
    force: bool = False  # skip hooks that fail, or that have not ended within a minute
    no_wait: bool = False  # with force: skip them all
    destroy_storage: bool = False


@frozen
class RemoveApplications(ModelRequest[Outcome]):
    applications: tuple[str, ...]
    force: bool = False
    no_wait: bool = False
    destroy_storage: bool = False


@frozen
class Resolve(ModelRequest[Outcome]):
    units: tuple[str, ...] = ()
    all: bool = False
    retry: bool = True


@frozen
class ConfigSetting:
    option: Option
    value: ConfigValue | None  # in force, be it the user's or the default


@frozen
class ApplicationConfig:
    application: str
    charm: str  # its name
    trust: ConfigSetting
    settings: dict[str, ConfigSetting]


@frozen
class ShowConfig(ModelRequest[ApplicationConfig]):
    application: str


@frozen
class SetConfig(ModelRequest[Outcome]):
    application: str
    values: dict[str, Any] = field(default_factory=dict)  # typed, or text to be read as the type
    reset: tuple[str, ...] = ()
    trust: bool | None = None  # also for a charm whose own option takes that key of `values`


@frozen
class Related(Outcome):
    endpoints: dict[str, Endpoint] = field(default_factory=dict)  # by application


@frozen
class Integrate(ModelRequest[Related]):
    first: str  # "application" or "application:endpoint"
    second: str
    via: tuple[str, ...] = ()  # the subnets from which an offer sees this model's traffic come


@frozen
class RemoveRelation(ModelRequest[Outcome]):
    endpoints: tuple[str, ...]  # two of them, or one relation id
    force: bool = False
