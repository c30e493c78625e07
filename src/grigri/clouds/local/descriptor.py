"""What clients and operations know of the local cloud."""

from grigri.clouds.descriptor import Descriptor, regions
from grigri.domain.cloud_definitions import CloudDefinition

LOCAL = CloudDefinition("local", "local", regions("localhost"), "Sandboxes on this host")

DESCRIPTOR = Descriptor(
    "grigri.clouds.local.cloud:LocalCloud", built_in_cloud=LOCAL, needs_credential=lambda _: False
)
