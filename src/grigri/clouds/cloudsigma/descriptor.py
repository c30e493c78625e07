"""What clients and operations know of CloudSigma."""

from grigri.clouds.descriptor import CredentialForm, Descriptor, regions
from grigri.domain.cloud_definitions import CloudDefinition

_REGIONS = regions("zrh bdn crk dbl fra gva hnl mel mnl mnl2 per ruh sjc tyo wdc")

DESCRIPTOR = Descriptor(
    "grigri.clouds.cloudsigma.cloud:CloudSigmaCloud",
    extra="cloudsigma",
    public_clouds=(
        CloudDefinition("cloudsigma", "cloudsigma", _REGIONS, "CloudSigma", ("userpass",)),
    ),
    credential_forms={"userpass": CredentialForm(("username", "password"))},
)
