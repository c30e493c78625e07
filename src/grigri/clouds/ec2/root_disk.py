"""An instance's root disk, from its image and its constraints."""

import math

from grigri.clouds.ec2.api import Document
from grigri.domain.constraints import Constraints
from grigri.domain.errors import Invalid, quoted

_ROOT_SOURCES = {
    **dict.fromkeys(["ebs", "ebs-ssd", "ssd", "gp2"], "gp2"),
    "gp3": "gp3",
    **dict.fromkeys(["magnetic", "standard"], "standard"),
}
_LEAST_ROOT_GIB = 8


def root_disk(image: Document, constraints: Constraints) -> Document:
    """A block device mapping. It is never smaller than the image, and ends with its instance."""
    device = image["RootDeviceName"]
    own = [each for each in image.get("BlockDeviceMappings", ()) if each["DeviceName"] == device]
    sizes = [each["Ebs"]["VolumeSize"] for each in own]
    size = max(_LEAST_ROOT_GIB, math.ceil((constraints.number("root-disk") or 0) / 1024), *sizes)
    disk: Document = {"VolumeSize": size, "DeleteOnTermination": True}
    if source := constraints.text("root-disk-source"):
        if source not in _ROOT_SOURCES:
            raise Invalid(
                f"EC2 has no root-disk-source {quoted(source)}",
                cure=f"use {', '.join(_ROOT_SOURCES)}",
            )
        disk["VolumeType"] = _ROOT_SOURCES[source]
    return {"DeviceName": device, "Ebs": disk}
