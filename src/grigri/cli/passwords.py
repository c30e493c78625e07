"""Asking for passwords: unseen on a terminal, and a line at a time from anything else."""

import getpass
import sys

from grigri.cli.terminal import terminal
from grigri.domain.errors import Invalid


def read_answer(prompt: str, *, secret: bool = False) -> str:
    """Empty at the end of the input. Spaces are part of a password, so only its line end goes."""
    if secret and sys.stdin.isatty():
        try:
            return getpass.getpass(prompt, sys.stderr)
        except EOFError:
            return ""
    sys.stderr.write(prompt)
    sys.stderr.flush()
    line = sys.stdin.readline()
    if prompt and not sys.stdin.isatty():
        sys.stderr.write("\n")
    try:
        return line.encode().decode("utf-8-sig").rstrip("\r\n")
    except UnicodeError:
        raise Invalid("the answer is not UTF-8") from None


def read_password(prompt: str, *, no_prompt: bool = False) -> str:
    if no_prompt:
        terminal.note("reading password from stdin...")
    if password := read_answer("" if no_prompt else prompt, secret=True):
        return password
    raise Invalid("you must enter a password")


def read_new_password(prompt: str, again: str) -> str:
    password = read_password(prompt)
    if read_answer(again, secret=True) != password:
        raise Invalid("passwords do not match", cure="run the command again")
    return password
