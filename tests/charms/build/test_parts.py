"""Settings of a part that are refused before anything is built."""

import pytest

from grigri.charms.build.builder import pack
from grigri.domain.errors import Invalid
from tests.support.charm_files import METADATA, write_folder


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        (r'source: "a\0"', "source: it holds a NUL"),
        (r'source-subdir: "a\0"', "source-subdir: it holds a NUL"),
        (r'override-build: "echo \0"', "override-build: it holds a NUL"),
        (r'build-environment: [{A: "\0"}]', "build-environment: it holds a NUL"),
        ("permissions: [{mode: 0644}]", 'mode: it is ambiguous; quote it, like "644"'),
    ],
)
def test_a_bad_setting_is_named(tmp_path, setting, message):
    project = f"{METADATA}parts:\n  p:\n    plugin: dump\n    {setting}\n"
    folder = write_folder(tmp_path / "charm", {"charmcraft.yaml": project})
    with pytest.raises(Invalid, match=message):
        pack(folder, output=tmp_path, cache=tmp_path / "cache", progress=id)
