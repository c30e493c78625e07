"""The agent as a zipapp, made from the installed files. The same files give the same bytes.

Beside each of grigri's modules lies its bytecode for this Python. A machine with the same
minor version compiles nothing; any other ignores the bytecode and reads the source. PyYAML goes
as source alone, as most agents never import it.
"""

import importlib.util
import io
import marshal
import sys
import zipfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import yaml

import grigri

_PACKAGES = ("agent", "domain", "wire")
_MODULES = ("__init__", "durable", "file_locks", "linux", "retry")
_MAIN = b"""\
from grigri.agent.importer import load_each_module_once

load_each_module_once()
from grigri.agent.main import main

main()
"""
_UNCHECKED_HASH = (1).to_bytes(4, "little")
# Later formats depend on reference counts, so they vary between runs. 3.14 needs its own.
_MARSHAL_FORMAT = 2 if sys.version_info < (3, 14) else marshal.version


@cache
def build_agent() -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in _members():
            archive.writestr(zipfile.ZipInfo(name), content)
    return packed.getvalue()


def _members() -> Iterator[tuple[str, bytes]]:
    yield "__main__.py", _MAIN
    top = Path(grigri.__file__).parent
    modules = [path for package in _PACKAGES for path in sorted((top / package).rglob("*.py"))]
    loose = [top / f"{name}.py" for name in _MODULES]
    for path in (*loose, *modules):
        name, source = path.relative_to(top.parent).as_posix(), path.read_bytes()
        yield name, source
        yield f"{name}c", _bytecode(name, source)
    for path in sorted(Path(yaml.__file__).parent.glob("*.py")):
        yield f"yaml/{path.name}", path.read_bytes()


def _bytecode(name: str, source: bytes) -> bytes:
    code = compile(source, name, "exec", dont_inherit=True, optimize=0)
    header = importlib.util.MAGIC_NUMBER + _UNCHECKED_HASH + importlib.util.source_hash(source)
    return header + marshal.dumps(code, _MARSHAL_FORMAT)
