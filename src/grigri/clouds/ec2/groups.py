"""Security groups: one for each launch, with its ingress rules, and one that joins a model.

A launch makes its own group before its model's, and a model's goes only after the last of its
launches' has, so tidying does not take a group from under a launch.
"""

import threading
from collections.abc import Collection, Mapping
from ipaddress import ip_network

from grigri.clouds.ec2.api import Api, Json, tagging, tags_of, wait_for
from grigri.clouds.protocol import LaunchSpec
from grigri.clouds.tags import CONTROLLER, MACHINE, MODEL, TOKEN
from grigri.domain.ports import IngressRule

_Rule = tuple[str, int, int, str]  # protocol, first port, last port, source


class Groups:
    def __init__(self, api: Api, controller: str) -> None:
        self._api = api
        self._controller = controller
        self._lock = threading.Lock()

    def prepare(self, spec: LaunchSpec, vpc: str, tags: Mapping[str, str]) -> list[str]:
        """The ids of the groups that a launch joins."""
        shared_tags = {key: value for key, value in tags.items() if key not in (MACHINE, TOKEN)}
        with self._lock:
            own = self._ensure(f"machine-{spec.token}", vpc, tags)
            shared = self._ensure(f"model-{spec.model_uuid}", vpc, shared_tags)
        self._set_rules(own, spec.ingress)
        if not shared.get("IpPermissions"):
            members = {"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": shared["GroupId"]}]}
            self._authorize(shared, members)
        return [own["GroupId"], shared["GroupId"]]

    def set_ingress(self, token: str, rules: Collection[IngressRule]) -> bool:
        """Returns whether the launch's group was found."""
        groups = self._own({f"tag:{TOKEN}": token})
        for group in groups:
            self._set_rules(group, rules)
        return bool(groups)

    def remove(self, tokens: Collection[str] | None = None) -> bool:
        """Those of these launches, or of all. Returns whether none is left at all."""
        with self._lock:
            groups = [(group, tags_of(group)) for group in self._own({})]
            needed = set()
            for group, tags in groups:
                retired = tokens is None or tags.get(TOKEN) in tokens
                if TOKEN in tags and not (retired and self._delete(group)):
                    needed.add(tags.get(MODEL))
            for group, tags in groups:
                if TOKEN not in tags and tags.get(MODEL) not in needed and not self._delete(group):
                    needed.add(tags.get(MODEL))
        return not needed

    def _own(self, where: Mapping[str, str]) -> list[Json]:
        own = {**where, f"tag:{CONTROLLER}": self._controller}
        return self._api.listing("describe_security_groups", "SecurityGroups", own)

    def _ensure(self, purpose: str, vpc: str, tags: Mapping[str, str]) -> Json:
        name = f"grigri-{self._controller}-{purpose}"

        def find_or_make() -> Json:
            for group in self._own({"group-name": name, "vpc-id": vpc}):
                return group
            return self._api.call(
                "create_security_group",
                unless=["InvalidGroup.Duplicate"],
                GroupName=name,
                Description="Managed by grigri, which undoes changes to its rules",
                VpcId=vpc,
                TagSpecifications=tagging(tags, "security-group"),
            )

        return wait_for(f"the security group {name} to be listed", find_or_make)

    def _set_rules(self, group: Json, rules: Collection[IngressRule]) -> None:
        """One rule to a call: EC2 refuses a whole batch if any of it is done already."""
        present, wanted = _rules_of(group), set(map(_rule, rules))
        for rule in sorted(present - wanted):
            self._api.call(
                "revoke_security_group_ingress",
                unless=["InvalidPermission.NotFound"],
                GroupId=group["GroupId"],
                IpPermissions=[_permission(rule)],
            )
        for rule in sorted(wanted - present):
            self._authorize(group, _permission(rule))

    def _authorize(self, group: Json, permission: Json) -> None:
        self._api.call(
            "authorize_security_group_ingress",
            unless=["InvalidPermission.Duplicate"],
            GroupId=group["GroupId"],
            IpPermissions=[permission],
        )

    def _delete(self, group: Json) -> bool:
        """False if an instance still holds it, or if it had gone already."""
        codes = ["DependencyViolation", "InvalidGroup.NotFound"]
        return bool(self._api.call("delete_security_group", unless=codes, GroupId=group["GroupId"]))


def _rule(rule: IngressRule) -> _Rule:
    source, ports = ip_network(rule.cidr, strict=False), rule.ports
    protocol = "icmpv6" if (ports.protocol, source.version) == ("icmp", 6) else ports.protocol
    return protocol, ports.first, ports.last, str(source)


def _rules_of(group: Json) -> set[_Rule]:
    return {
        (
            "icmpv6" if each["IpProtocol"] == "58" else each["IpProtocol"],
            each.get("FromPort", -1),
            each.get("ToPort", -1),
            source.get("CidrIp") or source["CidrIpv6"],
        )
        for each in group.get("IpPermissions", ())
        for source in (*each.get("IpRanges", ()), *each.get("Ipv6Ranges", ()))
    }


def _permission(rule: _Rule) -> Json:
    protocol, first, last, source = rule
    ranges, key = ("Ipv6Ranges", "CidrIpv6") if ":" in source else ("IpRanges", "CidrIp")
    return {"IpProtocol": protocol, "FromPort": first, "ToPort": last, ranges: [{key: source}]}
