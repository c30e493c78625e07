"""Dependencies, installed by the real uv from a folder of wheels that the tests write."""

import subprocess
import sys

import pytest
import uv

from grigri.charms.build.builder import build_charm, pack
from grigri.charms.source import read_charm
from grigri.domain.bases import Base, Runtime
from grigri.domain.errors import Invalid
from tests.support.charm_files import METADATA, contents, write_folder, write_wheel

OWN_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
CHARM = {"charmcraft.yaml": METADATA + "base: ubuntu@24.04\n", "src/charm.py": ""}


def project(*dependencies):
    return (
        '[project]\nname = "demo"\nversion = "1"\nrequires-python = ">=3.10"\n'
        f"dependencies = {list(dependencies)}\n"
    )


@pytest.fixture(autouse=True, scope="module")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    for name, version in (("alpha", "1.0"), ("alpha", "2.0"), ("beta", "1.0"), ("backport", "1.0")):
        write_wheel(folder, name, version)
    write_wheel(folder, "modern", "1.0", requires=["backport; python_version < '3.11'"])
    for minor, machine in (("310", "x86_64"), ("310", "aarch64"), ("312", "x86_64")):
        files = {f"native/core.cpython-{minor}-{machine}-linux-gnu.so": ""}
        tag = f"cp{minor}-cp{minor}-manylinux2014_{machine}"
        write_wheel(folder, "native", "1.0", files=files, tag=tag)
    settings = folder / "uv.toml"
    settings.write_text(f'offline = true\nno-index = true\nfind-links = ["{folder}"]\n')
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UV_CONFIG_FILE", str(settings))
        patch.setenv("UV_CACHE_DIR", str(folder / "cache"))
        yield folder


@pytest.fixture
def build(tmp_path):
    def build(files, *, python="3.10", arch="amd64", cache="cache", progress=id):
        folder = write_folder(tmp_path / "charm", CHARM | files)
        runtime = Runtime(Base("ubuntu", "24.04"), python, arch)
        return build_charm(folder, runtime=runtime, cache=tmp_path / cache, progress=progress)

    return build


def installed(archive):
    infos = (name.split("/")[1] for name in contents(archive) if name.endswith("/METADATA"))
    return {info.removesuffix(".dist-info") for info in infos}


POETRY = {
    "pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.10"\nalpha = "*"\n'
    '[tool.poetry.group.dev.dependencies]\nbeta = "*"\n',
    "poetry.lock": '[[package]]\nname = "alpha"\nversion = "1.0"\n'
    '[[package]]\nname = "beta"\nversion = "1.0"\n',
}


POETRY_2 = {
    "pyproject.toml": POETRY["pyproject.toml"].replace("group.dev", "group.libs"),
    "poetry.lock": '[[package]]\nname = "alpha"\nversion = "1.0"\ngroups = ["main"]\n'
    '[[package]]\nname = "beta"\nversion = "1.0"\ngroups = ["libs"]\n'
    '[[package]]\nname = "backport"\nversion = "1.0"\ngroups = ["main", "libs"]\n'
    """markers = {main = 'extra == "old"', libs = 'sys_platform == "win32"'}\n""",
}


def exporting(arguments):
    return with_part(f"plugin: poetry, poetry-export-extra-args: [{arguments}]")


def with_part(part):
    return {"charmcraft.yaml": METADATA + f"parts: {{p: {{{part}}}}}"}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"requirements.txt": "# none\n", "pyproject.toml": project("beta")}, ""),
        ({"pyproject.toml": "[tool.ruff]\n"}, ""),
        ({"requirements.txt": "\ufeffalpha<2  # old\r\n"}, "alpha-1.0"),
        ({"pyproject.toml": "\ufeff" + project("alpha")}, "alpha-2.0"),
        (
            {"lib/charms/a/v0/a.py": 'PYDEPS = [\n    "beta",  # why\n]\nraise SystemExit'},
            "beta-1.0",
        ),
        (POETRY, "alpha-1.0"),
        (POETRY | exporting("--only, dev"), "beta-1.0"),
        (POETRY_2, "alpha-1.0"),
        (POETRY_2 | exporting("--only, 'main,libs', --without-hashes"), "alpha-1.0 beta-1.0"),
        (POETRY_2 | exporting("--extras=old"), "alpha-1.0 backport-1.0"),
        ({"pyproject.toml": project("alpha") + "[tool.uv]\nno-binary = true\n"}, "alpha-2.0"),
        (POETRY | with_part("plugin: poetry, poetry-with: [dev]"), "alpha-1.0 beta-1.0"),
        (
            with_part("plugin: charm, charm-requirements: [r], charm-python-packages: [beta]")
            | {"r": "alpha"},
            "alpha-2.0 beta-1.0",
        ),
        (
            with_part("plugin: python, python-packages: [alpha], python-constraints: [c]")
            | {"c": "alpha<2"},
            "alpha-1.0",
        ),
    ],
)
@pytest.mark.slow
def test_dependencies_are_found_wherever_they_are_declared(build, files, expected):
    assert installed(build(files)) == set(expected.split())


def test_uv_lock_decides_the_versions_and_leaves_out_development_groups(build, tmp_path):
    groups = '[dependency-groups]\ndev = ["beta"]\n'
    folder = write_folder(tmp_path / "charm", {"pyproject.toml": project("alpha") + groups})
    lock = [uv.find_uv_bin(), "lock", "-q", f"--python={sys.executable}", "--resolution=lowest"]
    subprocess.run(lock, cwd=folder, check=True)
    assert installed(build(with_part("plugin: uv"))) == {"alpha-1.0"}
    assert installed(build(with_part("plugin: uv, uv-groups: [dev]"))) == {"alpha-1.0", "beta-1.0"}


def test_dependencies_are_installed_once_however_the_code_changes(build):
    said = []
    for code in ("1", "2"):
        build({"requirements.txt": "alpha", "src/charm.py": code}, progress=said.append)
    assert said == ["Installing dependencies for Python 3.10 on amd64"]


def test_what_a_projects_own_settings_chose_is_not_given_to_another(build, tmp_path, monkeypatch):
    (tmp_path / "own").mkdir()
    write_wheel(tmp_path / "own", "alpha", "9.0")
    with monkeypatch.context() as patch:
        patch.delenv("UV_CONFIG_FILE")
        own = {"requirements.txt": "alpha", "uv.toml": 'no-index = true\nfind-links = ["../own"]'}
        assert installed(build(own)) == {"alpha-9.0"}
    assert installed(build({"uv.toml": ""})) == {"alpha-2.0"}


def test_an_edit_to_an_included_requirements_file_is_noticed(build):
    build({"requirements.txt": "-r more.txt", "more.txt": "alpha"})
    assert installed(build({"more.txt": "beta"})) == {"beta-1.0"}


def test_wheels_are_chosen_for_the_machine_and_tie_the_archive_to_it(build):
    archive = build({"requirements.txt": "native"}, arch="arm64")
    assert "venv/native/core.cpython-310-aarch64-linux-gnu.so" in contents(archive)
    meta = read_charm(archive)
    assert (meta.python, meta.architectures) == ("3.10", ("arm64",))


def test_bytecode_is_reproducible_and_nothing_names_the_builder(build, tmp_path):
    files = {"requirements.txt": "alpha"}
    first, second = (build(files, python=OWN_PYTHON, cache=name) for name in ("one", "two"))
    assert first.read_bytes() == second.read_bytes()
    found = contents(first)
    assert f"venv/alpha/__pycache__/__init__.{sys.implementation.cache_tag}.pyc" in found
    everything = b"".join(found.values())
    assert sys.prefix.encode() not in everything
    assert bytes(tmp_path) not in everything


def test_a_packed_charm_also_has_what_an_older_python_needs(build, tmp_path):
    assert installed(build({"requirements.txt": "modern"}, python="3.12")) == {"modern-1.0"}
    [archive] = pack(tmp_path / "charm", output=tmp_path, cache=tmp_path / "cache", progress=id)
    assert installed(archive) == {"modern-1.0", "backport-1.0"}
    assert read_charm(archive).python is None


def test_an_archive_for_several_bases_gets_the_python_of_the_one_that_it_is_built_on(tmp_path):
    old, built, new = (f"{{name: ubuntu, channel: '{each}.04'}}" for each in (16, 22, 24))
    bases = f"bases: [{{build-on: [{built}], run-on: [{old}, {new}, {built}]}}]"
    files = CHARM | {"charmcraft.yaml": METADATA + bases, "requirements.txt": "native"}
    folder = write_folder(tmp_path / "charm", files)
    [archive] = pack(folder, output=tmp_path, cache=tmp_path / "cache", progress=id)
    assert read_charm(archive).python == "3.10"


def test_a_project_for_another_python_is_refused_with_the_cure(tmp_path):
    files = {"pyproject.toml": project("alpha").replace(">=3.10", ">=3.12")}
    runtime = Runtime(Base("debian", "12"), "3.11", "amd64", cure="add the image")
    message = 'need Python ">=3.12", and the machine has 3.11; add the image$'
    with pytest.raises(Invalid, match=message):
        folder = write_folder(tmp_path / "charm", CHARM | files)
        build_charm(folder, runtime=runtime, cache=tmp_path, progress=id)


def test_wheels_need_neither_a_sandbox_nor_an_image(tmp_path):
    script = "override-build: 'rustup default stable; craftctl default'"
    part = with_part(f"plugin: charm, build-packages: [libssl-dev], {script}")
    folder = write_folder(tmp_path / "charm", CHARM | part | {"requirements.txt": "alpha"})
    said = []
    options = {"progress": id, "warn": said.append, "base_root": pytest.fail}
    [archive] = pack(folder, output=tmp_path, cache=tmp_path / "cache", **options)
    assert installed(archive) == {"alpha-2.0"}
    assert said == ['skipped override-build of part "p", which only installs a toolchain']
    assert not (tmp_path / "cache/builds").exists()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"requirements.txt": "absent-package"}, "dependencies: .*absent-package"),
        ({"requirements.txt": "alpha ==== 1"}, "dependencies: .*requirements.txt"),
        (POETRY_2 | exporting("--only, lint"), 'has no group "lint"'),
        (POETRY_2 | exporting("--frobnicate"), 'does not support "--frobnicate"'),
        ({"pyproject.toml": "[project"}, "pyproject.toml: invalid TOML"),
        ({"pyproject.toml": "project = 5"}, "must be a table"),
        ({"lib/charms/a/v0/a.py": "PYDEPS = compute()"}, "PYDEPS must be a list"),
    ],
)
def test_bad_dependencies_are_refused_in_one_line(build, tmp_path, files, message):
    with pytest.raises(Invalid, match=message) as refusal:
        build(files)
    assert str(refusal.value).isprintable()
    assert not list(tmp_path.glob("cache/*/*"))
