"""The real client manages users, their access, and a model's SSH keys."""

RECORDING = "users"
KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB me@laptop"


def test_users_are_added_disabled_and_removed(juju):
    assert "juju register " in juju("add-user", "ops", "Operations")
    assert "already exists" in juju.refused("add-user", "ops")
    shown = juju.json("show-user", "ops")
    assert (shown["display-name"], shown["last-connection"]) == ("Operations", "never connected")
    juju("change-user-password", "ops", "--no-prompt", stdin="secret\n")
    assert "juju register " in juju.run("change-user-password", "ops", "--reset").stderr
    juju("disable-user", "ops")
    assert [user["user-name"] for user in juju.json("users")] == ["admin"]
    assert juju.json("users", "--all")[1]["disabled"]
    juju("enable-user", "ops")
    juju("add-user", "gone")
    juju("remove-user", "gone", "--yes")
    assert "not found" in juju.refused("enable-user", "gone")
    assert juju.json("whoami")["user"] == "admin"


def test_access_is_granted_and_revoked(juju):
    juju("grant", "ops", "write", "default")
    juju("revoke", "ops", "write", "default")
    assert juju.json("users", "default")["ops"]["access"] == "read"
    juju("grant", "ops", "superuser")
    assert juju.json("show-user", "ops")["access"] == "superuser"
    juju("revoke", "ops", "superuser")
    assert "not found" in juju.refused("grant", "nobody", "read", "default")


def test_ssh_keys_are_added_and_removed(session, juju):
    juju("add-ssh-key", KEY)
    assert KEY in juju("ssh-keys", "--full") and "(me@laptop)" in session.observe("ssh-keys")
    assert "duplicate ssh key" in juju.run("add-ssh-key", KEY).stderr
    assert "no identity" in juju.run("import-ssh-key", "gh:no/body").stderr
    juju("remove-ssh-key", "me@laptop")
    assert not session.observe("ssh-keys")
