"""The boot script as cloud-init user data."""

import json

from grigri.clouds.boot import Boot, boot_script


def cloud_config(boot: Boot) -> str:
    return "#cloud-config\n" + json.dumps({"runcmd": [boot_script(boot)]})
