"""One model with some of everything, and a second that consumes its offer."""

import shlex

from tests.comparison.documents.charms import write_charms
from tests.comparison.system import MODEL_CONFIG
from tests.support.charm_files import write_folder

_MODELS = ("other", "work")
_FILES = {
    "notes.txt": "notes\n",
    "clouds.yaml": """\
clouds:
  rack: {type: maas, auth-types: [oauth1], endpoint: "http://127.0.0.1:9/MAAS"}
""",
    "credentials.yaml": "credentials: {rack: {key: {auth-type: oauth1, maas-oauth: 'a:b:c'}}}\n",
}

# The models settle after each paragraph, so that leaders and ids do not depend on a race.
_STEPS = """
add-cloud --client rack clouds.yaml
add-credential --client rack -f credentials.yaml
add-user bob "Bob Brown"
grant bob read work
add-user eve
disable-user eve
model-defaults ftp-proxy=http://127.0.0.1:9
add-space spare
create-storage-pool scratch tmpfs
deploy ./db.charm --to 0 --resource notes=./notes.txt --config count=2 --config ratio=2 --trust
deploy ./web.charm --to 0 --storage data=rootfs,1M
deploy ./sidecar.charm
deploy ./broken.charm --to 0
deploy -m other ./web.charm reader --to 0 --storage data=tmpfs,1M

add-unit db --to 0
integrate web db:sql
integrate sidecar web
config db motto="yes: no" name=main
expose db --endpoints sql --to-cidrs 10.0.0.0/24
expose web
set-constraints web mem=1G cores=1
set-model-constraints mem=512M
add-secret token value=one --info "A token"
update-secret token value=two
grant-secret token db
offer db:reports reports
grant bob consume admin/work.reports
consume -m other admin/work.reports

integrate -m other reader reports

exec -m other --unit reader/0 'secret-add --label own --rotate daily pin=1234'
disable-command destroy-model "In use"
"""
PARAGRAPHS = [paragraph.splitlines() for paragraph in _STEPS.strip().split("\n\n")]


def build(system):
    set_up(system)
    for paragraph in PARAGRAPHS:
        for line in paragraph:
            system(*shlex.split(line))
        settle(system)


def set_up(system):
    write_charms(write_folder(system.folder, _FILES))
    system.bootstrap()
    for model, host in zip(_MODELS, system.hosts, strict=True):
        system.add_model(model)
        system("add-machine", f"ssh:{host.destination}")
    # Only Juju was given these as defaults, to bootstrap with no network.
    given = ",".join(setting.partition("=")[0] for setting in MODEL_CONFIG)
    system("model-defaults", "--reset", f"{given},agent-metadata-url")
    system("model-config", "--reset", "agent-metadata-url")


def settle(system):
    for model in _MODELS:
        system.wait(model)
