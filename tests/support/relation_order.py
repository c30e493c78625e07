"""The order that Juju promises for the hooks of one unit in one relation."""

from dataclasses import replace


def check_relation(hooks):
    assert [hook.kind for hook in hooks].count("relation-created") == 1
    assert hooks[0].kind == "relation-created"
    members = set()
    for hook, following in zip(hooks, [*hooks[1:], None], strict=True):
        if hook.kind == "relation-joined":
            assert hook.remote_unit not in members
            members.add(hook.remote_unit)
            assert following is None or following == replace(hook, kind="relation-changed")
        elif hook.kind == "relation-departed":
            members.remove(hook.remote_unit)
        elif hook.kind == "relation-changed":
            assert hook.remote_unit in {"", *members}
        elif hook.kind == "relation-broken":
            assert (members, following) == (set(), None)
    assert (hooks[-1].kind == "relation-broken") == (hooks[0].endpoint != "ring")
