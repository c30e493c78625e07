"""The request for where the controller listens."""

from grigri.domain.frozen import frozen
from grigri.wire.requests import ControllerRequest


@frozen
class Endpoints:
    addresses: tuple[str, ...]  # as "host:port", those of the answering node first
    ca_cert: str


@frozen
class ShowEndpoints(ControllerRequest[Endpoints]):
    pass
