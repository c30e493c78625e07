import contextlib
import io
import stat
import zipfile

import pytest

from grigri.charms import archive, layout
from grigri.charms.archive import read_archive
from grigri.domain.errors import Invalid, NotFound
from tests.support.charm_files import METADATA, Link, zipped


def charm(*entries):
    return zipped([("metadata.yaml", METADATA), *entries])


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([("../x", "")], "leads outside"),
        ([("a/../../x", "")], "leads outside"),
        ([("/etc/x", "")], "leads outside"),
        ([("a" * 256, "")], "too long"),
        ([("link", Link("/etc/passwd"))], "leads outside"),
        ([("a/link", Link("../../x"))], "leads outside"),
        ([("a/b/up", Link("../..")), ("out", Link("a/b/up/.."))], '"out" leads outside'),
        ([("here", Link(".")), ("out", Link("here/../x"))], '"out" leads outside'),
        ([("a", Link("b")), ("b", Link("a"))], "loop"),
        ([("a", Link(""))], "no valid target"),
        ([("a", Link("src")), ("a/x", "")], "not a folder"),
        ([("a/x", ""), ("a", "")], "not a folder"),
        ([("./metadata.yaml", METADATA)], "twice"),
        ([("a/", ""), ("a", "")], "twice"),
        ([("config.yaml", "#" * (4 * 2**20 + 1))], "config.yaml is larger"),
    ],
)
def test_an_unsafe_layout_is_refused(entries, message):
    with pytest.raises(Invalid, match=message):
        read_archive(charm(*entries))


def test_links_that_stay_inside_are_followed():
    entries = {
        "./": "",
        "./meta/real.yaml": METADATA,
        "metadata.yaml": Link("folder/real.yaml"),
        "folder": Link("meta"),
        "hooks/install": Link("../dispatch"),
    }
    assert read_archive(zipped(entries)).name == "demo"


def test_a_device_is_refused():
    file = charm()
    with zipfile.ZipFile(file, "a") as opened:
        device = zipfile.ZipInfo("disk")
        device.external_attr = stat.S_IFBLK << 16
        opened.writestr(device, "")
    with pytest.raises(Invalid, match='"disk" is not a file'):
        read_archive(file)


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [
        (archive, "MAX_ARCHIVE_BYTES", "larger than the limit"),
        (archive, "_MAX_INDEX_BYTES", "index is too large"),
        (layout, "MAX_UNPACKED_BYTES", "unpacks to more"),
        (layout, "MAX_FILES", "100 files"),
        (layout, "MAX_LINKS", "100 links"),
    ],
)
def test_each_limit_is_enforced(monkeypatch, module, limit, message):
    monkeypatch.setattr(module, limit, 100)
    with pytest.raises(Invalid, match=message):
        read_archive(charm(*((f"link{n}", Link("x")) for n in range(101))))


def test_damage_to_a_file_that_is_never_parsed_is_found():
    data = bytearray(charm(("payload", "x" * 100)).getvalue())
    data[data.index(b"payload") + len("payload") + 1] ^= 0xFF
    with pytest.raises(Invalid, match='"payload" in the archive is corrupt'):
        read_archive(io.BytesIO(data))


def test_damage_to_any_byte_is_harmless_or_refused():
    whole = charm(("link", Link("metadata.yaml"))).getvalue()
    expected = read_archive(io.BytesIO(whole))
    for position in range(len(whole)):
        for byte in (0x00, 0x7F, 0xFF):
            damaged = whole[:position] + bytes([byte]) + whole[position + 1 :]
            with contextlib.suppress(Invalid):
                assert read_archive(io.BytesIO(damaged)) == expected


@pytest.mark.parametrize("data", [b"", b"name: demo", charm().getvalue()[:-30]])
def test_what_is_not_a_whole_zip_is_refused(data):
    with pytest.raises(Invalid, match="not a zip archive"):
        read_archive(io.BytesIO(data))


def test_a_zipped_folder_is_refused_with_the_cure():
    with pytest.raises(Invalid, match="zip the folder's contents"):
        read_archive(zipped({"demo/metadata.yaml": METADATA}))


def test_a_missing_file_is_not_found(tmp_path):
    with pytest.raises(NotFound):
        read_archive(tmp_path / "absent.charm")


@pytest.mark.parametrize(
    ("path", "python"),
    [
        ("venv/ops/__init__.py", None),
        ("venv/ops/__pycache__/main.cpython-310.pyc", None),
        ("venv/yaml/_yaml.cpython-310-x86_64-linux-gnu.so", None),
        ("venv/cryptography/_rust.abi3.so", None),
        ("venv/pydantic_core/_core.cpython-310-x86_64-linux-gnu.so", "3.10"),
        ("venv/lib/python3.12/site-packages/ops/__init__.py", "3.12"),
    ],
)
def test_python_is_set_only_where_the_venv_is_tied_to_it(path, python):
    assert read_archive(charm((path, ""))).python == python
