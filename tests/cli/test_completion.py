"""Each shell's script, run by that shell. zsh's editor is stood in for by two functions."""

import shutil
import subprocess

import pytest

from tests.support.services import require

pytestmark = pytest.mark.slow

ASKING = {
    "bash": """
        COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _grigri; printf '%s\\n' "${{COMPREPLY[@]}}"
    """,
    "zsh": """
        compadd() {{ shift; print -l -- ${{(M)@:#$PREFIX*}} }}
        words=({line}); CURRENT=$#words; PREFIX=$words[-1]; _grigri
    """,
    "fish": "complete -C '{line}' | cut -f1",
}


@pytest.mark.parametrize("shell", ASKING)
@pytest.mark.parametrize(
    ("line", "choices"),
    [
        ("grigri destroy-", {"destroy-controller", "destroy-model"}),
        ("grigri --quiet rela", {"relate"}),
        ("grigri -q add-unit web --num", {"--num-units"}),
        ("grigri list-models --form", {"--format"}),
        ("grigri status --verb", {"--verbose"}),
    ],
)
def test_commands_aliases_and_options_are_completed(run, tmp_path, shell, line, choices):
    require(shutil.which(shell), shell)
    prelude = "compdef() { : }\n" if shell == "zsh" else ""
    script = tmp_path / "script"
    script.write_text(prelude + run("completion", shell).out + ASKING[shell].format(line=line))
    done = subprocess.run([shell, script], capture_output=True, text=True, check=True)
    assert (set(done.stdout.split()), done.stderr) == (choices, "")


def test_another_shell_is_refused(run):
    assert run("completion", "csh").err == 'ERROR unknown shell "csh"; use bash, zsh or fish\n'
