"""What an override script does, judged from its commands without running it.

charmcraft compiles every dependency, so many scripts only install Poetry, uv or Rust for it. grigri
installs wheels, and skips those. A command that is not understood makes the script run.
"""

import re
from collections.abc import Iterator

# Also an extended regular expression, for bash.
INSTALLER = (
    r"https://(astral\.sh/uv/[^ ]*install|github\.com/astral-sh/uv/releases/[^ ]*installer"
    r"|install\.python-poetry\.org|sh\.rustup\.rs)"
)

Command = list[str]

_TOKEN = re.compile(
    r"""\#[^\n]* | \\\n | (?P<separator>[;|()\n]|&(?!>)) | (?P<redirect>[\d&]?[<>]+&?)
    | (?P<word>\[\[.*?\]\] | (?:\\[^\n]|'[^']*'|"(?:\\.|[^"\\])*"|\$\([^()]*\)|[^\s;&|()<>\\])+)""",
    re.VERBOSE | re.DOTALL,
)
_SUBSTITUTION = re.compile(r"\$\(([^()]*)\)|`([^`]*)`")
_PREFIX = re.compile(r"if|then|elif|else|fi|do|done|[!{}]|sudo|env|time|\w+=.*", re.DOTALL)
_TOOL = re.compile(
    r"(?:python3-)?(?:pipx?|setuptools(?:-rust)?|wheel|venv|poetry(?:-core|-plugin-[\w-]+)?)"
    r"|uvx?|astral-uv|rustup|(?:rustc|rust-all|cargo)(?:-[\d.]+)?|curl|wget|ca-certificates"
)
_COMPILER = re.compile(r".*-dev|build-essential|pkg-?conf(?:ig)?|g(?:cc|\+\+)|c?make|openssl")
_INSTALL = re.compile(
    r"(?:(?:apt|apt-get|pip3?|pipx|snap|uv tool)(?: -\S+)* (?:install|inject|refresh)"
    r"|poetry self (?:add|update))(?= |$)(.*)"
)
_SET_UP = re.compile(
    r"rustup\b.*|uv (?:python (?:find|install)|self|tool update-shell)\b.*|pipx ensurepath"
    rf"|(?:curl|wget) .*{INSTALLER}.*"
)
_HARMLESS = re.compile(
    r"(?:\[\[?|test|true|:|echo|set|export|which|type|hash|uname|dpkg --print-architecture)(?: .*)?"
    r"|command -v \S+|\S+ (?:--version|-V)|apt(?:-get)?(?: -\S+)* update(?: -\S+)*"
    r"|(?:source|\.) \S*/\.(?:cargo|local/bin)/env|mkdir -p \S*/bin|> (?:/dev/null|[12])"
    r"|(?:sh|bash|python3?)(?: -s?(?: .*)?)?",  # reading an installer from a pipe
    re.DOTALL,
)
_PLACEMENT = re.compile(r"\b(?:\w+_INSTALL_DIR|UV_UNMANAGED_INSTALL|POETRY_HOME|CARGO_HOME)=")
_OUTPUT = re.compile(r"CRAFT_(?:PART_INSTALL|STAGE|PRIME)")
_FILE_PROGRAM = re.compile(
    r"cat|cd|chmod|cp|craftctl|date|find|git|grep|ln|ls|mkdir|mv|printf|rm|sed|tee|touch|>"
    r"|curl|wget|tar|gunzip|unzip|install|sha\d+sum"
)


def commands_of(script: str) -> list[Command]:
    """The simple commands, without quotes or leading keywords. A redirection is `> FILE`."""
    commands = []
    for words in _split(script):
        while words and _PREFIX.fullmatch(words[0]):
            del words[0]
        if words:
            program = words[0] if words[0].startswith("[") else words[0].rpartition("/")[2]
            is_module = program.startswith("python") and words[1:2] == ["-m"] and words[2:]
            commands.append(words[2:] if is_module else [program, *words[1:]])
    return commands


def _split(script: str) -> Iterator[Command]:
    words: Command = []
    redirected = False
    for token in _TOKEN.finditer(script):
        if word := token["word"]:
            for inner in _SUBSTITUTION.finditer(word):
                yield from _split(inner[1] or inner[2] or "")
            word = re.sub("['\"]", "", word)
            if redirected:
                yield [">", word]
            else:
                words.append(word)
        elif token["separator"]:
            yield words
            words = []
        redirected = bool(token["redirect"])
    yield words


def only_installs_toolchain(script: str, *, needs_default: bool) -> bool:
    """Whether the step's default, or nothing at all, can take the script's place."""
    commands = commands_of(script)
    default = ["craftctl", "default"]
    if places_toolchain(script) or _OUTPUT.search(script):
        return False
    if needs_default and default not in commands:
        return False
    rest = [each for each in commands if each != default and not _is_harmless(each)]
    return bool(rest) and all(map(_installs_toolchain, rest))


def places_toolchain(script: str) -> bool:
    """Whether it has an installer put a tool where grigri's own would not be found."""
    return bool(_PLACEMENT.search(script))


def only_moves_files(script: str) -> bool:
    """Whether, its toolchain aside, the script runs nothing that could want a compiler."""
    return not re.search(r"/usr/(?:lib|include|share)", script) and all(
        _FILE_PROGRAM.fullmatch(each[0])
        or each[:2] == ["uv", "lock"]
        or each[:2] in (["uv", "export"], ["poetry", "export"])
        or _is_harmless(each)
        or _installs_toolchain(each)
        for each in commands_of(script)
    )


def is_toolchain(package: str) -> bool:
    """Whether a package, a snap or a requirement is one of the tools that install dependencies."""
    return bool(_TOOL.fullmatch(re.split(r"[=<>~@/\[]", package)[0]))


def is_for_compiling(package: str) -> bool:
    return bool(_COMPILER.fullmatch(package.partition("=")[0]))


def _is_harmless(command: Command) -> bool:
    return bool(_HARMLESS.fullmatch(" ".join(command)))


def _installs_toolchain(command: Command) -> bool:
    text = " ".join(command)
    if install := _INSTALL.fullmatch(text):
        if re.search(r" (?:-[tre]\b|--(?:target|prefix|root|requirement|editable))", install[1]):
            return False
        names = re.sub(r" --(?:python|channel) \S+| -\S+", "", install[1]).split()
        return all(is_toolchain(name) or is_for_compiling(name) for name in names)
    if command[0] in ("ln", "cp", "mv", "install"):
        paths = [word for word in command[1:] if "/" in word]
        on_path = len(paths) == 2 and re.match(r"/usr(?:/local)?/bin\b", paths[1])
        return bool(on_path) and is_toolchain(paths[0].rpartition("/")[2])
    return bool(_SET_UP.fullmatch(text))
