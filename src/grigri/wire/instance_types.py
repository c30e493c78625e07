"""Asking which instance types a model's cloud has."""

from grigri.domain.frozen import frozen
from grigri.domain.instance_types import InstanceType
from grigri.wire.requests import ModelRequest


@frozen
class ListInstanceTypes(ModelRequest[list[InstanceType]]):
    """Those that meet the constraints, cheapest first."""

    constraints: str = ""
