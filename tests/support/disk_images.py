"""What a simplestreams server of disk images lists, in the shape of Ubuntu's."""

import json

_PRODUCTS = "streams/v1/com.example:released:download.json"


def product(base, versions, arch="amd64"):
    """`versions` gives the path and the SHA-256 of each version's disk."""
    name, _, release = base.partition("@")
    manifest = {"ftype": "manifest", "path": "absent", "sha256": "0" * 64}
    items = {
        version: {"manifest": manifest, "disk": {"ftype": "disk1.img", "path": path, "sha256": sha}}
        for version, (path, sha) in versions.items()
    }
    listed = {version: {"items": each} for version, each in items.items()}
    return {"os": name, "version": release, "arch": arch, "versions": listed}


def streams(*products):
    """The documents, by path."""
    index = {
        "com.example:released:ids": {"datatype": "image-ids", "path": "absent"},
        "com.example:released:download": {"datatype": "image-downloads", "path": _PRODUCTS},
    }
    named = {f"{each['os']}:{each['version']}:{each['arch']}": each for each in products}
    return {
        "streams/v1/index.json": json.dumps({"index": index}),
        _PRODUCTS: json.dumps({"products": named}),
    }
