from types import SimpleNamespace

import pytest
from safetensors.torch import save_model

from neurosym.cli.main import main
from neurosym.data.scenes import draw_scenes, write_scenes
from neurosym.demo.model import QUICK, TRAINING_BIAS, train_model

MODEL = """
from neurosym.demo.model import QUICK, TrainNet

def build():
    return TrainNet(QUICK.widths)
"""


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """A user's folder: a model's code and weights, photos, a table of concepts, and one audit."""
    root = tmp_path_factory.mktemp("project")
    model = train_model(draw_scenes(2000, 0, TRAINING_BIAS, shortcut="snow"), 0, QUICK)
    (root / "net.py").write_text(MODEL)
    save_model(model, root / "weights.safetensors")
    write_scenes(draw_scenes(700, 1, 0.9, shortcut="snow"), root / "data")
    write_scenes(draw_scenes(300, 2, shortcut="snow"), root / "new")
    examples = draw_scenes(400, 3, shortcut=None)
    paths = write_scenes(examples, root / "examples")
    examples.concepts.assign(path=paths).to_csv(root / "concepts.csv", index=False)

    spec = f"{root / 'net.py'}:build"
    command = ["audit", "--model", spec, "--weights", root / "weights.safetensors"]
    command += ["--data", root / "data", "--concepts", root / "concepts.csv"]
    with pytest.raises(SystemExit, match="0"):
        main([*map(str, command), "--kb", "trains", "--out", str(root / "run")])
    return SimpleNamespace(root=root, run=root / "run", model=model, spec=spec, audit=command)
