"""Where in a model's VPC a machine may go: one subnet for each zone that its wish allows."""

from grigri.clouds.ec2.api import Json, tags_of
from grigri.clouds.ec2.catalogue import Catalogue
from grigri.domain.cloud import MachineWish
from grigri.domain.errors import Conflict, NotFound, Unsupported, quoted


def subnets_by_zone(catalogue: Catalogue, wish: MachineWish) -> dict[str, Json]:
    asked = _directive(wish.directive)
    known, allowed = catalogue.zones(), wish.constraints.names("zones")
    for zone in (*allowed, asked.get("zone")):
        if zone is not None and zone not in known:
            raise NotFound(f"EC2 has no zone {quoted(zone)} here", cure=f"use {', '.join(known)}")
    vpc = _vpc(catalogue, wish.settings.get("vpc-id", ""))
    subnets = [each for each in catalogue.subnets(vpc) if each["State"] == "available"]
    if "subnet" in asked:
        subnets = _named(subnets, asked["subnet"], vpc)
    best = {each["AvailabilityZone"]: each for each in sorted(subnets, key=_preference)}
    zones = [zone for zone in allowed or known if asked.get("zone", zone) == zone and zone in best]
    if not zones:
        limits = [wish.directive, allowed and f"zones={','.join(allowed)}"]
        wanted = " and ".join(quoted(limit) for limit in limits if limit) or "a machine"
        raise Conflict(
            f"no subnet of {vpc} fits {wanted}", cure="make one, or change the placement"
        )
    return {zone: best[zone] for zone in zones}


def _directive(text: str | None) -> dict[str, str]:
    if text is None:
        return {}
    key, _, value = text.partition("=")
    if key not in ("zone", "subnet") or not value:
        raise Unsupported(
            f"the ec2 cloud has no placement {quoted(text)}",
            cure="it takes zone=ZONE, subnet=ID|CIDR|NAME, machine ids and containers, like lxd:0",
        )
    return {key: value}


def _vpc(catalogue: Catalogue, wanted: str) -> str:
    vpcs = catalogue.vpcs()
    for vpc in vpcs:
        if vpc["VpcId"] == wanted or (not wanted and vpc.get("IsDefault")):
            return str(vpc["VpcId"])
    others = " or ".join(sorted(vpc["VpcId"] for vpc in vpcs)) or "one that you make"
    raise NotFound(
        f"the region has no VPC {quoted(wanted)}" if wanted else "the region has no default VPC",
        cure=f"set the model's vpc-id to {others}",
    )


def _named(subnets: list[Json], name: str, vpc: str) -> list[Json]:
    found = [
        each
        for each in subnets
        if name in (each["SubnetId"], each.get("CidrBlock"), tags_of(each).get("Name"))
    ]
    if not found:
        known = ", ".join(sorted(each["SubnetId"] for each in subnets)[:10])
        raise NotFound(f"{vpc} has no subnet {quoted(name)}", cure=f"use {known or 'another VPC'}")
    return found


def _preference(subnet: Json) -> tuple[bool, bool, bool, str]:
    """The best sorts last: one with room, the zone's default, one that is public."""
    room = subnet.get("AvailableIpAddressCount", 0) > 0
    public = subnet.get("MapPublicIpOnLaunch", False)
    return room, subnet.get("DefaultForAz", False), public, subnet["SubnetId"]
