"""The clouds that every client knows without being told: those built in, and the public ones."""

from grigri.domain.cloud_definitions import CloudDefinition, Region


def _regions(names: str) -> tuple[Region, ...]:
    return tuple(map(Region, names.split()))


LOCAL = CloudDefinition("local", "local", _regions("localhost"), "Sandboxes on this host")
LOCALHOST = CloudDefinition(
    "localhost", "lxd", _regions("localhost"), "LXD Container Hypervisor", ("certificate",)
)
BUILT_IN = (LOCAL, LOCALHOST)
ALIASES = {"lxd": LOCALHOST.name}

PUBLIC = (
    CloudDefinition(
        "aws",
        "ec2",
        _regions(
            "us-east-1 us-east-2 us-west-1 us-west-2 ca-central-1 eu-west-1 eu-west-2 eu-west-3 "
            "eu-central-1 eu-central-2 eu-north-1 eu-south-1 eu-south-2 af-south-1 ap-east-1 "
            "ap-south-1 ap-south-2 ap-southeast-1 ap-southeast-2 ap-southeast-3 ap-southeast-4 "
            "ap-northeast-1 ap-northeast-2 ap-northeast-3 me-south-1 me-central-1 sa-east-1 "
            "ap-east-2 ap-southeast-5 ap-southeast-6 ap-southeast-7 ca-west-1 il-central-1 "
            "mx-central-1 sa-west-1"
        ),
        "Amazon Web Services",
        ("access-key",),
    ),
    CloudDefinition(
        "aws-china", "ec2", _regions("cn-north-1 cn-northwest-1"), "Amazon China", ("access-key",)
    ),
    CloudDefinition(
        "aws-gov",
        "ec2",
        _regions("us-gov-west-1 us-gov-east-1"),
        "Amazon (USA Government)",
        ("access-key",),
    ),
    CloudDefinition(
        "google",
        "gce",
        _regions(
            "us-east1 us-east4 us-central1 us-west1 us-west2 us-west3 us-west4 asia-east1 "
            "asia-east2 asia-northeast1 asia-northeast2 asia-northeast3 asia-south1 "
            "asia-southeast1 asia-southeast2 australia-southeast1 europe-central2 europe-north1 "
            "europe-west1 europe-west2 europe-west3 europe-west4 europe-west6 "
            "northamerica-northeast1 southamerica-east1"
        ),
        "Google Cloud Platform",
        ("jsonfile", "oauth2"),
    ),
    CloudDefinition(
        "cloudsigma",
        "cloudsigma",
        _regions("zrh bdn crk dbl fra gva hnl mel mnl mnl2 per ruh sjc tyo wdc"),
        "CloudSigma",
        ("userpass",),
    ),
)
# The types of the public clouds that Juju knows or knew by name, and that grigri does not.
UNSERVED = {
    "azure": "azure",
    "azure-china": "azure",
    "equinix": "equinix",
    "joyent": "joyent",
    "microk8s": "kubernetes",
    "oracle": "oci",
    "rackspace": "rackspace",
}


def manual_cloud(host: str) -> CloudDefinition:
    """The cloud of `bootstrap manual/[user@]host`."""
    return CloudDefinition("manual", "manual", endpoints={"endpoint": host})
