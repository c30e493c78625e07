import subprocess

import pytest

from grigri.domain.errors import Invalid
from grigri.domain.userdata import (
    Package,
    UserData,
    check_inherited_properties,
    keys_needing_cloud_init,
)
from grigri.operations.models.settings import MAX_USERDATA_BYTES, read_userdata


@pytest.mark.parametrize("text", ["", " \n", "#cloud-config\n", "\ufeff", "{}", "postruncmd:\n"])
def test_an_empty_value_is_as_unset(text):
    assert read_userdata(text) == UserData()


def test_words_are_taken_as_they_were_written():
    text = "bootcmd:\n- true\n-\n- [echo, 0644, 1.10, yes, ~, '', it's]"
    quoted = "'echo' '0644' '1.10' 'yes' '~' '' 'it'\\''s'"
    assert read_userdata(text).bootcmd == ("true", "", quoted)


def test_operators_act_and_globs_expand_but_any_other_word_is_one_argument(tmp_path):
    text = """postruncmd:
    - [echo, answer=42, '>>', a.conf, '&&', touch, 'b c; touch d', '$e*', 2>/dev/null]
    - [cat, '*.conf', '|', tr, '4', '5', '>', copy, 2>&1]"""
    subprocess.run("\n".join(read_userdata(text).postruncmd), shell=True, cwd=tmp_path, check=True)
    assert {each.name for each in tmp_path.iterdir()} == {"a.conf", "b c; touch d", "$e*", "copy"}
    assert (tmp_path / "copy").read_text() == "answer=52\n"
    assert read_userdata("bootcmd: [[a, '>', '*']]").bootcmd == ("'a' '>' '*'",)


def test_commands_may_come_through_aliases_and_merges():
    userdata = read_userdata("<<: {preruncmd: &same [[sleep, 1.0]]}\npostruncmd: *same\n---\n")
    assert userdata.preruncmd == userdata.postruncmd == ("'sleep' '1.0'",)


def test_packages_are_read_in_each_of_cloud_inits_forms():
    assert read_userdata("packages: [a, [b, 1.10], {snap: [c]}]").packages == (
        Package("a"),
        Package("b", "1.10"),
        Package("c", manager="snap"),
    )


def test_only_commands_and_packages_work_without_cloud_init():
    userdata = read_userdata("{bootcmd: [], packages: [], users: [a], ntp: {}, postruncmd: []}")
    assert keys_needing_cloud_init(userdata.keys) == ["users", "ntp"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("bootcmd: 3", "bootcmd is a number, not a list"),
        ("preruncmd: [[echo, a: b]]", "preruncmd[0][1] is a mapping, not an argument"),
        ('postruncmd: ["a\\0"]', "postruncmd[0] holds a NUL"),
        ("packages: vim", "packages is a string, not a list"),
        ("packages: [a, --purge]", "packages[1] is not a package"),
        ("packages: [[a, 1, 2]]", "packages[0] is not a package"),
        ("users: [{shell: /bin/sh}]", "users[0] has no name"),
        ("#!/bin/sh\nls", "the top level is a string"),
        ("a: \udc80", "not UTF-8"),
        pytest.param("#" * (MAX_USERDATA_BYTES + 1), "limit of 256 KiB", id="large"),
        pytest.param("a: " + "[" * 5000, "nested deeper", id="deep"),
    ],
)
def test_a_refusal_names_the_place(text, cause):
    with pytest.raises(Invalid) as caught:
        read_userdata(text)
    assert cause in str(caught.value)


def test_only_known_properties_can_be_inherited():
    check_inherited_properties("ca-certs, apt-primary,")
    with pytest.raises(Invalid, match='"apt" cannot be inherited; choose from apt-primary'):
        check_inherited_properties("ca-certs,apt")
