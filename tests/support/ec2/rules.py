"""What EC2 refuses and moto lets through. Each function is named for its action."""

import base64

from moto.ec2.models.instance_types import INSTANCE_TYPES

from tests.support.ec2.account import TYPES
from tests.support.ec2.faults import Refusal


def check(account, call):
    keys = [value for name, value in call.items() if ".Tag." in name and name.endswith(".Key")]
    if any(key.startswith("aws:") for key in keys):
        raise Refusal("InvalidParameterValue", "Tag keys starting with 'aws:' are reserved")
    if rule := _RULES.get(call["Action"]):
        rule(account, call)


def check_free_plan(call):
    if not INSTANCE_TYPES[call["InstanceType"]]["FreeTierEligible"]:
        words = "The specified instance type is not eligible for Free Tier."
        raise Refusal("InvalidParameterCombination", words)


def _run_instances(account, call):
    image, name = account.moto.amis.get(call["ImageId"]), call["InstanceType"]
    if image is None:
        raise Refusal("InvalidAMIID.NotFound", f"The image id '[{call['ImageId']}]' does not exist")
    if name not in TYPES:
        raise Refusal("InvalidParameterValue", f"Invalid value '{name}' for InstanceType.")
    processor = INSTANCE_TYPES[name]["ProcessorInfo"]
    if image.architecture not in processor["SupportedArchitectures"]:
        raise Refusal(
            "InvalidParameterValue", "The architecture of the type does not match the AMI"
        )
    nests = "nested-virtualization" in processor.get("SupportedFeatures", ())
    if "CpuOptions.NestedVirtualization" in call and not nests:
        raise Refusal("InvalidParameterCombination", f"{name} has no nested virtualization")
    if len(base64.b64decode(call.get("UserData", ""))) > 16384:
        raise Refusal("InvalidParameterValue", "User data is limited to 16384 bytes")
    if len(call["ClientToken"]) > 64:
        raise Refusal("InvalidParameterValue", "The client token is longer than 64 characters")
    if int(call.get("BlockDeviceMapping.1.Ebs.VolumeSize", 15)) < image.ebs_snapshot.volume.size:
        raise Refusal("InvalidBlockDeviceMapping", "Volume is smaller than snapshot")
    vpc = account.moto.get_subnet(call["NetworkInterface.1.SubnetId"]).vpc_id
    for wanted in (value for key, value in call.items() if ".SecurityGroupId." in key):
        if not any(each.id == wanted and each.vpc_id == vpc for each in account.groups()):
            raise Refusal("InvalidGroup.NotFound", f"The security group '{wanted}' does not exist")


def _delete_security_group(account, call):
    held = {group.id for each in account.instances() for group in account.groups_of(each)}
    if call["GroupId"] in held:
        raise Refusal("DependencyViolation", f"resource {call['GroupId']} has a dependent object")


def _attach_volume(account, call):
    volume = account.moto.volumes[call["VolumeId"]]
    instance = account.moto.get_instance(call["InstanceId"])
    if volume.attachment:
        raise Refusal("VolumeInUse", f"{volume.id} is already attached to an instance")
    if instance.state not in ("running", "stopped"):
        raise Refusal("IncorrectState", f"Instance '{instance.id}' is not 'running'.")
    if volume.zone.name != instance.placement.zone:
        raise Refusal("InvalidVolume.ZoneMismatch", "The volume is not in the instance's zone")
    if call["Device"] in instance.block_device_mapping:
        raise Refusal("InvalidParameterValue", f"Attachment point {call['Device']} is in use")


_RULES = {
    "AttachVolume": _attach_volume,
    "DeleteSecurityGroup": _delete_security_group,
    "RunInstances": _run_instances,
}
