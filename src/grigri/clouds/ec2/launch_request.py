"""The one request that makes an instance, with its token and its tags."""

import gzip

from grigri.clouds.ec2.api import Document, tagging
from grigri.clouds.ec2.selection import Plan
from grigri.clouds.protocol import LaunchSpec, PermanentFailure

MAX_USER_DATA = 16 * 1024


def launch_request(spec: LaunchSpec, plan: Plan, subnet: str, tags: dict[str, str]) -> Document:
    """All but its security groups, which are made only once the rest is known to be sound."""
    interface: Document = {"DeviceIndex": 0, "SubnetId": subnet, "DeleteOnTermination": True}
    if public := spec.constraints.text("allocate-public-ip"):
        interface["AssociatePublicIpAddress"] = public == "true"
    request = {
        "ClientToken": spec.token,
        "MinCount": 1,
        "MaxCount": 1,
        "ImageId": plan.image,
        "InstanceType": plan.type.name,
        "BlockDeviceMappings": [plan.root_disk],
        "NetworkInterfaces": [interface],
        "UserData": _packed(spec.user_data),
        # The user data holds a credential: keep it from forged requests and from containers.
        "MetadataOptions": {"HttpTokens": "required", "HttpPutResponseHopLimit": 1},
        "TagSpecifications": tagging({"Name": spec.hostname} | tags, "instance", "volume"),
    }
    if role := spec.constraints.text("instance-role"):
        request["IamInstanceProfile"] = {"Arn" if role.startswith("arn:") else "Name": role}
    if plan.nested:
        request["CpuOptions"] = {"NestedVirtualization": "enabled"}
    return request


def _packed(user_data: str) -> bytes:
    # With no time in its header, a repeated launch sends the same bytes, as its token demands.
    packed = gzip.compress(user_data.encode(), mtime=0)
    if len(packed) > MAX_USER_DATA:
        raise PermanentFailure(
            f"the user data is {len(packed)} bytes when compressed, and EC2 takes {MAX_USER_DATA}",
            cure="shorten the model's cloudinit-userdata, then run 'grigri retry-provisioning'",
        )
    return packed
