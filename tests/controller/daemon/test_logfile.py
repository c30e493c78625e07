import logging

from grigri.controller.daemon.logfile import REPEAT_SECONDS, LogFile
from grigri.domain.errors import Unavailable


def write(file, message, time=1e9, error=None):
    exc_info = error and (type(error), error, None)
    file.emit(logging.makeLogRecord({"msg": message, "created": time, "exc_info": exc_info}))


def test_a_lasting_fault_is_one_plain_line_a_minute(tmp_path):
    file = LogFile(tmp_path / "log")
    for second in range(2 * REPEAT_SECONDS):
        write(file, "cannot write", 1e9 + second, Unavailable("the disk is full"))
    file.close()
    assert (tmp_path / "log").read_text() == "cannot write: the disk is full\n" * 2


def test_the_log_and_one_earlier_file_stay_within_their_size(tmp_path):
    file = LogFile(tmp_path / "log", max_bytes=100)
    for number in range(100):
        write(file, f"line {number}")
    file.close()
    assert {p.name: p.stat().st_size <= 100 for p in tmp_path.iterdir()} == {
        "log": True,
        "log.1": True,
    }
    assert (tmp_path / "log").read_text().endswith("line 99\n")
