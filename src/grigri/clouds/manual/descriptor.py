"""What clients and operations know of manual clouds. SSH opens one, so it needs no credential."""

from grigri.clouds.descriptor import Descriptor

DESCRIPTOR = Descriptor("grigri.clouds.manual.cloud:ManualCloud", needs_credential=lambda _: False)
