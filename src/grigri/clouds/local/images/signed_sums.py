"""The SHA256SUMS file beside a tarball, and its OpenPGP signature, which gpgv checks."""

import base64
import binascii
import re
import subprocess
import tempfile
from pathlib import Path

from grigri import downloads
from grigri.clouds.local.programs import find_program
from grigri.domain.bases import Base
from grigri.domain.errors import Invalid, NotFound, Unsupported, quoted
from grigri.domain.images import OFFICIAL_SERVER

# Ubuntu's "UEC Image Automatic Signing Key". Wherever its copy comes from, this identifies it.
UBUNTU_KEY = "D2EB44626FDDC30B513D5BB71A5D6C4C7DB87C81"
_UBUNTU_KEYRING = Path("/usr/share/keyrings/ubuntu-cloudimage-keyring.gpg")
_KEY_SERVER = f"https://keyserver.ubuntu.com/pks/lookup?op=get&options=mr&search=0x{UBUNTU_KEY}"
_MOST_BYTES = 2**20
_ARMOURED = re.compile(rb"-----BEGIN PGP PUBLIC KEY BLOCK-----.*?\n\s*\n(.*?)^[=-]", re.S | re.M)


def published_hash(url: str, base: Base, keys: Path | None) -> str:
    """With `keys`, the sums must be signed by Ubuntu or by a key in that folder."""
    address, name = downloads.sibling(url, "SHA256SUMS"), downloads.file_name(url)
    cure = "check image-metadata-url" if keys else "pass the tarball's hash with --sha256"
    sums = _get(address, cure)
    if keys:
        unsigned = f"to take it unsigned, run 'grigri add-image {base} {downloads.shown(url)}'"
        _check_signature(address, sums, _get(f"{address}.gpg", unsigned), keys)
    for line in sums.decode("utf-8-sig", errors="replace").splitlines():
        listed = re.fullmatch(r"([0-9a-fA-F]{64})\s+\*?(?:\./)?(.+)", line.strip())
        if listed and listed[2] == name:
            return listed[1].lower()
    raise NotFound(f"{downloads.shown(address)} does not list {quoted(name)}", cure=cure)


def _get(url: str, cure: str) -> bytes:
    status, body = downloads.request("GET", url, most_bytes=_MOST_BYTES)
    if status != 200:
        raise NotFound(downloads.refusal(url, status).cause, cure=cure)
    return body


def _check_signature(address: str, sums: bytes, signature: bytes, keys: Path) -> None:
    for file in filter(Path.is_file, sorted(keys.glob("*"))):
        said = _gpgv(sums, signature, _packets(file.read_bytes()))
        if "GOODSIG" in said:
            return
        if "BADSIG" in said:
            break
    else:
        said = _gpgv(sums, signature, _ubuntu_keys(address))
    if "GOODSIG" in said and UBUNTU_KEY in said.get("VALIDSIG", ()):
        return
    shown = downloads.shown(address)
    if signer := said.get("NO_PUBKEY") or said.get("GOODSIG"):
        cause = f"{shown} is signed by the unknown key {signer[0]}"
        raise Invalid(cause, cure=f"if you trust it, save that public key in {keys}/")
    cure = "try again later, or set image-metadata-url to another mirror"
    raise Invalid(f"the signature of {shown} is not valid", cure=cure)


def _ubuntu_keys(address: str) -> bytes:
    """Ubuntu has them installed. A mirror's user may be offline, so no key server is asked."""
    if _UBUNTU_KEYRING.exists():
        return _UBUNTU_KEYRING.read_bytes()
    if address.startswith(f"{OFFICIAL_SERVER}/"):
        return _packets(_get(_KEY_SERVER, f"install {_UBUNTU_KEYRING}"))
    return b""


def _packets(key: bytes) -> bytes:
    """gpgv reads no armoured keys."""
    try:
        return b"".join(base64.b64decode(block + b"==") for block in _ARMOURED.findall(key)) or key
    except binascii.Error:
        return b""  # It then matches no signature.


def _gpgv(data: bytes, signature: bytes, keyring: bytes) -> dict[str, list[str]]:
    """The words of each status line, by its keyword."""
    if not (gpgv := find_program("gpgv")):
        raise Unsupported("its signature cannot be checked without gpgv", cure="install gpgv")
    with tempfile.TemporaryDirectory() as home:
        Path(home, "keys.gpg").write_bytes(keyring)
        Path(home, "signature").write_bytes(signature)
        options = ["--homedir", home, "--keyring", "keys.gpg", "--status-fd", "1"]
        command = [gpgv, *options, f"{home}/signature", "-"]
        status = subprocess.run(command, input=data, capture_output=True).stdout
    lines = (line.split() for line in status.decode(errors="replace").split("\n"))
    return {words[1]: words[2:] for words in lines if words[1:]}
