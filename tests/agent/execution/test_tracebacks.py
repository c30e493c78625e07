from grigri.agent.logs import fold_libraries

CHARM = "/var/lib/juju/agents/unit-web-0/charm"
OWN = f'  File "{CHARM}/./src/charm.py", line 13, in changed\n    fetch()\n'
VENDORED = f'  File "{CHARM}/lib/charms/db/v0/db.py", line 4, in fetch\n    get()\n'
OPS = f'  File "{CHARM}/venv/ops/model.py", line 8, in get\n    return data[key]\n    ~~~^^^\n'
STANDARD = '  File "/usr/lib/python3.11/json/decoder.py", line 3, in decode\n    scan()\n'


def traceback(*frames):
    return f"Traceback (most recent call last):\n{''.join(frames)}KeyError: 'host'"


def folded(count):
    return f"  ({count} frames of libraries are in the log)\n"


def test_the_charms_frames_and_the_one_that_raised_are_kept():
    whole = traceback(OPS * 7, OWN, VENDORED, OPS * 20, STANDARD * 2)
    assert fold_libraries(whole) == traceback(folded(7), OWN, VENDORED, folded(21), STANDARD)


def test_each_of_chained_exceptions_keeps_the_frame_that_raised():
    whole, short = traceback(OWN, OPS * 3), traceback(OWN, folded(2), OPS)
    assert fold_libraries(f"{whole}\n\n{whole}") == f"{short}\n\n{short}"


def test_a_lone_frame_and_other_text_stay_as_they_are():
    for text in (traceback(OWN, OPS, OWN), "E: no such package\n  File not found", ""):
        assert fold_libraries(text) == text
