"""Running a command line. However it fails, the user gets one ERROR line and no traceback."""

from __future__ import annotations

import os

from grigri.cli import catalog
from grigri.cli.command import GLOBAL_FLAGS, MODEL, Command
from grigri.cli.parsing import parse
from grigri.cli.terminal import terminal
from grigri.domain.errors import GrigriError, Misuse, quoted
from grigri.domain.flags import switch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_FAILED, _INTERRUPTED, _PIPE_CLOSED = 1, 130, 141

_BEFORE_COMMAND = Command(
    "[<command>...]", switch("version", "Show the version"), name="help", flags_end_at_word=True
)


def run_line(line: list[str], load: Callable[[str], Command] = catalog.load) -> int:
    return exit_code_of(lambda words: _run(words, load), line)


def exit_code_of(run: Callable[[list[str]], None], line: list[str]) -> int:
    terminal.open()
    try:
        _check_encoding(line)
        run(line)
    except KeyboardInterrupt:
        terminal.error("interrupted")
        return _INTERRUPTED
    except BrokenPipeError:
        return _PIPE_CLOSED
    except Exception as error:
        if terminal.debug:
            import traceback

            traceback.print_exc()
        terminal.error(_describe(error))
        return error.exit_code if isinstance(error, GrigriError) else _FAILED
    finally:
        terminal.close()
    return 0


def _run(line: list[str], load: Callable[[str], Command]) -> None:
    leading = parse(_BEFORE_COMMAND, line)
    word, *rest = leading.words or ["version" if leading.version else "help"]
    command = load(word)
    name = command.name
    values = {flag.names[0]: getattr(leading, flag.key) for flag in GLOBAL_FLAGS}
    given = [f"--{flag}={value}" for flag, value in values.items() if value]
    args = parse(command, given + rest)
    terminal.quiet, terminal.verbose, terminal.debug = args.quiet, args.verbose, args.debug
    if args.show_log or args.log_file or args.logging_config:
        from grigri.cli.command_log import open_log

        terminal.log = open_log(args.show_log, args.log_file, args.logging_config)
        terminal.log("INFO", f"running grigri {name}")
    if args.help and name != "help":
        _run(["help", name], load)
        return
    try:
        command.run(args)
    except GrigriError as error:
        if MODEL in command.flags and args.model:
            _suggest_in_model(error, args.model, load)
        raise


def _suggest_in_model(error: GrigriError, model: str, load: Callable[[str], Command]) -> None:
    """Pasted without the user's -m, a suggested command would act on the current model."""
    from grigri.domain.suggested_commands import ON_CONTROLLER, prose_in_model

    def can_name_it(line: str) -> bool:
        try:
            suggested = load(line.split(" ")[1])
        except GrigriError:
            return False
        has_room = " -- " in line or not suggested.flags_end_at_word
        return line == ON_CONTROLLER or (MODEL in suggested.flags and has_room)

    error.cause = prose_in_model(error.cause, model, can_name_it)
    error.cure = error.cure and prose_in_model(error.cure, model, can_name_it)


def _check_encoding(line: list[str]) -> None:
    for argument in line:
        try:
            argument.encode()
        except UnicodeEncodeError:
            shown = quoted(os.fsencode(argument).decode(errors="backslashreplace"))
            raise Misuse(f"the argument {shown} is not UTF-8 text") from None


def _describe(error: Exception) -> str:
    if isinstance(error, GrigriError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        subject = f"cannot use {quoted(error.filename, 400)}: " if error.filename else ""
        return subject + error.strerror.lower()
    return (
        f"unexpected {type(error).__name__}: {error}; "
        "this is a fault in grigri, and --debug shows where"
    )
