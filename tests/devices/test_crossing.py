"""Which device a model goes to, and what is made on one device and used on another."""

import copy
import json

import numpy as np
import pytest
import torch
from torch import nn

import neurosym as ns
from neurosym.language.engine.transformer import as_transformer
from neurosym.network.cache import fingerprint
from neurosym.network.cluster import _packed, _unpacked
from neurosym.network.image_text import load_image_text
from neurosym.network.language_model import as_language_model, load_language_model
from neurosym.network.tracing import trace
from neurosym.units.ablation import choose_ablation

if not torch.accelerator.is_available():
    pytest.skip("no GPU; test_simulator.py runs these on a simulated one", allow_module_level=True)

LOADERS = {
    "file": lambda files: ns.load_model(files.spec).placement()[0],
    "hub": lambda files: ns.load_model(f"hf:{files.root}/classifier").placement()[0],
    "transformer": lambda files: as_transformer(files.root / "decoder").placement()[0],
    "writer": lambda files: load_language_model.__wrapped__(files.root / "decoder").module.device,
    "image-text": lambda files: (
        load_image_text.__wrapped__(files.root / "clip").encode_texts(["cat"]).device
    ),
}
STUBBORN = """
import torch

class Net(torch.nn.Linear):
    centre = torch.ones(8)

    def forward(self, x):
        return super().forward(x - self.centre)

def build():
    return Net(8, 2)
"""


@pytest.fixture(autouse=True)
def no_choice(monkeypatch):
    monkeypatch.delenv("NEUROSYM_DEVICE")


@pytest.mark.parametrize("kind", LOADERS)
def test_a_loaded_model_goes_to_the_gpu_unless_told_otherwise(kind, files, device, monkeypatch):
    assert LOADERS[kind](files) == device
    monkeypatch.setenv("NEUROSYM_DEVICE", "cpu")
    assert LOADERS[kind](files).type == "cpu"


def test_a_given_module_stays_where_it_is(on_cpu):
    assert trace(on_cpu.model, on_cpu.x).example.is_cpu and on_cpu.model.head.weight.is_cpu


def test_a_model_that_only_runs_on_the_cpu_is_told_how(tmp_path):
    (file := tmp_path / "stubborn.py").write_text(STUBBORN)
    with pytest.raises(ns.InputError, match="NEUROSYM_DEVICE=cpu"):
        ns.capture(f"{file}:build", torch.ones(3, 8))
    assert len(ns.capture(ns.load_model(f"{file}:build", device="cpu"), torch.ones(3, 8))) == 3


def test_an_audit_on_the_gpu_is_checked_and_exported_on_the_cpu(files, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)
    root, run = files.root, tmp_path / "run"
    model = "--model", files.spec, "--weights", root / "weights.safetensors"
    inputs = "--data", root / "data", "--concepts", root / "concepts.csv", "--kb", "trains"
    assert cli("audit", *model, *inputs, "--out", run).code == 0
    assert ns.Repair.load(run / "repair.safetensors").concepts == ("snow",)
    assert cli("export", run, "--out", tmp_path / "gpu.pt").code == 0

    monkeypatch.setenv("NEUROSYM_DEVICE", "cpu")
    assert json.loads(cli("check", run, "--data", root / "data", "--json").out)["passed"]
    assert cli("export", run, "--out", tmp_path / "cpu.pt").code == 0
    torch.testing.assert_close(torch.load(tmp_path / "gpu.pt"), torch.load(tmp_path / "cpu.pt"))


def test_an_audit_in_float16_repairs_the_model_in_float32(on_gpu, on_cpu, tmp_path):
    half = on_gpu(torch.float16)
    found = ns.audit(half.model, half.biased, half.examples, tmp_path, kb="trains")
    assert found.diagnosis.repair.concepts == ("snow",)
    models = on_cpu.model, found.diagnosis.repair.apply(on_cpu.model)
    before, after = ((m(on_cpu.x).argmax(1) == on_cpu.data[1]).float().mean() for m in models)
    assert after > before


def test_an_exported_program_needs_no_gpu(on_gpu, on_cpu, tmp_path):
    w = on_gpu()
    found = ns.debug(w.model, w.inner_bank, w.data, corrections=["slow must not depend on snow"])
    repair = found.repair or found.unverified
    repair.export(w.model, file := tmp_path / "fixed.pt2", w.x)
    assert not repair.folds and w.model.head.weight.device == w.device
    outputs = torch.export.load(file).module()(on_cpu.x)
    torch.testing.assert_close(outputs, repair.apply(on_cpu.model)(on_cpu.x))


def test_each_device_and_precision_has_its_own_cache_entries(on_gpu, on_cpu):
    worlds = on_cpu, on_gpu(), on_gpu(torch.float16), on_gpu(torch.bfloat16)
    first, again = ([fingerprint(trace(w.model, w.x)) for w in worlds] for _ in range(2))
    assert first == again and len(set(first)) == len(worlds)


def test_fine_tuning_resumes_on_another_device(on_gpu, on_cpu, device, tmp_path):
    def tuned(w, epochs):
        table = w.table[:60]
        schedule = ns.Schedule(epochs, checkpoint=tmp_path / "checkpoint.safetensors")
        data = w.noise, w.data[1][:60]
        return ns.fit_bottleneck(w.recurrent, data, table, finetune=True, schedule=schedule)

    generators = torch.get_device_module(device)
    state = generators.get_rng_state()
    begun = tuned(on_gpu(), 1)
    assert torch.equal(generators.get_rng_state(), state)
    ended = tuned(on_cpu, 2)
    assert len(ended.losses) == 3 and ended.losses[:2] == begun.losses


def test_a_recurrent_model_is_left_as_it_was(on_gpu):
    model = copy.deepcopy(on_gpu().recurrent).eval()
    ns.gradients(model, on_gpu().noise, [0], ["entry"])
    assert model.memory.dropout == 0.5 and not model.memory.training


def test_a_bottleneck_can_move_after_it_is_made(on_cpu, device):
    deep = nn.Sequential(nn.Flatten(), nn.Linear(40, 4), nn.Tanh(), nn.Linear(4, 2))
    wrapped = ns.wrap_bottleneck(deep, "1", "abcd", on_cpu.noise)
    for cbm, inputs in (copy.deepcopy(on_cpu.cbm), on_cpu.x), (wrapped, on_cpu.noise):
        before = cbm.predict(inputs)
        assert np.mean(cbm.to(device).predict(inputs) == before) > 0.98


def test_a_ray_worker_without_a_gpu_takes_what_was_on_one(on_gpu, on_cpu, monkeypatch):
    packed = _packed((on_gpu().model, on_gpu().x[:4].clone()))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    model, inputs = _unpacked(packed)
    torch.testing.assert_close(model(inputs), on_cpu.model(on_cpu.x[:4]))


def test_writing_depends_on_the_seed_alone(on_gpu):
    writer = as_language_model(on_gpu().lm)
    first, again, other = (writer.generate(["the"], tokens=4, seed=seed) for seed in (0, 0, 1))
    assert first == again != other


class Ensemble(nn.ModuleList):
    def forward(self, x):
        return sum(member(x).softmax(1) for member in self) / len(self)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_rounding_hides_neither_probabilities_nor_a_pooling_head(on_gpu, dtype):
    w = on_gpu(dtype)
    torch.manual_seed(0)
    ensemble = w.placed(Ensemble(nn.Linear(8, 7) for _ in range(3)))
    for sample in w.noise[:5]:
        assert np.allclose(np.exp(ns.capture(ensemble, sample, ()).logits).sum(1), 1, atol=0.02)
    pooling = nn.Conv2d(3, 4, 4, 4), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 2)
    network = trace(w.placed(nn.Sequential(*pooling)), w.x)
    assert choose_ablation(network, network.layer("0"), 1) == "head"
