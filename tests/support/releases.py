"""Earlier releases, run from the repository's history, and one deployment for each to make."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from tests.support.services import require
from tests.support.shell_charms import write_shell_charm

RELEASES = {"0.1.0": "8211d1f"}
REPOSITORY = Path(__file__).parents[2]
PASSWORD = "correct horse"

_CHARM = """\
name: shop
summary: Both ends of a relation
description: For tests
provides: {sql: {interface: sql}}
requires: {backend: {interface: sql, limit: 1}}
peers: {ring: {interface: ring}}
extra-bindings: {admin: null}
storage: {data: {type: filesystem, multiple: {range: 0-2}, minimum-size: 1M}}
resources: {page: {type: file, filename: page.txt, description: A page}}
"""
_FILES = {
    "metadata.yaml": _CHARM,
    "config.yaml": "options: {word: {type: string, default: first, description: A word}}",
    "actions.yaml": "greet: {description: Greets, params: {name: {type: string}}}\nstall: {}",
}
_SCRIPT = """
[ $hook = update-status ] || echo $JUJU_UNIT_NAME $hook >> /srv/hooks
stall() {
    relation-set -r $(relation-ids ring) stalled=yes
    state-set stalled=yes
    open-port 9000-9009/udp
    secret-add --owner unit --label late key=late
    touch /srv/stalled-${JUJU_UNIT_NAME%/*}
    sleep 10
}
case $hook in
    install) state-set installed=yes; application-version-set 1.5 ;;
    leader-elected)
        [ $JUJU_UNIT_NAME != web/0 ] || open-port 80
        leader-set chosen=$JUJU_UNIT_NAME
        status-set --application active leading
        secret-add --label password --rotate monthly --expire 900000h key=hunter2 ;;
    config-changed)
        word=$(config-get word)
        [ $word != broken ] || { echo it is broken >&2; exit 1; }
        status-set active $word
        [ $word != stall ] || stall ;;
    ring-relation-joined) relation-set met=$JUJU_REMOTE_UNIT ;;
    sql-relation-joined)
        if [ $(is-leader) = True ]; then
            secret=$(secret-info-get --label password | sed -n '1s/:$//p')
            secret-grant $secret -r $JUJU_RELATION_ID
            relation-set --app secret=secret://$JUJU_MODEL_UUID/$secret
        fi ;;
    backend-relation-changed)
        secret=$(relation-get --app secret $JUJU_REMOTE_APP)
        [ -z "$secret" ] || relation-set read=$(secret-get $secret key) ;;
    data-storage-attached) echo kept > $(storage-get location)/note ;;
    actions/greet) action-log greeting; action-set greeting="hello $(action-get name)" ;;
    actions/stall) stall; action-set stalled=yes ;;
esac
"""
# Machines of 0.1.0 would report this host's own SSH keys.
_SETTINGS = (
    "automatically-retry-hooks=false",
    "cloudinit-userdata=preruncmd: ['rm -f /etc/ssh/ssh_host_*']",
)
_CLOUDS = """\
clouds:
  rack: {type: maas, auth-types: [oauth1], endpoint: 'http://127.0.0.1:9/MAAS', regions: {one: {}}}
credentials:
  rack: {key: {auth-type: oauth1, maas-oauth: 'a:b:c'}}
"""


def unpack(version, folder):
    """The release's files, in `folder`."""
    commit = RELEASES[version]
    require(shutil.which("git"), f"git, to unpack release {version}")
    archive = subprocess.run(["git", "archive", commit], cwd=REPOSITORY, capture_output=True)
    cure = "clone with the whole history, or run 'git fetch --unshallow'"
    require(archive.returncode == 0, f"the commit {commit} of release {version} ({cure})")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder / "src"], check=True)
    return folder


def installed_in(source, command):
    """The command as the package under `source` has it, on the same data folder."""
    return replace(command, variables=command.variables | {"PYTHONPATH": os.fspath(source)})


def assert_kept(stored, read, place):
    """A later release may add fields, at any depth."""
    changes = list(_changes(stored, read, place))
    assert not changes, "\n".join(changes)


def _changes(stored, read, place):
    if isinstance(stored, dict) and isinstance(read, dict):
        for key, value in stored.items():
            if key in read:
                yield from _changes(value, read[key], f"{place}.{key}")
            else:
                yield f"{place}.{key} is lost"
    elif isinstance(stored, list) and isinstance(read, list) and len(stored) == len(read):
        for before, after in zip(stored, read, strict=True):
            yield from _changes(before, after, place)
    elif read != stored:
        yield f"{place} was {stored!r}, and is {read!r}"


def populate(grigri, folder, *bootstrap_options):
    """A controller `local` whose models `shop` and `blog` have one machine each.

    The unit bad/0 is in error, and all else is settled.
    """
    charm = write_shell_charm(folder / "charm", _SCRIPT, _FILES)
    (page := folder / "page.txt").write_text("a page")
    shop, blog = grigri.on("shop"), grigri.on("blog")
    grigri("bootstrap", "local", "local", "--add-model", "shop", *bootstrap_options)
    grigri("model-defaults", *_SETTINGS)
    grigri("add-model", "blog", "--no-switch")
    shop("model-config", *_SETTINGS)
    shop("create-storage-pool", "quick", "rootfs")
    shop("add-machine", "--constraints", "mem=512M")
    blog("deploy", charm, "wiki", "--resource", f"page={page}")
    deploy = ("--resource", f"page={page}", "--to")
    shop("deploy", charm, "db", "-n", "2", "--storage", "data=quick,1,1M", *deploy, "0,0")
    shop("deploy", charm, "web", "--trust", "--constraints", "cores=1", *deploy, "0")
    shop("integrate", "web:backend", "db:sql")
    shop("offer", "db:sql")
    blog("consume", "admin/shop.db")
    blog("integrate", "wiki:backend", "db:sql")
    shop("config", "web", "word=second")
    shop("expose", "web", "--to-cidrs", "192.0.2.0/24")
    shop("add-secret", "key", "token=hunter3", "--info", "A token")
    shop("grant-secret", "key", "web")
    shop("add-space", "spare")
    shop("set-model-constraints", "mem=256M")
    blog("disable-command", "destroy-model", "in use")
    _add_users_and_clouds(grigri, folder)
    for model in (shop, blog, shop):  # each answers the other through the offer
        model.wait()
    shop("run", "db/0", "greet", "name=world")
    shop("exec", "--machine", "0", "echo done")
    shop("deploy", charm, "bad", "--config", "word=broken", *deploy, "0")
    assert "config-changed" in shop.refused("wait", "--timeout", "120s")


def _add_users_and_clouds(grigri, folder):
    clouds, _, credentials = _CLOUDS.partition("credentials:")
    (folder / "clouds.yaml").write_text(clouds)
    (folder / "credentials.yaml").write_text(f"credentials:{credentials}")
    both = ("--client", "--controller", "local")
    grigri("add-cloud", "rack", folder / "clouds.yaml", *both, "--force")
    grigri("add-credential", "rack", "-f", folder / "credentials.yaml", *both)
    grigri("default-region", "rack", "one")
    grigri("controller-config", "max-charm-state-size=1000000")
    grigri("add-user", "invited")
    grigri("add-user", "reader", "A Reader")
    grigri("change-user-password", "reader", "--no-prompt", stdin=f"{PASSWORD}\n")
    grigri("grant", "reader", "read", "shop")
    grigri("grant", "reader", "consume", "admin/shop.db")
