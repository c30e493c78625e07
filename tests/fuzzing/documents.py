"""The YAML that people write: sound documents, changed in their structure and in their text."""

import contextlib
import json
from dataclasses import replace

import msgspec
import yaml

from grigri.charms.build.parts import parse_parts
from grigri.charms.bundles.reading import read_bundle
from grigri.charms.bundles.writing import bundle_documents
from grigri.charms.source import read_source, reporting_os_errors
from grigri.cli.render.yaml_text import to_yaml
from grigri.clouds.boot.cloud_config import cloud_config
from grigri.clouds.boot.script import Boot, boot_script, runcmd_script
from grigri.domain.bundles.bundle import MachineMap
from grigri.domain.bundles.checks import check_bundle
from grigri.domain.bundles.faults import Faults
from grigri.domain.bundles.matching import ModelContents
from grigri.domain.bundles.plan import plan_bundle
from grigri.domain.errors import Invalid
from grigri.operations.bundles.placing import valid_targets
from grigri.operations.models.settings import read_userdata
from grigri.operations.tasks.action_parameters import checked_parameters
from tests.fuzzing import samples
from tests.fuzzing.choices import words_in
from tests.fuzzing.trial import check_line, never_refused
from tests.support.world import DB, PLAIN, SIDECAR, WEB

_CHARMS = {meta.name: meta for meta in (DB, PLAIN, SIDECAR, WEB)}
_LAYOUTS = (
    ModelContents([], {}),
    ModelContents(["0", "0/lxd/0", "1", "2"], {"db": ["0/lxd/0"], "web": ["1", "2"]}),
)


def _yaml(choices, document, words):
    """In flow style, which JSON is, as PyYAML cannot write what is nested deeply."""
    changed = choices.changed(document, words)
    return choices.damaged(json.dumps(changed, indent=1, ensure_ascii=choices.one_in(2)))


def _save(path, text):
    path.write_bytes(text.encode(errors="surrogatepass"))


def _check_travels(value):
    """It must reach the controller, and come out of the store, as it is."""
    assert msgspec.json.decode(msgspec.json.encode(value), type=type(value)) == value


def bundles(folder):
    words = [*words_in([samples.BUNDLE, samples.OVERLAY]), *samples.BUNDLE_WORDS]
    main, overlay = folder / "bundle.yaml", folder / "overlay.yaml"
    (folder / "note").write_text("included")

    def attempt(choices):
        _save(main, _yaml(choices, samples.BUNDLE, words))
        overlays = [overlay] if choices.one_in(2) else []
        if overlays:
            _save(overlay, _yaml(choices, samples.OVERLAY, words))
        bundle, faults = read_bundle(main, overlays, check_line), Faults()
        _check_travels(bundle)
        check_bundle(bundle, _CHARMS, faults)
        targets = valid_targets(bundle, faults)
        faults.refuse_if_any()
        given = MachineMap(existing=choices.one_in(3))
        plan = plan_bundle(bundle, targets, choices.pick(_LAYOUTS), given)
        assert len(plan.units) + len(plan.new_units) == sum(map(len, targets.values()))
        assert sorted([*plan.machines, *plan.new_machines]) == sorted(bundle.machines)
        with never_refused():
            _save(main, exported := _export(bundle))
            assert _export(read_bundle(main, [], check_line)) == exported

    return attempt


def _export(bundle):
    """As from a model, in which everything has a base."""

    def based(entries):
        return {name: replace(each, base="ubuntu@24.04") for name, each in entries.items()}

    held = replace(bundle, applications=based(bundle.applications), machines=based(bundle.machines))
    return "---\n".join(f"{to_yaml(document)}\n" for document in bundle_documents(held))


def metadata(folder):
    words = [*words_in(samples.CHARMS), *samples.CHARM_WORDS]

    def attempt(choices):
        for stale in folder.glob("*.yaml"):
            stale.unlink()
        files = choices.pick(samples.CHARMS)
        chosen = choices.pick(list(files))
        for name, document in files.items():
            text = _yaml(choices, document, words) if name == chosen else json.dumps(document)
            _save(folder / name, text)
        with reporting_os_errors():
            source = read_source(folder)
            parse_parts(source.charmcraft, folder)
        _check_travels(source.meta)
        for action in source.meta.actions.values():
            with contextlib.suppress(Invalid):
                checked_parameters(action.schema, {"to": "x", "file": {"level": 1}})

    return attempt


def user_data(_folder):
    words = [*words_in(samples.USER_DATA), *samples.USER_DATA_WORDS]

    def attempt(choices):
        given = read_userdata(_yaml(choices, samples.USER_DATA, words))
        boot = Boot("u" * 36, "0", ("127.0.0.1:1",), "CA", "secret", "host", ("key",), given)
        with never_refused():
            assert b"\0" not in boot_script(boot).encode()
            merged = yaml.load(cloud_config(boot), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        assert merged["runcmd"] == [runcmd_script(boot)]
        assert "key" in merged["users"][0]["ssh_authorized_keys"]
        assert {key: merged[key] for key in given.others} == given.others

    return attempt
