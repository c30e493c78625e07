"""The tags by which all that grigri makes in a cloud is known to be its own."""

from grigri.clouds.protocol import LaunchSpec
from grigri.domain.resource_tags import parse_resource_tags

CONTROLLER = "grigri-controller"
MODEL = "grigri-model"
MACHINE = "grigri-machine"
TOKEN = "grigri-token"


def launch_tags(controller_uuid: str, spec: LaunchSpec) -> dict[str, str]:
    own = {CONTROLLER: controller_uuid, MODEL: spec.model_uuid, MACHINE: spec.machine}
    return parse_resource_tags(spec.settings.get("resource-tags", "")) | own | {TOKEN: spec.token}
