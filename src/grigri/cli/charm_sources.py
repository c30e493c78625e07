"""Released names whose home is `grigri.client.charm_sources`."""

from grigri.client.charm_sources import (
    Located,
    PreparedCharm,
    download,
    is_bundle,
    is_revision,
    local_path,
    prepare_charm,
    upload,
    upload_resource,
)

__all__ = [
    "Located",
    "PreparedCharm",
    "download",
    "is_bundle",
    "is_revision",
    "local_path",
    "prepare_charm",
    "upload",
    "upload_resource",
]
