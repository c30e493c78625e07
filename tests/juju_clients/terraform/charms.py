"""The store's charms that the Terraform files name, besides `db`."""

_BLOG = {
    "metadata.yaml": (
        "name: blog\nsummary: A blog\ndescription: For tests\n"
        "requires: {sql: {interface: sql}}\nstorage: {pages: {type: filesystem}}\n"
    ),
    "config.yaml": "options: {title: {type: string}, workers: {type: int, default: 1}}\n",
    "actions.yaml": "greet: {params: {name: {type: string}}}\n",
    "dispatch": '#!/bin/sh\n[ -z "$JUJU_ACTION_NAME" ] || action-set to="$(action-get name)"\n',
}
_MONITOR = {
    "metadata.yaml": (
        "name: monitor\nsubordinate: true\n"
        "requires: {host: {interface: juju-info, scope: container}}\n"
    ),
    "dispatch": "#!/bin/sh\n",
}


def stock(hub):
    for revision in (1, 2):
        hub.publish("blog", revision, _BLOG | {"version": str(revision)}, bases=["24.04", "22.04"])
    hub.publish("monitor", 1, _MONITOR)
