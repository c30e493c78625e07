"""Charm folders, archives and wheels, written from a mapping of paths to contents."""

import io
import stat
import warnings
import zipfile
from dataclasses import dataclass

METADATA = "name: demo\nsummary: A demo\ndescription: For tests\n"


@dataclass(frozen=True)
class Link:
    target: str


def write_folder(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Link):
            path.symlink_to(content.target)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def zipped(entries):
    """An archive in memory. `entries` is a mapping, or pairs if a name must repeat."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name, content in entries.items() if isinstance(entries, dict) else entries:
            info = zipfile.ZipInfo(name)
            if isinstance(content, Link):
                info.external_attr = (stat.S_IFLNK | 0o777) << 16
                content = content.target
            archive.writestr(info, content, zipfile.ZIP_DEFLATED)
    buffer.seek(0)
    return buffer


def contents(archive):
    with zipfile.ZipFile(archive) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def modes(archive):
    with zipfile.ZipFile(archive) as opened:
        return {info.filename: info.external_attr >> 16 for info in opened.infolist()}


def write_wheel(folder, name, version, *, files=None, requires=(), tag="py3-none-any"):
    info = f"{name}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    entries = {
        f"{name}/__init__.py": f"VERSION = {version!r}\n",
        f"{info}/METADATA": metadata + "".join(f"Requires-Dist: {each}\n" for each in requires),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
        **(files or {}),
    }
    entries[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*entries, f"{info}/RECORD"])
    (folder / f"{name}-{version}-{tag}.whl").write_bytes(zipped(entries).getvalue())
