"""What a hook tool is: flags, and a function from a call to the value that it prints."""

from collections.abc import Callable
from pathlib import Path

from grigri.agent.execution.context import HookContext
from grigri.agent.execution.tool_shim import MAX_FRAME_BYTES
from grigri.agent.tools.flags import HELP, Flag, Given, Misuse, describe, parse
from grigri.agent.tools.formats import FORMATS, parse_settings, render, valid_text
from grigri.domain.errors import Conflict, GrigriError, Invalid, escaped, quoted
from grigri.domain.frozen import frozen

_FORMAT = Flag(("format",), "output format (json|smart|yaml)", takes_value=True)
_OUTPUT = Flag(("o", "output"), "write the output to this file", takes_value=True)
FILE = Flag(("file",), "a YAML or JSON file of key-value pairs; - is stdin", takes_value=True)
IGNORED_FORMAT = Flag(("format",), "deprecated, as this tool prints nothing", takes_value=True)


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


def _read(caller: Caller, name: str) -> bytes:
    if name in ("-", "/dev/stdin"):
        return caller.stdin()
    try:
        with (caller.folder / name).open("rb") as file:
            content = file.read(MAX_FRAME_BYTES + 1)
    except OSError as error:
        raise Invalid(f"cannot read {quoted(name)}: {error.strerror}") from None
    if len(content) > MAX_FRAME_BYTES:
        raise Invalid(f"cannot read {quoted(name)}: it is larger than {MAX_FRAME_BYTES >> 20} MiB")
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
