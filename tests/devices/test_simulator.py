import os
import subprocess
import sys
from pathlib import Path

import pytest
from torch.utils import backend_registration


@pytest.mark.skipif(
    not hasattr(backend_registration, "_setup_privateuseone_for_python_backend"),
    reason="this torch cannot simulate a device",
)
def test_the_gpu_tests_pass_on_a_simulated_one(tmp_path):
    here = Path(__file__).parent
    others = sorted({*here.glob("test_*.py"), here / "refusals.py"} - {Path(__file__)})
    options = ["-p", "simulated", "-p", "no:cacheprovider", "-n0", "-q", "--tb=short"]
    command = [sys.executable, "-m", "pytest", *options, f"--basetemp={tmp_path}", *others]
    variables = os.environ | {"PYTHONPATH": str(here)}
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert done.returncode == 0 and "SKIPPED" not in done.stdout, done.stdout + done.stderr
