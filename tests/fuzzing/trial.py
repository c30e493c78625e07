"""A target, and the rule that holds for all of them: nothing but a one-line refusal gets out."""

import contextlib
import importlib
import random

from grigri.domain.errors import GrigriError
from tests.fuzzing.choices import Choices
from tests.fuzzing.confinement import confined

INPUT_BYTES = 400


def check_line(text):
    assert text and text.isprintable(), f"not one printable line: {text[:300]!r}"


class Trial:
    """One target, set up in a scratch folder.

    A target is a function of that folder, which gives a function of `Choices`. That makes one
    input and checks the outcome. It leaves nothing behind that could change the next outcome.
    """

    def __init__(self, place, folder, **options):
        module, _, name = place.partition(":")
        target = getattr(importlib.import_module(f"tests.fuzzing.{module}"), name)
        self._folder = folder
        self._attempt = target(folder, **options)

    def run(self, data):
        """Whether the input was accepted. Whatever is raised is a finding."""
        with confined(self._folder):
            try:
                self._attempt(Choices(data))
            except GrigriError as refusal:
                check_line(str(refusal))
                return False
        return True

    def close(self):
        if hasattr(self._attempt, "close"):
            self._attempt.close()


def seeded_inputs(seed, count):
    generator = random.Random(seed)
    return [generator.randbytes(INPUT_BYTES) for _ in range(count)]


@contextlib.contextmanager
def never_refused():
    """Around work on what has been accepted already."""
    try:
        yield
    except GrigriError as refusal:
        raise AssertionError(f"accepted, and then refused: {refusal}") from refusal
