"""completion: a script for each shell, made from the commands' declarations.

A script knows the commands and their flags. For any other word it pipes the line to `--names`,
which prints nothing if files are to be offered, and otherwise the word "names" and then each.
"""

import shlex
import sys

from grigri.cli import catalog
from grigri.cli.command import GLOBAL_FLAGS, Arguments, Command
from grigri.cli.terminal import terminal
from grigri.domain.errors import Misuse, quoted
from grigri.domain.flags import Flag, dashed, switch

_BASH = """\
_grigri() {{
    local word command= choices= current=${{COMP_WORDS[COMP_CWORD]}}
    for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
        [[ $word == -* ]] || {{ command=$word; break; }}
    done
    if [[ $current == -* && $current != *=* ]]; then
        case $command in
{cases}
        esac
        choices+=" {global_flags}"
    elif [[ -z $command || $command == help ]]; then
        choices="{names}"
    else
        local -a endings
        mapfile -t endings < <(printf %s "${{COMP_LINE:0:COMP_POINT}}" |
            command grigri completion bash --names 2>/dev/null)
        COMPREPLY=()
        for word in "${{endings[@]:1}}"; do COMPREPLY+=("$2$word"); done
        [[ -z ${{endings[0]-}} ]] || compopt +o default 2>/dev/null
        return 0
    fi
    COMPREPLY=($(compgen -W "$choices" -- "$current"))
}}
complete -o default -F _grigri grigri
"""

_ZSH = """\
_grigri() {{
    local command=${{${{(@)${{(@)words[2,CURRENT-1]}}:#-*}}[1]}} choices=
    if [[ $PREFIX == -* && $PREFIX != *=* ]]; then
        case $command in
{cases}
        esac
        compadd -- ${{=choices}} {global_flags}
    elif [[ -z $command || $command == help ]]; then
        compadd -- {names}
    else
        local -a names=(${{(f)"$(print -rn -- "${{words[1,CURRENT-1]}} ${{(q)PREFIX}}" |
            command grigri completion zsh --names 2>/dev/null)"}})
        if (( $#names )); then compadd -- ${{names[2,-1]}}; else _files; fi
    fi
}}
compdef _grigri grigri
"""

_FISH = """\
function __grigri_names
    command -q grigri; or return
    set -g __grigri_found (printf %s (commandline -cp | string collect) |
        command grigri completion fish --names 2>/dev/null)
    set -q __grigri_found[1]
end
function __grigri_values
    __grigri_names; and string replace -r -- '^-(-[a-z-]+=|[a-z]=?)' '' $__grigri_found[2..]
end
complete -c grigri -n 'not __fish_use_subcommand; and __grigri_names' -f -a '$__grigri_found[2..]'
"""


@Command(
    "<shell>",
    switch("names", "For the script: complete the line that is on standard input"),
    completes={"shell": "bash|zsh|fish"},
)
def completion(args: Arguments) -> None:
    """Print a script that completes commands, options and names in bash, zsh or fish.

    Examples:
        source <(grigri completion bash)
        grigri completion fish | source
    """
    match args.words[0]:
        case "bash" | "zsh" | "fish" as shell if args.names:
            _write_names(shell)
        case "bash":
            terminal.write(_filled(_BASH))
        case "zsh":
            terminal.write(_filled(_ZSH))
        case "fish":
            rules = (f"complete -c grigri {rule}\n" for rule in _fish_rules())
            terminal.write(_FISH + "".join(rules))
        case shell:
            raise Misuse(f"unknown shell {quoted(shell)}", cure="use bash, zsh or fish")


def _write_names(shell: str) -> None:
    from grigri.cli.completing import completions

    if found := completions(sys.stdin.read()):
        typed, words = found
        if shell == "bash":  # It has its own idea of where the word begins, as after a colon.
            words = [word.removeprefix(typed) for word in words]
        terminal.write("".join(f"{line}\n" for line in ["names", *words]))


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
    value = " -x -a '(__grigri_values)'" if flag.completes else " -r" * flag.takes_value
    return f"{names}{value} -d {shlex.quote(flag.summary)}"
