"""What the stand-in's project starts with, by each resource's path."""

PROJECT = "grigri-test"
REGION = "us-east1"
ZONES = [f"{REGION}-{letter}" for letter in "bcd"]
HOME = f"projects/{PROJECT}"
LINK = "https://www.googleapis.com/compute/v1/"

_TYPES = {
    "f1-micro": (1, 614),
    "e2-micro": (2, 1024),
    "e2-small": (2, 2048),
    "e2-medium": (2, 4096),
    "e2-highcpu-2": (2, 2048),
    "e2-standard-4": (4, 16384),
    "n1-standard-1": (1, 3840),
    "n2-standard-4": (4, 16384),
    "c4-highcpu-2": (2, 4096),
    "g2-standard-4": (4, 16384),
}
_FAMILIES = {
    "ubuntu-2204-lts": ("ubuntu-os-cloud", "X86_64"),
    "ubuntu-2404-lts-amd64": ("ubuntu-os-cloud", "X86_64"),
    "ubuntu-2404-lts-arm64": ("ubuntu-os-cloud", "ARM64"),
    "debian-with-cloud-init": (PROJECT, "X86_64"),
}


def offerings():
    for zone in [*ZONES, "europe-west1-b"]:
        region = f"{LINK}{HOME}/regions/{zone[:-2]}"
        yield f"{HOME}/zones/{zone}", {"status": "UP", "region": region}
        for name, (cores, mem) in _TYPES.items():
            yield f"{HOME}/zones/{zone}/machineTypes/{name}", {"guestCpus": cores, "memoryMb": mem}
    arm = {"guestCpus": 1, "memoryMb": 4096, "architecture": "ARM64"}
    yield f"{HOME}/zones/{ZONES[1]}/machineTypes/t2a-standard-1", arm
    for family, (project, arch) in _FAMILIES.items():
        image = {"family": family, "architecture": arch, "diskSizeGb": "10", "status": "READY"}
        yield f"projects/{project}/global/images/{family}-v1", image
    for name in ("default", "custom", "bare"):
        yield f"{HOME}/global/networks/{name}", {"autoCreateSubnetworks": name == "default"}
    for name, purpose in (("a-proxy", "REGIONAL_MANAGED_PROXY"), ("machines", "PRIVATE")):
        subnet = {"network": f"{LINK}{HOME}/global/networks/custom", "purpose": purpose}
        yield f"{HOME}/regions/{REGION}/subnetworks/{name}", subnet
