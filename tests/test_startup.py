"""A command loads no large library that its work does not need."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

KEPT = Path(__file__).parent / "formats" / "0.1"
SCRIPT = """import json, sys
from neurosym.cli.main import build
for words in json.loads(sys.argv[1]):
    build()(words, standalone_mode=False)"""


def loaded(script, *arguments, cwd=None):
    script += "\nimport sys; print(*sys.modules)"
    ran = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, cwd=cwd
    )
    assert ran.returncode == 0, ran.stderr
    return set(ran.stdout.splitlines()[-1].split())


def test_commands_that_run_no_model_need_no_torch(tmp_path):
    shutil.copy(KEPT / "edits.safetensors", tmp_path)
    commands = [
        ["cache"],
        ["concepts", "rename", str(KEPT / "run"), "snow=ice", "--out", "bank.safetensors"],
        ["bottleneck", "concepts", "zebra,horse", "--words", "stripes,mane"],
        ["language", "undo", "edits.safetensors"],
    ]
    modules = loaded(SCRIPT, json.dumps(commands), cwd=tmp_path)
    assert (tmp_path / "bank.safetensors").exists()
    assert not modules & {"torch", "pandas", "scipy", "numba"}


def test_an_audit_starts_without_the_libraries_of_discovery():
    assert not loaded("import neurosym.pipeline.loop") & {"sklearn", "scipy.stats", "matplotlib"}
