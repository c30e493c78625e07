import re
import subprocess
import sys

import pytest

from grigri.clouds.factory import make_cloud
from grigri.clouds.protocol import CloudContext
from grigri.domain.cloud import CloudSpec
from grigri.domain.errors import GrigriError

IMPORT = "from grigri.clouds.protocol import Descriptor"


def refusal(kind, folder):
    with pytest.raises(GrigriError) as raised:
        make_cloud(CloudSpec("some", kind), CloudContext("uuid", folder, folder / "socket"))
    return str(raised.value)


def install(folder, package, source, group="grigri.clouds"):
    (folder / f"{package}.py").write_text(source)
    (about := folder / f"{package}-1.dist-info").mkdir()
    (about / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
    (about / "entry_points.txt").write_text(f"[{group}]\nmine = {package}:Mine\n")


def test_descriptors_and_the_protocol_load_no_provider_and_no_sdk():
    code = (
        "import sys; before = set(sys.modules); import grigri.clouds.protocol;"
        "from grigri.clouds.registry import *; assert (*descriptors(),) == BUILT_IN_TYPES;"
        "print(*(name for name in set(sys.modules) - before if name[0] != '_'))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    packages = {name.partition(".")[0] for name in loaded}
    assert packages - sys.stdlib_module_names <= {"grigri", "yaml", "cython_runtime"}
    assert not [name for name in loaded if re.match(r"grigri\.(wire|clouds\.\w+\.cloud)", name)]


@pytest.mark.parametrize(
    ("kind", "library", "extra"),
    [
        ("cloudsigma", "libcloud", "cloudsigma"),
        ("ec2", "boto3", "aws"),
        ("gce", "googleapiclient", "google"),
        ("maas", "oauthlib", "maas"),
    ],
)
def test_a_missing_library_is_named_with_its_extra(monkeypatch, tmp_path, kind, library, extra):
    for name in list(sys.modules):
        if name.startswith((f"grigri.clouds.{kind}", f"{library}.")):
            monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, library, None)
    assert f"install 'grigri[{extra}]'" in refusal(kind, tmp_path)


@pytest.mark.parametrize(
    ("package", "source", "cause"),
    [
        ("lacks_import", "import not_there", "ModuleNotFoundError"),
        ("bad_syntax", "class Mine(", "SyntaxError"),
        ("exits", "raise SystemExit(3)", "SystemExit"),
        ("lacks_class", "", "AttributeError"),
        ("bad_signature", "class Mine: pass", "TypeError"),
        ("lacks_methods", "def Mine(*_): return 1", "lacks hosts_containers, check"),
    ],
)
def test_a_broken_plug_in_is_named(monkeypatch, tmp_path, package, source, cause):
    install(tmp_path, package, source)
    monkeypatch.syspath_prepend(tmp_path)
    error = refusal("mine", tmp_path)
    assert cause in error and error.endswith(f"the package {package}")


@pytest.mark.parametrize(
    ("package", "source", "cause"),
    [
        ("no_descriptor", "Mine = 1", "is not a Descriptor"),
        ("bad_descriptor", "import not_there", "ModuleNotFoundError"),
        ("no_cloud", f"{IMPORT}; Mine = Descriptor('no_cloud:Gone')", "AttributeError"),
    ],
)
def test_a_broken_descriptor_is_named(monkeypatch, tmp_path, package, source, cause):
    install(tmp_path, package, source, "grigri.providers")
    monkeypatch.syspath_prepend(tmp_path)
    error = refusal("mine", tmp_path)
    assert cause in error and error.endswith(f"the package {package}")


def test_two_plug_ins_for_one_type_are_refused(monkeypatch, tmp_path):
    install(tmp_path, "one", "")
    install(tmp_path, "two", "")
    monkeypatch.syspath_prepend(tmp_path)
    assert "one and two each provide" in refusal("mine", tmp_path)
