"""EC2's instance types, ranked by an estimate of their price: EC2's own API gives none.

The estimate is in dollars an hour, roughly those of on-demand Linux in us-east-1. Only the order
that it gives is used, and between near neighbours that order can be wrong.
"""

import math
import re

from grigri.clouds.ec2.api import Json
from grigri.domain.instance_types import InstanceType

ARCHITECTURES = {"x86_64": "amd64", "arm64": "arm64"}

_PER_CORE = 0.035
_PER_GIB = 0.0035
_PER_BURSTABLE_GIB = 0.0104  # Their price follows their memory alone.
_PER_LOCAL_GB = 0.0002
# By the letters after the generation: AMD, faster EBS, extra memory or disk, network, clock.
_FACTORS = {"a": 0.9, "b": 1.2, "e": 1.2, "n": 1.25, "z": 1.5}
_PER_GENERATION = 1.05  # from the seventh on
_XEN = 1.15
# The everyday series, and from which generation. EC2's own CurrentGeneration leaves out even m6i.
_EVERYDAY = {"c": 5, "m": 5, "r": 5, "t": 2, "x": 2}


def instance_type(document: Json) -> InstanceType | None:
    """None for one that cannot run a Linux of ours, such as a Mac."""
    name, processor = document["InstanceType"], document["ProcessorInfo"]
    usable = [each for each in processor["SupportedArchitectures"] if each in ARCHITECTURES]
    if not usable:
        return None
    family = re.match(r"([a-z]+)(\d+)([a-z]*)", name)
    series, generation, letters = family.groups() if family else ("", "0", "")
    metal = document.get("BareMetal", False)
    return InstanceType(
        name,
        ARCHITECTURES[usable[0]],
        cores=document["VCpuInfo"]["DefaultVCpus"],
        mem_mib=document["MemoryInfo"]["SizeInMiB"],
        cost=_estimate(document, int(generation), letters),
        virtualises=metal or nests(document),
        on_request=metal or int(generation) < _EVERYDAY.get(series, math.inf),
    )


def nests(document: Json) -> bool:
    """Whether it is a virtual machine that can have guests, if its launch asks for that."""
    features = document["ProcessorInfo"].get("SupportedFeatures", ())
    return "nested-virtualization" in features and not document.get("BareMetal")


def _estimate(document: Json, generation: int, letters: str) -> float:
    gib = document["MemoryInfo"]["SizeInMiB"] / 1024
    if document.get("BurstablePerformanceSupported"):
        cost = gib * _PER_BURSTABLE_GIB
    else:
        cost = document["VCpuInfo"]["DefaultVCpus"] * _PER_CORE + gib * _PER_GIB
    cost += document.get("InstanceStorageInfo", {}).get("TotalSizeInGB", 0) * _PER_LOCAL_GB
    # From the seventh generation on, AMD's cost more than Intel's.
    factors = _FACTORS | ({"a": 1.15} if generation >= 7 else {})
    for letter in letters:
        cost *= factors.get(letter, 1)
    cost *= _PER_GENERATION ** max(0, generation - 6)
    return float(cost * (_XEN if document.get("Hypervisor") == "xen" else 1))
