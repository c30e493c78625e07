import threading

from grigri.controller.daemon import node


def test_a_cloud_that_does_not_answer_does_not_keep_the_jobs_from_starting(
    world, monkeypatch, caplog
):
    answered = threading.Event()
    monkeypatch.setattr(node, "_OPEN_SECONDS", 0.01)
    world.cloud.open = answered.wait
    try:
        node.open_clouds(world.engine)
    finally:
        answered.set()
    assert "cannot open the cloud simulated/one/: the provider did not answer" in caplog.text
