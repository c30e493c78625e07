"""Which scripts are taken to do nothing but install a toolchain."""

import pytest

from grigri.charms.build.scripts import is_toolchain, only_installs_toolchain, only_moves_files

UV = "https://astral.sh/uv/0.9.5/install.sh"


@pytest.mark.parametrize(
    "script",
    [
        "rustup default stable  # it's needed",
        "rustup toolchain install 1.80 \\\n  --profile minimal && cargo --version",
        "PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --user -U 'pip>=24' poetry==2.1",
        f'curl -LsSf {UV} | sh\n"$HOME/.local/bin/uv" tool install --python ">=3.9" poetry '
        '--with poetry-plugin-export\nln -sf "$HOME/.local/bin/poetry" /usr/local/bin/poetry',
        "if ! uv python find '>=3.9' >/dev/null 2>&1; then uv python install 3.10; fi",
        "curl -sSL https://install.python-poetry.org | python3 -\nexport PATH=~/.local/bin:$PATH",
        'curl https://sh.rustup.rs -sSf | sh -s -- -y; . "$HOME/.cargo/env"',
        "if [[ $A == b || $A == c ]]\nthen\n snap install rustup --classic\nelse\n"
        " sudo apt-get update && apt-get -y install rustup libssl-dev\nfi",
        "pipx install poetry; pipx inject poetry poetry-plugin-export; pipx ensurepath",
        "snap install astral-uv --channel latest/stable --classic",
    ],
)
def test_a_script_that_only_installs_a_toolchain_is_known(script):
    assert only_installs_toolchain(script, needs_default=False)
    assert only_installs_toolchain(f"{script}\ncraftctl default", needs_default=True)
    assert not only_installs_toolchain(script, needs_default=True)


@pytest.mark.parametrize(
    "script",
    [
        "echo hello",
        "pip install poetry jinja2",
        "pip install --target vendor setuptools",
        "apt-get install rustup jq",
        "rustup default stable; cargo build",
        "rustup default stable; echo 1 > version",
        "rustup default $(./pick)",
        "pip install uv; uv lock",
        "pip install uv; cp ~/.local/bin/uv $CRAFT_PART_INSTALL/usr/bin/uv",
        f"curl {UV} | UV_INSTALL_DIR=/opt/uv sh",
        "curl https://example.com/install.sh | sh",
        "pip install poetry; python3 <<END\nprint(1)\nEND",
        "pip install poetry; bash generate.sh",
    ],
)
def test_any_other_work_makes_a_script_run(script):
    assert not only_installs_toolchain(script, needs_default=False)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("rustup default stable; craftctl default; cp a $CRAFT_PART_INSTALL", True),
        ("git describe --always > version", True),
        ("wget https://example.com/a.tar; tar xf a.tar; sed -i s/a/b/ a.json", True),
        ("cp /usr/lib/libpq.so .", False),
        ("make", False),
    ],
)
def test_a_script_that_only_moves_files_needs_no_compilers(script, expected):
    assert only_moves_files(script) == expected


@pytest.mark.parametrize("package", ["cargo", "cargo-1.85", "rustc-1.85", "rustup"])
def test_rust_is_a_toolchain_in_any_version(package):
    assert is_toolchain(package)
