"""The real client goes through the tutorial. grigri's command does what Juju has none for."""

from tests.juju_clients.sites import ROOT
from tests.support.tutorial import first_missing, steps

GRIGRIS_OWN = ("wait", "why")
# Where Juju's client has its own words for what the page shows.
JUJUS_WORDS = {
    "deploy": ['Deploying "…" from local charm "…", revision 0 on ubuntu@24.04/stable'],
    "remove-application": ["will remove application web", "- will remove unit web/0"],
}


def test_the_tutorial_works_with_the_real_client(session, juju):
    grigri, ran = session.site.grigri, set()
    for (_, command, *args), shown in steps():
        if command in ("dashboard", "destroy-controller"):
            continue
        if command == "deploy":  # Juju's client builds nothing. A build needs the package index.
            packed = session.folder / "packed.charm"
            grigri.command("pack", ROOT / args[0], "--platform", "amd64", "--output", packed)
            args = [packed]
        if command in GRIGRIS_OWN:
            done = grigri.run(command, *args)
        else:
            done, shown = juju.run(command, *args), JUJUS_WORDS.get(command, shown)
            ran.add(command)
        printed = done.stderr + done.stdout
        should_fail = any(line.startswith("ERROR") for line in shown)
        assert (done.returncode != 0) == should_fail, f"{command} {args}:\n{printed}"
        assert first_missing(shown, printed) is None, f"{command} {args}:\n{printed}"
    assert {"deploy", "integrate", "run", "exec", "resolved", "status"} <= ran
