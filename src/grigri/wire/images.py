"""What a client and the local cloud's image program say to each other.

Images belong to a user, not to a controller, so none need run. The program reads one `Order` and
prints one `Report` a line. The last holds an error or the images that the order was about.
"""

from dataclasses import field

from grigri.domain.frozen import frozen

PROGRAM = "grigri.clouds.local.image_program"


@frozen
class Order:
    verb: str  # list, add or remove
    data_folder: str
    base: str = ""
    source: str = field(default="", repr=False)  # an absolute path, or a URL
    sha256: str = ""


@frozen
class Image:
    base: str
    python: str
    sha256: str  # of the tarball
    size: int  # unpacked, in bytes
    source: str
    machines: tuple[str, ...] = ()  # those that use it, as controller:instance


@frozen
class Refusal:
    code: str
    cause: str
    cure: str | None


@frozen
class Report:
    progress: str = ""
    images: tuple[Image, ...] | None = None
    error: Refusal | None = None
