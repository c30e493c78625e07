"""The version of a checkout, read by the real git."""

import subprocess

from grigri.charms.build.git import git_version
from tests.support.charm_files import write_folder


def test_no_program_that_a_submodule_names_is_run(tmp_path):
    steps = f"""commit() {{ git init -q; git add .; git -c user.name=a -c user.email=a@b commit -m a; }}
        (cd sub; commit; git config filter.f.clean 'touch {tmp_path}/ran; cat')
        commit; git -c user.name=a -c user.email=a@b tag -am a v1; echo 2 >sub/a"""  # noqa: E501
    folder = write_folder(tmp_path / "charm", {"sub/a": "1\n", "sub/.gitattributes": "a filter=f"})
    subprocess.run(["sh", "-ec", steps], cwd=folder, check=True, capture_output=True)
    assert git_version(folder) == "v1"
    assert not (tmp_path / "ran").exists()
