import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="session")
def tasks():
    """The planted tasks of the benchmark."""
    script = Path(__file__).parents[2] / "benchmarks" / "relational_tasks.py"
    return SimpleNamespace(**runpy.run_path(str(script)))
