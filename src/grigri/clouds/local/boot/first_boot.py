"""How a local machine gets its agent and user data. It pays only for what it uses."""

from dataclasses import replace

from grigri.clouds.boot.script import boot_script
from grigri.clouds.local.boot import cloud_init, system
from grigri.clouds.local.boot.apt_refresh import refresh_at_first_use
from grigri.clouds.local.layers import Layer
from grigri.clouds.protocol import LaunchSpec


def arrange_first_boot(layer: Layer, spec: LaunchSpec) -> None:
    if not spec.boot:
        system.arrange_boot(layer, spec.boot_script, early=spec.self_contained)
        return
    if spec.boot.refreshes:
        refresh_at_first_use(layer)
    config = {**spec.boot.config, "enable-os-refresh-update": False}
    boot = replace(spec.boot, config=config, authorized_keys=())  # the agent keeps the keys
    userdata = boot.userdata
    if (userdata.others or userdata.users) and cloud_init.has_cloud_init(layer.lower.root):
        from grigri.clouds.boot.cloud_config import cloud_config  # YAML is slow to import

        cloud_init.seed(layer, spec.token, cloud_config(boot, keep_sources=True))
        system.arrange_boot(layer, cloud_init.STAGES, early=False)
    else:
        system.arrange_boot(layer, boot_script(boot), early=boot.is_self_contained)
