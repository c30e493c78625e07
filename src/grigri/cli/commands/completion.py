"""completion: a script for each shell, made from the commands' declarations."""

import shlex

from grigri.cli import catalog
from grigri.cli.command import GLOBAL_FLAGS, Arguments, Command
from grigri.cli.terminal import terminal
from grigri.domain.errors import Misuse, quoted
from grigri.domain.flags import Flag, dashed

_BASH = """\
_grigri() {{
    local word command= choices= current=${{COMP_WORDS[COMP_CWORD]}}
    for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
        [[ $word == -* ]] || {{ command=$word; break; }}
    done
    if [[ $current == -* ]]; then
        case $command in
{cases}
        esac
        choices+=" {global_flags}"
    elif [[ -z $command || $command == help ]]; then
        choices="{names}"
    fi
    COMPREPLY=($(compgen -W "$choices" -- "$current"))
}}
complete -o default -F _grigri grigri
"""

_ZSH = """\
_grigri() {{
    local command=${{${{(@)${{(@)words[2,CURRENT-1]}}:#-*}}[1]}} choices=
    if [[ $PREFIX == -* ]]; then
        case $command in
{cases}
        esac
        compadd -- ${{=choices}} {global_flags}
    elif [[ -z $command || $command == help ]]; then
        compadd -- {names}
    else
        _files
    fi
}}
compdef _grigri grigri
"""


@Command("<shell>")
def completion(args: Arguments) -> None:
    """Print a script that completes commands and options in bash, zsh or fish.

    Examples:
        source <(grigri completion bash)
        grigri completion fish | source
    """
    match args.words[0]:
        case "bash":
            terminal.write(_filled(_BASH))
        case "zsh":
            terminal.write(_filled(_ZSH))
        case "fish":
            terminal.write("".join(f"complete -c grigri {rule}\n" for rule in _fish_rules()))
        case shell:
            raise Misuse(f"unknown shell {quoted(shell)}", cure="use bash, zsh or fish")


def _filled(template: str) -> str:
    def spelled(flags: tuple[Flag, ...]) -> str:
        return " ".join(dashed(name) for flag in flags for name in flag.names)

    commands = catalog.all_commands()
    cases = (
        f'            {"|".join(command.names)}) choices="{spelled(command.flags)}" ;;'
        for command in commands
    )
    return template.format(
        cases="\n".join(cases),
        global_flags=spelled(GLOBAL_FLAGS),
        names=" ".join(name for command in commands for name in command.names),
    )


def _fish_rules() -> list[str]:
    rules = [_fish_flag(flag) for flag in GLOBAL_FLAGS]
    for command in catalog.all_commands():
        words = " ".join(command.names)
        rules.append(f"-n __fish_use_subcommand -f -a '{words}' -d {shlex.quote(command.summary)}")
        condition = f"-n '__fish_seen_subcommand_from {words}'"
        rules += [f"{condition} {_fish_flag(flag)}" for flag in command.flags]
    return rules


def _fish_flag(flag: Flag) -> str:
    names = " ".join(f"-{'s' if len(name) == 1 else 'l'} {name}" for name in flag.names)
    return f"{names}{' -r' * flag.takes_value} -d {shlex.quote(flag.summary)}"
