"""Shell text in place of cloud-init's write_files and ca_certs, for a host without it."""

import base64
from collections.abc import Callable, Iterator

from grigri.clouds.boot.user_commands import part
from grigri.domain.errors import Invalid
from grigri.domain.userdata import UserData, single_quoted
from grigri.domain.userdata_files import File, parse_certificates, parse_files

_DISTRUST = "sed -i 's/^[^#!]/!&/' /etc/ca-certificates.conf"
_DISTRUST_WITH_DNF = ": >/usr/share/pki/ca-trust-source/ca-bundle.trust.p11-kit"


def file_parts(userdata: UserData, *, deferred: bool) -> list[str]:
    def parts() -> Iterator[str]:
        for index, file in enumerate(parse_files(userdata.others)):
            if file.defer == deferred:
                yield part(f"write_files[{index}]", _writing(file))

    return _or_failure("write_files", parts)


def certificate_parts(userdata: UserData) -> list[str]:
    def parts() -> Iterator[str]:
        if given := parse_certificates(userdata.others):
            yield part("ca_certs", _trusting(given.trusted, given.remove_defaults))

    return _or_failure("ca_certs", parts)


def _or_failure(name: str, parts: Callable[[], Iterator[str]]) -> list[str]:
    """A model may hold a value that was stored without a check of these keys."""
    try:
        return list(parts())
    except Invalid as error:
        return [part(name, f"printf '%s\\n' {single_quoted(error.cause)}; false")]


def _writing(file: File) -> str:
    if file.content is None:
        return "echo only cloud-init can download a source; false"
    path, folder = single_quoted(file.path), single_quoted(file.path.rpartition("/")[0] or "/")
    content = _printing(file.content) + " | gzip -d" * (file.gzipped and bool(file.content))
    # The mode comes last, as chown clears the setuid bit; until then a new file is private.
    steps = [
        f"mkdir -p {folder}",
        f"(umask 77; {content} {'>>' if file.append else '>'}{path})",
        f"chown -- {single_quoted(file.owner)} {path}",
        f"chmod {file.mode:o} {path}",
    ]
    return " && ".join(steps)


def _trusting(certificates: tuple[str, ...], remove_defaults: bool) -> str:
    def steps(folder: str, distrust: str, update: str) -> str:
        return f"folder={folder} update={update}{f'; {distrust}' * remove_defaults}"

    with_dnf = steps(
        "/usr/share/pki/ca-trust-source/anchors", _DISTRUST_WITH_DNF, "update-ca-trust"
    )
    with_apt = steps("/usr/local/share/ca-certificates", _DISTRUST, "update-ca-certificates")
    writes = (
        f"{_printing(text.encode())} >$folder/cloud-init-ca-cert-{number}.crt"
        for number, text in enumerate(certificates, 1)
    )
    choice = f"if command -v update-ca-trust >/dev/null; then {with_dnf}; else {with_apt}; fi"
    return " && ".join([choice, "mkdir -p $folder", *writes, "$update"])


def _printing(content: bytes) -> str:
    return f"printf %s '{base64.b64encode(content).decode()}' | base64 -d"
