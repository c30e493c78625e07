"""What a hook tool is: flags, and a function from a call to the value that it prints."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from grigri.agent.execution.context import HookContext
from grigri.agent.tools.formats import parse_settings, valid_text
from grigri.agent.tools.output import FORMATS, render
from grigri.domain.errors import Conflict, GrigriError, Invalid, Misuse, escaped, quoted
from grigri.domain.flags import Flag, UnknownFlag, dashed, scan, switch
from grigri.domain.frozen import frozen

MAX_INPUT_BYTES = 64 * 1024 * 1024
HELP = switch("help h", "show this help")
_FORMAT = Flag("format", "output format (json|smart|yaml)")
_OUTPUT = Flag("output o", "write the output to this file")
FILE = Flag("file", "a YAML or JSON file of key-value pairs; - is stdin")
IGNORED_FORMAT = Flag("format", "deprecated, as this tool prints nothing")


@frozen
class Invocation:
    """How a client was run."""

    argv: list[str]
    context: str
    folder: Path
    pid: int


@frozen
class Caller:
    words: list[str]
    folder: Path
    stdin: Callable[[], bytes]
    in_hook: bool
    pid: int = 0


@frozen
class Reply:
    code: int = 0
    stdout: bytes = b""
    stderr: bytes = b""


def refusal(cause: object, code: int = 1) -> Reply:
    """One printable line, whatever words of the caller's are in the cause."""
    return Reply(code, stderr=f"ERROR {escaped(str(cause))}\n".encode())


def check_input_size(size: int) -> None:
    if size > MAX_INPUT_BYTES:
        raise Invalid(f"the input is larger than {MAX_INPUT_BYTES >> 20} MiB")


class Given(dict[str, str]):
    """The values of the flags that were given, by first name. A switch that is off is left out."""

    def __init__(self) -> None:
        self.names: dict[str, str] = {}  # as the caller chose them

    def take(self, flag: Flag, name: str, text: str) -> None:
        key = flag.names[0]
        self[key], self.names[key] = text, name
        try:
            if not (flag.takes_value or flag.read(text)):
                del self[key]
        except Invalid:
            raise self.invalid(key, "expected true or false") from None

    def invalid(self, key: str, cause: str) -> Misuse:
        option = dashed(self.names[key])
        return Misuse(f"invalid value {quoted(self[key])} for option {option}: {cause}")


@frozen
class Call:
    context: HookContext
    flags: Given
    words: list[str]
    file: bytes = b""  # what --file names
    folder: Path = Path("/")  # the caller's

    def at_most(self, count: int) -> list[str]:
        """That many words, with empty ones for those that were left out."""
        if extra := self.words[count:]:
            raise Misuse(f"unrecognized args: [{' '.join(map(quoted, extra))}]")
        return self.words + [""] * (count - len(self.words))

    def settings(self) -> dict[str, str | None]:
        """The file's pairs, then each key=value word. An empty value removes its key."""
        pairs: dict[str, str] = {}
        for word in filter(None, self.words):
            key, equals, value = (part.strip() for part in word.partition("="))
            if not key or not equals:
                raise Misuse(f'expected "key=value", got {quoted(word)}')
            if key in pairs:
                raise Misuse(f"key {quoted(key)} specified more than once")
            pairs[key] = value
        from_file = parse_settings(self.file) if self.file else {}
        return {key: value or None for key, value in (from_file | pairs).items()}


@frozen
class Tool:
    name: str
    usage: str
    run: Callable[[Call], object]  # its docstring is the tool's summary
    flags: tuple[Flag, ...] = ()
    prints: bool = False
    default_format: str = "smart"

    def call(self, context: HookContext, caller: Caller) -> Reply:
        try:
            return Reply(stdout=self._output(context, caller).encode(errors="replace"))
        except GrigriError as error:
            return refusal(error, code=2 if isinstance(error, Misuse) else 1)

    def _output(self, context: HookContext, caller: Caller) -> str:
        known = (*self.flags, *((_FORMAT, _OUTPUT) if self.prints else ()), HELP)
        flags, words = parse(caller.words, known)
        if "help" in flags:
            summary = self.run.__doc__ or ""
            return describe(self.name, self.usage, summary, known, _defaults(context))
        form = flags.get("format", self.default_format)
        if self.prints and form not in FORMATS:
            raise flags.invalid("format", f"unknown format {quoted(form)}")
        # Input is read outside the lock: another tool may be writing it through a pipe.
        file = _read(caller, flags["file"]) if flags.get("file") else b""
        with context.lock:
            if context.closed:
                raise Conflict(f"cannot run {self.name}: the hook that it belongs to has ended")
            value = self.run(
                Call(context, flags, [valid_text(word) for word in words], file, caller.folder)
            )
        text = render(value, form) if self.prints else ""
        if flags.get("output"):
            _write(caller.folder / flags["output"], text)
            return ""
        return text


def parse(
    line: Sequence[str], flags: Sequence[Flag], *, takes_command: bool = False
) -> tuple[Given, list[str]]:
    """The flags, and the other words.

    If those words are a command, an unknown flag among them is its own, as is all that follows.
    """
    given, words = Given(), []
    try:
        for item in scan(line, flags):
            if isinstance(item, str):
                words.append(item)
            else:
                given.take(*item)
    except UnknownFlag as unknown:
        if not (takes_command and words):
            raise
        words += unknown.unread
    return given, words


def describe(
    program: str, usage: str, summary: str, flags: Sequence[Flag], defaults: Mapping[str, str] = {}
) -> str:
    """What `--help` prints. `defaults`, by key, are in Juju's form, which libraries read."""
    options = ""
    for flag in flags:
        default = defaults.get(flag.names[0])
        options += ", ".join(map(dashed, reversed(flag.names))) + (
            f"  (= {default})" if default else ""
        )
        options += f"\n    {flag.summary}\n"
    line = f"{program} [options] {usage}".rstrip()
    return f"Usage: {line}\n\nSummary:\n{summary}\n\nOptions:\n{options}"


@contextmanager
def as_misuse() -> Iterator[None]:
    """Around the parsing of an argument."""
    try:
        yield
    except Invalid as error:
        raise Misuse(error.cause, cure=error.cure) from None


def _read(caller: Caller, name: str) -> bytes:
    if name in ("-", "/dev/stdin"):
        return caller.stdin()
    try:
        with (caller.folder / name).open("rb") as file:
            content = file.read(MAX_INPUT_BYTES + 1)
    except OSError as error:
        raise Invalid(f"cannot read {quoted(name)}: {error.strerror}") from None
    if len(content) > MAX_INPUT_BYTES:
        raise Invalid(f"cannot read {quoted(name)}: it is larger than {MAX_INPUT_BYTES >> 20} MiB")
    return content


def _write(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise Invalid(f"cannot write {quoted(path)}: {error.strerror}") from None


def _defaults(context: HookContext) -> dict[str, str]:
    """ops 2 learns which storage a hook is about from `storage-get --help`."""
    return {
        "s": context.hook.storage if context.hook else "",
        "relation": context.relation.label if context.relation else "",
    }
