"""enable-os-refresh-update, put off until something in the machine first uses apt.

Every program that is built on apt's library asks dpkg for the machine's architectures before it
reads a package list or takes a lock. So a script in dpkg's place sees the first use, however apt
was started. It updates the lists once, and takes itself out of apt's configuration.
"""

from grigri.clouds.boot.user_commands import REFRESH
from grigri.clouds.local.layers import Layer
from grigri.clouds.local.roots import within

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


def refresh_at_first_use(layer: Layer) -> None:
    if within(layer.lower.root, "usr/bin/apt-get").exists():
        layer.write(_SCRIPT, _SCRIPT_TEXT, 0o755)
        layer.write(_SETTING, f'#clear APT::Architectures;\nDir::Bin::dpkg "/{_SCRIPT}";\n')
