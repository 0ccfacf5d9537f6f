import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from neurosym.cli.main import main

# Each of pytest's workers has a core to itself, and more threads would only fight over them.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

# Only the tests in `devices` use a GPU.
os.environ["NEUROSYM_DEVICE"] = "cpu"
# Naming costs minutes of an image-text model. The tests of it use a stand-in.
os.environ["NEUROSYM_NAMES"] = "0"

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep the activation cache out of the home folder, and downloaded models where they are."""
    home = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", os.environ.get("HF_HOME", str(home / "huggingface")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets."""
    folder = Path(os.environ.get("NEUROSYM_DATA", "../shared/data")).resolve()
    if not folder.is_dir():
        pytest.skip(f"no data at {folder}; set NEUROSYM_DATA")
    return folder


@pytest.fixture
def cli(capsys):
    """Run a command in this process, and return its `code`, `out` and `err`."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code, out=out, err=err)

    return run
