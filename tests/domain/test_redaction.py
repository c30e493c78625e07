import base64
import json
from urllib.parse import quote_plus

import pytest

from grigri.domain.redaction import Redactor

SECRET = 'it\'s "p/é" & more'


@pytest.mark.parametrize(
    "write", [str, json.dumps, repr, quote_plus, lambda s: base64.b64encode(s.encode()).decode()]
)
def test_a_value_is_found_however_it_is_written(write):
    (text,) = Redactor([SECRET.encode()]).redact([f"got {write(SECRET)}."])
    assert text.strip("got .'\"=") == "<redacted>"


@pytest.mark.parametrize(
    ("values", "text", "expected"),
    [
        (["abcd"], "abcd abcde x=abcd", "<redacted> abcde x=<redacted>"),
        (["abc"], "abc", "abc"),
        (["abcdefgh", "efghijkl"], "0abcdefghijkl0", "0<redacted>0"),
        (["first line\nsecond line"], "1 first line\n2 second line", "1 <redacted>\n2 <redacted>"),
        ([], "pg://me:hush@db/x", "pg://me:<redacted>@db/x"),
        ([], '{"password": "hush"}', '{"password": "<redacted>"}'),
        ([], r'"{\"password\": \"hush\"}"', r'"{\"password\": \"<redacted>"}"'),
        ([], "password    =\thush", "password    =\t<redacted>"),
        ([], "-----BEGIN EC PRIVATE KEY-----\nx\n-----END EC PRIVATE KEY-----!", "<redacted>!"),
    ],
)
def test_what_is_redacted(values, text, expected):
    assert Redactor(map(str.encode, values)).redact([text]) == [expected]


@pytest.mark.parametrize("offset", range(9))
def test_only_a_value_that_the_caller_may_read_is_found_in_pieces(offset):
    value = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKL"
    start, cut = "-" * offset, value[:32]
    assert Redactor([], also_in_pieces=[value.encode()]).redact([start + cut]) == [
        f"{start}<redacted>"
    ]
    assert Redactor([value.encode()]).redact([start + cut]) == [start + cut]
