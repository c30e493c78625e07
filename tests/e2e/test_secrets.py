"""Secrets as ops charms and their users handle them, through Jubilant.

All content that is checked for leaks begins with MARK, and never passes through an action or a
command, as the controller keeps their parameters and output.
"""

import base64
import json
import textwrap

import jubilant
import pytest

from tests.support.jubilant_juju import ops_charm

MARK = "open-sesame-"
METADATA = """
name: safe
provides:
  out: {interface: login}
requires:
  in: {interface: login}
config:
  options:
    login: {type: secret}
actions:
  evaluate:
    params:
      code: {type: string}
"""
SOURCE = """
    import json
    from datetime import timedelta

    import ops

    MARK = "-".join(["open", "sesame", ""])

    def content(word):
        return {"password": MARK + word}

    def word(content):
        return content["password"].removeprefix(MARK)

    def refusal(call):
        try:
            call()
        except ops.ModelError as error:
            return f"{type(error).__name__}: {error}"

    class Safe(ops.CharmBase):
        stored = ops.StoredState()

        def __init__(self, framework):
            super().__init__(framework)
            self.stored.set_default(heard=[])
            framework.observe(self.on.out_relation_created, self.share)
            framework.observe(self.on.in_relation_changed, self.take)
            framework.observe(self.on.config_changed, self.configure)
            framework.observe(self.on.secret_changed, self.note)
            framework.observe(self.on.secret_remove, self.drop)
            framework.observe(self.on.secret_expired, self.renew)
            framework.observe(self.on.evaluate_action, self.evaluate)

        def share(self, event):
            secret = self.app.add_secret(content("one"), label="mine")
            secret.grant(event.relation)
            event.relation.data[self.app]["uri"] = secret.id

        def take(self, event):
            if uri := event.relation.data[event.app].get("uri"):
                secret = self.model.get_secret(id=uri, label="theirs")
                self.unit.status = ops.ActiveStatus(word(secret.get_content()))

        def configure(self, _):
            if uri := self.config.get("login"):
                self.model.get_secret(id=uri, label="login")

        def note(self, event):
            revision = getattr(event, "revision", "")
            self.stored.heard.append(f"{event.handle.kind} {event.secret.label} {revision}".strip())

        def drop(self, event):
            self.note(event)
            event.remove_revision()

        def renew(self, event):
            self.note(event)
            event.secret.set_content(content("renewed"))

        def evaluate(self, event):
            def get(label=None, id=None):
                return self.model.get_secret(label=label, id=id)

            names = {**globals(), "self": self, "get": get, "heard": self.stored.heard}
            *steps, last = event.params["code"].splitlines()
            exec("\\n".join(steps), names)
            event.set_results({"value": json.dumps(eval(last, names))})

    ops.main(Safe)
"""


def evaluate(juju, unit, code):
    """Run Python in one action of the charm, and give the value of its last line."""
    task = juju.run(unit, "evaluate", {"code": textwrap.dedent(code).strip()})
    return json.loads(task.results["value"])


def heard(juju, unit):
    """The secret events that the unit has had since it was last asked."""
    juju.cli("wait", "--timeout", "120s")
    return evaluate(juju, unit, "events = list(heard); del heard[:]\nevents")


@pytest.fixture(scope="module")
def grigri(controller, juju):
    return controller.on(juju.model)


@pytest.fixture(scope="module")
def charm(tmp_path_factory):
    return ops_charm(tmp_path_factory.mktemp("charms") / "safe", METADATA, SOURCE)


@pytest.fixture(scope="module")
def uri(juju, grigri, charm):
    """The secret that db has granted to web."""
    juju.deploy(charm, "db")
    juju.deploy(charm, "web", to="0")
    juju.integrate("db:out", "web:in")
    grigri.wait()
    [secret] = juju.secrets(owner="db")
    return secret.uri


def test_a_granted_secret_is_tracked_until_its_reader_refreshes(juju, uri):
    assert juju.status().apps["web"].units["web/0"].workload_status.message == "one"
    [access] = juju.show_secret(uri).access
    assert (access.target, access.role) == ("application-web", "view")

    evaluate(juju, "db/0", "get('mine').set_content(content('two'))")
    assert heard(juju, "web/0") == ["secret_changed theirs"]
    assert [each.revision for each in juju.show_secret(uri, revisions=True).revisions] == [1, 2]
    readings = """
        tracked, newest = get('theirs').get_content(), get('theirs').peek_content()
        still, fresh = get('theirs').get_content(), get('theirs').get_content(refresh=True)
        [word(each) for each in (tracked, newest, still, fresh, get('theirs').get_content())]
    """
    assert evaluate(juju, "web/0", readings) == ["one", "two", "one", "two", "two"]

    evaluate(juju, "db/0", "word(get('mine').get_content(refresh=True))")
    assert heard(juju, "db/0") == ["secret_changed mine", "secret_remove mine 1"]
    assert [each.revision for each in juju.show_secret(uri, revisions=True).revisions] == [2]


def test_a_hook_reads_its_own_writes_and_makes_one_revision_of_them(juju, uri):
    code = """
        secret = self.unit.add_secret(content('first'), label='draft', description='Mine')
        first = word(get('draft').get_content())
        secret.set_content(content('second'))
        secret.set_info(label='final', rotate=ops.SecretRotate.DAILY)
        info, gone = get('final').get_info(), refusal(lambda: get('draft'))
        [first, word(get('final').peek_content()), info.revision, info.description, gone]
    """
    *seen, gone = evaluate(juju, "web/0", code)
    assert seen == ["first", "second", 1, "Mine"]
    assert gone.startswith("SecretNotFoundError")
    [listed] = juju.secrets(owner="web/0")
    shown = juju.show_secret(listed.uri, reveal=True)
    assert (shown.revision, shown.label, shown.rotation) == (1, "final", "daily")
    assert shown.content == {"password": MARK + "second"}

    code = f"""
        get('final').remove_all_revisions()
        refusal(lambda: get(id={str(listed.uri)!r}))
    """
    assert evaluate(juju, "web/0", code).startswith("SecretNotFoundError")
    assert juju.secrets(owner="web/0") == []


def test_a_failed_hook_commits_nothing(juju, uri):
    before = juju.secrets()
    code = """
        self.app.add_secret(content('lost'))
        get('mine').set_content(content('lost'))
        get('mine').revoke(self.model.get_relation('out'))
        1 / 0
    """
    with pytest.raises(jubilant.TaskError, match="ZeroDivisionError"):
        evaluate(juju, "db/0", code)
    assert juju.secrets() == before


def test_the_owner_hears_of_an_expired_revision_and_replaces_it(juju, uri):
    heard(juju, "db/0")
    code = "self.unit.add_secret(content('brief'), label='brief', expire=timedelta(0)).id"
    brief = evaluate(juju, "db/0", code)
    juju.wait(lambda _: juju.show_secret(brief).revision == 2, successes=1)
    assert heard(juju, "db/0") == ["secret_expired brief 1", "secret_remove brief 1"]
    assert juju.show_secret(brief).expires is None


def test_a_secret_that_is_not_granted_is_refused_but_not_missing(juju, grigri, uri):
    private = evaluate(juju, "db/0", "self.app.add_secret(content('private')).id")
    code = f"""
        theirs = get(id='{uri}')
        reads = [lambda: get(id='a' * 20), theirs.get_info, lambda: get(id={private!r})]
        writes = [lambda: theirs.set_content(content('x')), theirs.remove_all_revisions]
        [refusal(call).partition(':')[0] for call in reads + writes]
    """
    assert evaluate(juju, "web/0", code) == ["SecretNotFoundError"] * 2 + ["ModelError"] * 3
    assert "it belongs to db" in grigri.refused("grant-secret", private, "web")


def test_the_newest_revision_is_not_removed_and_stays_readable(juju, uri):
    code = """
        secret = get('mine')
        newest = secret.peek_content()
        why = refusal(lambda: secret.remove_revision(secret.get_info().revision))
        [why, word(newest)]
    """
    why, newest = evaluate(juju, "db/0", code)
    assert "it is the secret's newest" in why
    assert juju.show_secret(uri, reveal=True).content == {"password": MARK + newest}


def test_a_revision_is_removed_in_the_hook_that_replaces_it_and_again_later(juju, uri):
    add = "id=$(secret-add --label short key=b); secret-set $id key=c"
    brief = juju.exec(
        f"{add}; secret-remove $id --revision 1 && echo $id", unit="db/0"
    ).stdout.strip()
    assert juju.show_secret(brief, reveal=True).content == {"key": "c"}
    juju.exec(f"secret-set {brief} key=d; secret-remove {brief} --revision 1", unit="db/0")
    assert [each.revision for each in juju.show_secret(brief, revisions=True).revisions] == [2]
    for flags in ("--revision 1", "--revision 9", "", "", "--revision 2"):
        assert juju.exec(f"secret-remove {brief} {flags}", unit="db/0").return_code == 0


def test_the_tools_read_and_print_as_jujus_do(juju, uri):
    script = """
        echo 'key: "010"' >/tmp/content
        id=$(secret-add --owner unit --label pin key=a --file /tmp/content)
        secret-set $id --expire 2090-01-01T00:00:00Z
        secret-get $id key
        echo $id >/tmp/id
    """
    assert juju.exec(textwrap.dedent(script), unit="web/0").stdout.strip() == '"010"'
    script = "secret-set $(cat /tmp/id) key=b --label ''; secret-info-get --label pin"
    assert juju.exec(script, unit="web/0").stdout.splitlines()[1:] == [
        *("  revision: 1", "  label: pin", "  owner: unit", "  rotation: never"),
        "  expiry: 2090-01-01T00:00:00Z",
    ]


def test_an_unknown_or_conflicting_label_fails(juju, uri):
    script = f"""
        secret-add --owner unit --label taken key=value >/dev/null
        secret-get --label unknown; echo $?
        secret-get {uri} --label taken; echo $?
        secret-add --owner unit --label theirs key=value; echo $?
    """
    task = juju.exec(textwrap.dedent(script), unit="web/0")
    assert task.stdout.split() == ["1"] * 3
    assert task.stderr.splitlines() == [
        'ERROR secret with label "unknown" not found',
        'ERROR secret with label "taken" already exists',
        'ERROR secret with label "theirs" already exists',
    ]


def test_asking_for_a_missing_key_sets_no_label(juju, uri):
    script = f"""
        secret-get {uri} --label renamed absent
        secret-get --label renamed
        secret-get --label theirs password >/dev/null
    """
    assert juju.exec(textwrap.dedent(script), unit="web/0").stderr.splitlines() == [
        'ERROR secret key value "absent" not found',
        'ERROR secret with label "renamed" not found',
    ]


def test_content_up_to_the_limit_arrives_byte_for_byte(juju, uri):
    script = """
        set -e
        head -c $((1024 * 1024 - 4)) /dev/urandom >/tmp/blob
        secret-add --owner unit --label blob blob#file=/tmp/blob >/dev/null
        secret-add --owner unit blobs#file=/tmp/blob || true
    """
    refusal = juju.exec(textwrap.dedent(script), unit="web/0").stderr
    assert refusal.strip() == "ERROR the secret is larger than the limit of 1 MiB"
    compare = "secret-get --label blob blob#base64 | base64 -d | cmp - /tmp/blob && echo same"
    assert juju.exec(compare, unit="web/0").stdout.strip() == "same"


def test_a_users_secret_reaches_a_charm_through_config(juju, grigri, uri):
    login = juju.add_secret("login", {"password": MARK + "mine"}, info="For web")
    assert MARK not in grigri.refused("config", "web", f"login={MARK}mistake")
    juju.grant_secret("login", "web")
    juju.config("web", {"login": login})
    heard(juju, "web/0")

    juju.update_secret(login, {"password": MARK + "new"}, name="entry", auto_prune=True)
    assert heard(juju, "web/0") == ["secret_changed login"]
    assert juju.show_secret("entry", reveal=True, revision=1).content["password"] == MARK + "mine"
    assert evaluate(juju, "web/0", "word(get('login').get_content(refresh=True))") == "new"
    shown = juju.show_secret("entry", revisions=True)
    assert (shown.description, [each.revision for each in shown.revisions]) == ("For web", [2])
    row = [login.unique_identifier, "entry", "<model>", "never", "2"]
    assert row in [line.split()[:5] for line in grigri("secrets").splitlines()]

    juju.cli("revoke-secret", "entry", "web")
    refusal = evaluate(juju, "web/0", f"refusal(lambda: get(id={str(login)!r}))")
    assert refusal.startswith("ModelError: ERROR permission denied")
    assert "newest" in grigri.refused("remove-secret", "entry", "--revision", "2")
    juju.remove_secret(login)
    assert 'secret "entry" not found' in grigri.refused("show-secret", "entry")


@pytest.mark.parametrize(
    ("text", "words", "cause"),
    [
        ("", [f"password={MARK}"], "needs a name"),
        ("", ["login", MARK], "key=value pairs"),
        ("", ["login", f"{MARK}=x"], "key number 1"),
        ("", ["login", f"password#base64={MARK}"], "not valid base64"),
        (f"password: [{MARK}", ["login", "--file", "-"], "invalid YAML"),
        (f"password: [{MARK}]", ["login", "--file", "-"], "must map keys to text"),
    ],
)
def test_a_refusal_does_not_repeat_content(grigri, text, words, cause):
    error = grigri.refused("add-secret", *words, stdin=text)
    assert cause in error
    assert MARK not in error


def test_a_file_is_read_as_it_was_written(juju, grigri, tmp_path):
    file = tmp_path / "login.yaml"
    file.write_bytes(b"\xef\xbb\xbf# Ours\r\npin: 0123\r\nlive: no\r\nword#base64: aGk=\r\n")
    grigri("add-secret", "saved", "--file", file)
    shown = juju.show_secret("saved", reveal=True)
    assert shown.content == {"pin": "0123", "live": "no", "word": "hi"}


def test_a_secret_crosses_a_relation_to_another_model(juju, grigri, uri, charm, shared_model):
    shared_model("deploy", charm, "far")
    shared_model("offer", "far:out")
    juju.integrate("db:in", f"{shared_model.model}.far")
    for model in (grigri, shared_model, grigri):
        model.wait()
    assert grigri.unit("db/0")["workload-status"]["message"] == "one"
    evaluate(
        jubilant.Juju(model=shared_model.model), "far/0", "get('mine').set_content(content('far'))"
    )
    shared_model.wait()
    assert heard(juju, "db/0")[-1] == "secret_changed theirs"
    assert evaluate(juju, "db/0", "word(get('theirs').get_content(refresh=True))") == "far"


def test_content_is_in_no_database_log_status_or_journal(juju, grigri, uri):
    juju.add_secret("kept", {"password": MARK + "kept"})
    grigri.wait()
    folder = grigri.data / "controllers/local"
    files = [*folder.glob("controller.db*"), folder / "controller.log"]
    places = {file.name: file.read_bytes() for file in files}
    texts = {
        "debug-log": juju.debug_log(),
        "status": grigri("status", "--format", "yaml"),
        "secrets": grigri("secrets", "--format", "yaml"),
    }
    places |= {name: text.encode() for name, text in texts.items()}
    forms = [MARK.encode(), base64.b64encode(MARK.encode())]
    assert uri.unique_identifier.encode() in b"".join(places[file.name] for file in files)
    assert [name for name, data in places.items() if any(form in data for form in forms)] == []

    journals = "/var/lib/juju/agents/unit-{db,web}-0/journal.json"
    kept = grigri.shell("0", f"cat {journals} /var/log/juju/*.log")
    assert '"installed"' in kept
    assert not any(form.decode() in kept for form in forms)
