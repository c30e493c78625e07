"""What clients and operations know of the local cloud."""

from collections.abc import Mapping

from grigri.clouds.descriptor import Descriptor, regions
from grigri.domain.cloud_definitions import CloudDefinition
from grigri.domain.errors import Invalid
from grigri.domain.storage import StorageProvider

LOCAL = CloudDefinition("local", "local", regions("localhost"), "Sandboxes on this host")
RELEASED_STORAGE = "released-storage"  # a folder of GRIGRI_DATA


def _check_pool(attributes: Mapping[str, str]) -> None:
    if attributes:
        raise Invalid("the provider local takes no attributes", cure="leave them out")


DESCRIPTOR = Descriptor(
    "grigri.clouds.local.cloud:LocalCloud",
    built_in_cloud=LOCAL,
    needs_credential=lambda _: False,
    storage=StorageProvider(
        "local",
        makes_devices=False,
        check_pool=_check_pool,
        is_default=False,  # or destroy-model would need a storage flag in every script
        released_to=f"GRIGRI_DATA/{RELEASED_STORAGE}",
    ),
)
