import os

import pytest

from grigri.agent.logs import AgentLog, HookLog, LineSplitter
from grigri.domain.limits import AgentLimits
from grigri.domain.status import clipped
from tests.support.services import require


def test_a_failure_deep_in_a_library_keeps_the_charms_frame_and_logs_them_all(tmp_path):
    own = '  File "/charm/./src/charm.py", line 13, in changed\n    fetch()\n'
    deep = '  File "/charm/venv/requests/api.py", line 8, in get\n    send()\n' * 70
    log = HookLog(AgentLog(tmp_path, lambda _record: None), "web/0")
    log.write("ERROR", "juju-log", f"Traceback:\n{own}{deep}OSError: refused")
    assert own in log.tail and log.tail.endswith("send()\nOSError: refused")
    assert (tmp_path / "unit-web-0.log").read_text().count("send()") == 70


@pytest.mark.parametrize("backups", [0, 2])
def test_a_machines_log_files_keep_to_their_size_and_to_a_lowered_number(tmp_path, backups):
    agent_log = AgentLog(tmp_path, lambda _record: None)
    for kept in (5, backups):
        agent_log.limits = AgentLimits(log_file_bytes=1000, log_file_backups=kept)
        for number in range(100):
            agent_log.write("machine-0", "INFO", "m", f"{number:02}" * 50)
    newest_first = sorted(tmp_path.glob("machine-0.log.*"))
    assert [path.suffix for path in newest_first] == [".1", ".2"][:backups]
    assert all(path.stat().st_size < 1200 for path in tmp_path.iterdir())
    endings = [path.read_text()[-3:] for path in newest_first]
    assert endings == sorted(endings, reverse=True)


def test_a_long_line_is_logged_whole_wherever_its_chunks_end(tmp_path):
    sent, text = [], "é🧗x" * 30_000
    agent_log = AgentLog(tmp_path, sent.append)
    lines, data = (
        LineSplitter(lambda line: agent_log.write("machine-0", "INFO", "m", line)),
        text.encode(),
    )
    for start in range(0, len(data), 4099):
        lines.feed(data[start : start + 4099])
    lines.close()
    assert "".join(clipped(record.message) for record in sent) == text


def test_the_group_adm_can_read_a_log_file_also_after_a_rotation(tmp_path):
    require(os.geteuid() == 0, "root")
    agent_log = AgentLog(tmp_path, lambda _record: None)
    agent_log.limits = AgentLimits(log_file_bytes=1000)
    for message in ("x" * 1000, "y"):
        agent_log.write("unit-web-0", "INFO", "m", message)
    access = [(path.group(), path.stat().st_mode & 0o777) for path in tmp_path.iterdir()]
    assert access == [("adm", 0o640)] * 2


def test_a_host_without_that_group_still_logs(tmp_path, monkeypatch):
    monkeypatch.setattr("grp.getgrnam", {}.__getitem__)
    AgentLog(tmp_path, lambda _record: None).write("unit-web-0", "INFO", "m", "kept")
    assert (tmp_path / "unit-web-0.log").read_text().endswith("kept\n")
