"""How a local machine gets its agent and user data. It pays only for what it uses."""

from dataclasses import replace

from grigri.clouds.boot.script import boot_script
from grigri.clouds.boot.user_commands import REFRESH
from grigri.clouds.local.boot import agent, cloud_init, system
from grigri.clouds.local.layers import Layer
from grigri.clouds.local.roots import within
from grigri.clouds.protocol import LaunchSpec

_SETTING = "etc/apt/apt.conf.d/99grigri-refresh"
_SCRIPT = "var/lib/grigri-boot/dpkg"

# A caller with sources of its own has no use for the lists, and an update needs no other.
_SCRIPT_TEXT = rf"""#!/bin/sh
if [ "$1" = --print-foreign-architectures ] && [ -w /{_SETTING} ] && [ ! "$GRIGRI_REFRESH" ]; then
    (
        export GRIGRI_REFRESH=1 PATH=/usr/sbin:/usr/bin:/sbin:/bin
        case " $(tr '\0' ' ' </proc/$PPID/cmdline)" in
            *[\ /]apt-config\ * | *Dir::Etc::[Ss]ource*) ;;
            *\ update\ *) rm -f /{_SETTING} ;;
            *) flock --close "$0" sh -c '[ ! -e /{_SETTING} ] || {REFRESH}; rm -f /{_SETTING}' ;;
        esac
    ) </dev/null >>/var/log/grigri-refresh.log 2>&1
fi
exec /usr/bin/dpkg "$@"
"""


def arrange_first_boot(layer: Layer, spec: LaunchSpec) -> None:
    if not spec.boot:
        system.arrange_boot(layer, spec.boot_script, early=spec.self_contained)
        return
    if spec.boot.refreshes:
        _refresh_at_first_use(layer)
    config = {**spec.boot.config, "enable-os-refresh-update": False}
    boot = replace(spec.boot, config=config, authorized_keys=())  # the agent keeps the keys
    userdata = boot.userdata
    if (userdata.others or userdata.users) and cloud_init.has_cloud_init(layer.lower.root):
        from grigri.clouds.boot.cloud_config import cloud_config  # YAML is slow to import

        cloud_init.seed(layer, spec.token, cloud_config(boot, keep_sources=True))
        system.arrange_boot(layer, cloud_init.STAGES, early=False)
    elif agent.can_preinstall(layer.lower.root, boot):
        system.arrange_boot(layer, agent.preinstall(layer, boot), early=True)
    else:
        system.arrange_boot(layer, boot_script(boot), early=boot.is_self_contained)


def _refresh_at_first_use(layer: Layer) -> None:
    """enable-os-refresh-update, put off until something in the machine first uses apt.

    Every program that is built on apt's library asks dpkg for the machine's architectures before
    it reads a package list or takes a lock. So a script in dpkg's place sees the first use, however
    apt was started. It updates the lists once, and takes itself out of apt's configuration.
    """
    if within(layer.lower.root, "usr/bin/apt-get").exists():
        layer.write(_SCRIPT, _SCRIPT_TEXT, 0o755)
        layer.write(_SETTING, f'#clear APT::Architectures;\nDir::Bin::dpkg "/{_SCRIPT}";\n')
