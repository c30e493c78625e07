"""The provider. All that it makes is tagged in the call that makes it.

EC2 answers a repeated ClientToken with the first instance, within one zone. A launch token is that
ClientToken and stays in one zone: that is why a launch is idempotent.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from grigri.clouds.addresses import reachable_addresses
from grigri.clouds.ec2.api import Api, Json, NotOnFreePlan, wait_for
from grigri.clouds.ec2.catalogue import Catalogue
from grigri.clouds.ec2.groups import Groups
from grigri.clouds.ec2.instances import Instances, describe, launch_request
from grigri.clouds.ec2.selection import Selection, free_plan_wish, select_machine
from grigri.clouds.ec2.volumes import EbsVolumes
from grigri.clouds.protocol import (
    CloudContext,
    Instance,
    InstanceType,
    LaunchSpec,
    PassingFailure,
    ZoneFull,
)
from grigri.clouds.tags import launch_tags
from grigri.domain.bases import DEFAULT_BASE, Base, Runtime
from grigri.domain.cloud import CloudSpec, MachineWish
from grigri.domain.errors import failing_to
from grigri.domain.instance_types import DEFAULT_ARCH
from grigri.domain.ports import IngressRule

_IGNORED = ("container", "cpu-power", "spaces", "tags", "virt-type")


class Ec2Cloud:
    idempotent = True
    hosts_containers = False
    can_stop = signals_shutdown = True

    def __init__(self, spec: CloudSpec, context: CloudContext) -> None:
        api = Api(spec, context.folder)
        self._spec = spec
        self._controller = context.controller_uuid
        self._catalogue = Catalogue(api)
        self._instances = Instances(api, self._controller)
        self._groups = Groups(api, self._controller)
        self._volumes = EbsVolumes(api, self._controller, self._instances, self._catalogue)

    def open(self) -> None:
        with failing_to("use the ec2 cloud"):
            self._catalogue.zones()

    def check(self, wish: MachineWish) -> list[str]:
        self._select(wish)
        if ignored := [key for key in _IGNORED if wish.constraints.text(key)]:
            return [f"the ec2 cloud ignores these constraints: {', '.join(ignored)}"]
        return []

    def runtime(self, base: Base | None) -> Runtime:
        base = base or DEFAULT_BASE
        return Runtime(base, base.python, DEFAULT_ARCH)

    def zones(self, wish: MachineWish) -> Sequence[str]:
        return list(self._select(wish).subnets)

    def instance_types(self) -> Collection[InstanceType]:
        return self._catalogue.types().values()

    def controller_addresses(self, public: Sequence[str]) -> Sequence[str]:
        return reachable_addresses(public)

    def launch(self, spec: LaunchSpec) -> Instance:
        for instance in self.find(spec.token):
            return instance
        wish = MachineWish(
            spec.base, spec.constraints, spec.directive, spec.container, settings=spec.settings
        )
        selection = self._select(wish)
        try:
            return self._launch(spec, selection)
        except NotOnFreePlan:  # Only a launch tells. A refused one has not spent its token.
            return self._launch(
                spec, self._select(free_plan_wish(self._catalogue, wish, selection))
            )

    def find(self, token: str) -> list[Instance]:
        return self._described(self._instances.held(token=token))

    def instances(self) -> list[Instance]:
        return self._described(self._instances.held())

    def release(self, instance_id: str, token: str | None = None) -> None:
        for instance in self._instances.held(token=token, instance_id=instance_id):
            self._instances.terminate(instance)

    def stop_instance(self, instance_id: str, token: str, *, force: bool = False) -> None:
        for instance in self._instances.held(token=token, instance_id=instance_id):
            self._instances.stop(instance, force=force)

    def start_instance(self, instance_id: str, token: str) -> None:
        for instance in self._instances.held(token=token, instance_id=instance_id):
            self._instances.start(instance)

    def set_ingress(self, token: str, rules: Collection[IngressRule]) -> None:
        if not self._groups.set_ingress(token, rules) and self._instances.held(token=token):
            raise PassingFailure("EC2 does not list the machine's security group yet")

    def tidy(self, retired_tokens: Collection[str]) -> None:
        self._groups.remove(retired_tokens)

    def clear(self) -> None:
        # A group that stays in use betrays an instance that was not listed at first.
        wait_for(
            "the instances to terminate and their security groups to be out of use",
            lambda: self._instances.terminate_all() and self._groups.remove(),
        )
        self._volumes.destroy()

    def volumes(self) -> EbsVolumes:
        return self._volumes

    def _launch(self, spec: LaunchSpec, selection: Selection) -> Instance:
        subnet = selection.subnets.get(spec.zone or min(selection.subnets))
        if subnet is None:
            raise ZoneFull(f"{spec.zone} has no subnet for a {selection.type.name}")
        tags = launch_tags(self._controller, spec)
        request = launch_request(spec, selection, subnet["SubnetId"], tags)
        request["NetworkInterfaces"][0]["Groups"] = self._groups.prepare(
            spec, subnet["VpcId"], tags
        )
        return self._described([self._instances.run(request)])[0]

    def _select(self, wish: MachineWish) -> Selection:
        return select_machine(self._catalogue, self._spec.region, wish)

    def _described(self, instances: list[Json]) -> list[Instance]:
        types = self._catalogue.types() if instances else {}
        return [
            replace(describe(each, types), state="releasing")
            if self._instances.is_releasing(each)
            else describe(each, types)
            for each in instances
        ]
