"""The model's proxies and mirror, on a folder that stands for a machine's root."""

from types import SimpleNamespace

from grigri.agent.layout import Layout
from grigri.agent.machine_settings import apply_settings


def test_settings_are_applied_and_then_undone(tmp_path):
    def apply(config):
        services = SimpleNamespace(layout=Layout(tmp_path, "0"), log=print)
        apply_settings(services, SimpleNamespace(model=SimpleNamespace(config=config)), None)
        return {path.name: path.read_text() for path in tmp_path.rglob("*") if path.is_file()}

    (tmp_path / "etc/apt").mkdir(parents=True)
    (tmp_path / "etc/apt/sources.list").write_text("deb http://main.test/os stable main\n")
    plain = apply({})
    files = apply({"http-proxy": "proxy.test:3128", "apt-mirror": "http://near.test/os"})
    assert "export http_proxy=proxy.test:3128\n" in files["juju-proxy.conf"]
    assert 'Proxy "http://proxy.test:3128";' in files["95-juju-proxy-settings"]
    assert files["sources.list"] == "deb http://near.test/os stable main\n"
    assert apply({}) == plain
