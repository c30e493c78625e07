"""Merged layers against the kernel: it must show the same through them as through the originals."""

import os
import subprocess
import sys

import pytest

from tests.support.sandboxes import require_sandboxes
from tests.support.services import require

# Writes layers by random changes through real overlays, and then merges each run from the top.
TRIAL = """
import os, random, shutil, sys
from pathlib import Path
from grigri.clouds.local import overlays
from grigri.clouds.local.snapshots.merging import Merger

scope = sys.argv[1]
overlays.unshare_mounts()
os.system(f"mount -t tmpfs none {os.getcwd()}")
os.chdir(os.getcwd())

def change(random):
    folders = [view, *sorted(each for each in view.rglob("*") if each.is_dir())]
    one, other = (random.choice(folders) / random.choice("abc") for _ in range(2))
    random.choice([
        one.mkdir, one.mkdir, one.mkdir, one.unlink, lambda: one.rename(other),
        lambda: one.rename(other), lambda: one.write_text(str(random.random())),
        lambda: (shutil.rmtree(one), random.random() < 0.5 and one.mkdir()),
        lambda: one.chmod(random.choice([0o700, 0o1755])),
    ])()

def through(layers, random=None):
    os.mkdir(upper := f"layer-{len(os.listdir())}")
    overlays.mount_overlay("view", upper, "work", layers, scope == "trusted")
    for _ in range(60 if random else 0):
        try:
            change(random)
        except OSError:
            pass
    seen = {p: (p.lstat().st_mode, p.is_file() and p.read_text()) for p in view.rglob("*")}
    assert not overlays._libc.umount2(b"view", 0)
    return upper, seen

for name in ("view", "bottom"):
    os.mkdir(name)
view = Path("view")
for seed in range(6):
    stack, chance = ["bottom"], random.Random(seed)
    for _ in range(5):
        upper, seen = through(stack, chance)
        stack.insert(0, upper)
    for count in range(2, 6):
        Merger(scope, list(map(Path, stack[:count]))).merge(merged := Path(f"{seed}-{count}"))
        assert through([str(merged), *stack[count:]])[1] == seen, (seed, count)
"""


@pytest.mark.slow
@pytest.mark.parametrize("scope", ["trusted", "user"])
def test_a_merged_layer_shows_what_its_parts_did(tmp_path, scope):
    require_sandboxes()
    require(os.geteuid() == 0, "root, to mount overlays")
    command = [sys.executable, "-c", TRIAL, scope]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
