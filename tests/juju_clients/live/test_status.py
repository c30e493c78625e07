"""The real client logs in on grigri's client files, and reads a model."""

RECORDING = "status"


def test_status_shows_what_grigri_deployed(session, juju):
    session.grigri("deploy", "db", "--channel", "14/stable")
    session.wait()
    unit = juju.json("status")["applications"]["db"]["units"]["db/0"]
    assert unit["workload-status"]["message"] == "r2 seed2"
    assert "db/0*" in juju("status")


def test_a_refusal_reaches_the_user(juju):
    assert 'application "nothing" not found' in juju.refused("expose", "nothing")
