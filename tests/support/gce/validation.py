"""The rules for instances, labels and firewalls that the discovery document gives only in prose."""

import ipaddress
import re

from tests.support.gce.refusal import demand


def check_labels(labels):
    demand(len(labels) <= 64, "Too many labels.")
    for key, value in labels.items():
        demand(re.fullmatch(r"[a-z][-_a-z0-9]{0,62}", key), f"Label key '{key}' is invalid.")
        demand(re.fullmatch(r"[-_a-z0-9]{0,63}", value), f"Label value '{value}' is invalid.")


def check_tags(tags):
    for tag in tags:
        demand(re.fullmatch(r"[a-z]([-a-z0-9]{0,61}[a-z0-9])?", tag), f"Tag '{tag}' is invalid.")


def check_instance(body, look_up):
    check_labels(body.get("labels", {}))
    check_tags(body.get("tags", {}).get("items", []))
    for item in body.get("metadata", {}).get("items", []):
        demand(len(item["value"].encode()) <= 262144, f"Metadata '{item['key']}' is too large.")
    kind = look_up(body["machineType"])
    if body.get("advancedMachineFeatures", {}).get("enableNestedVirtualization"):
        demand(not kind["name"].startswith(("e2", "t2")), "Nested virtualization is unsupported.")
    (disk,) = (each["initializeParams"] for each in body["disks"])
    check_labels(disk.get("labels", {}))
    image = look_up(disk["sourceImage"])
    demand(int(disk["diskSizeGb"]) >= int(image["diskSizeGb"]), "Disk is smaller than the image.")
    demand(image["architecture"] == kind.get("architecture", "X86_64"), "Architectures differ.")
    for interface in body["networkInterfaces"]:
        if not look_up(interface["network"])["autoCreateSubnetworks"]:
            demand("subnetwork" in interface, "Subnetwork should be specified for custom mode.")
            demand(look_up(interface["subnetwork"])["purpose"] == "PRIVATE", "Subnet is reserved.")


def check_firewall(body, look_up):
    look_up(body["network"])
    check_tags(body.get("targetTags", []) + body.get("sourceTags", []))
    versions = {ipaddress.ip_network(cidr).version for cidr in body.get("sourceRanges", [])}
    demand(len(versions) < 2, "Mixture of IPv4 and IPv6 in the same rule is not allowed.")
    demand(body.get("allowed"), "Exactly one of allowed or denied must be specified.")
    for allowed in body["allowed"]:
        for ports in allowed.get("ports", []):
            demand(allowed["IPProtocol"] in ("tcp", "udp"), "Ports are only for tcp and udp.")
            demand(re.fullmatch(r"\d+(-\d+)?", ports), f"Ports '{ports}' are invalid.")
