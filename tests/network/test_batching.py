"""Workers, batch sizes and precision change how fast a pass is, and not what it finds."""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import typer
from PIL import Image
from torchvision import transforms
from torchvision.datasets import ImageFolder

import neurosym as ns
from neurosym.cli.main import build
from neurosym.data import workers
from neurosym.data.fingerprints import fingerprints
from neurosym.data.workers import read_ahead
from neurosym.network import batching
from neurosym.network.tracing import trace

TRANSFORM = transforms.Compose(
    [transforms.Resize(14), transforms.CenterCrop(12), transforms.ToTensor()]
)
forking = pytest.mark.skipif(sys.platform != "linux", reason="workers are forked on Linux alone")


def one_by_one(job, values, *more, **options):
    return read_ahead(lambda task: job(*task), [[value] for value in values], *more, **options)


@pytest.fixture
def small_tasks(monkeypatch):
    monkeypatch.setattr(batching, "TASK_SIZE", 2)
    monkeypatch.setattr(batching, "_WORTH_SPLITTING", 0)


@pytest.mark.parametrize("forks", [sys.platform == "linux", False])
def test_workers_and_bytes_give_the_users_logits(small, photos, small_tasks, monkeypatch, forks):
    monkeypatch.setattr(workers, "_FORKS", forks)
    data = ImageFolder(photos, TRANSFORM)
    expected = small.eval()(torch.stack([inputs for inputs, _ in data])).detach()
    assert np.allclose(ns.capture(small, data, workers=2).logits, expected, atol=1e-5)
    (photos / "dog" / "99.png").write_bytes(b"broken")
    for _ in "cold", "warm":
        seen = ns.capture((small, TRANSFORM), photos, workers=2, batch_size=5)
        assert np.allclose(seen.logits, expected, atol=1e-5) and [*seen.skipped] == ["dog/99.png"]


def test_each_file_is_read_once(small, photos, monkeypatch):
    network, opened, real = trace(small, photos), [], Path.open
    monkeypatch.setattr(
        Path, "open", lambda path, *a, **k: opened.append(path) or real(path, *a, **k)
    )
    monkeypatch.setattr(
        Image, "open", lambda file, real=Image.open, **k: opened.append(file) or real(file, **k)
    )
    seen = ns.capture(network, photos, workers=0).samples
    marks = fingerprints(seen.take([3, 1])).tolist()
    assert sorted(file for file in opened if isinstance(file, Path)) == sorted(photos.glob("*/*"))
    assert marks == fingerprints(ns.load_data(photos))[[3, 1]].tolist()


@forking
@pytest.mark.parametrize("overlap", [True, False])
def test_results_come_in_order_from_other_processes(overlap, monkeypatch):
    monkeypatch.setattr(workers, "_SLOT_BYTES", 64)
    monkeypatch.setattr(workers, "_FEWEST_AHEAD", 0)
    monkeypatch.setattr(workers, "_AHEAD_FOR_WORKER", 3)

    def job(at):
        return os.getpid(), np.full(at % 12, at), torch.full((2,), at).bfloat16()

    with ns.running(workers=2):
        found = list(one_by_one(job, range(100), overlap=overlap))
    assert [array.tolist() for _, array, _ in found] == [[at] * (at % 12) for at in range(100)]
    assert [int(tensor[1]) for *_, tensor in found] == list(range(100))
    assert os.getpid() not in {process for process, *_ in found[1:]}


@forking
def test_a_worker_that_dies_loses_nothing_and_an_error_is_the_jobs_own():
    home = os.getpid()
    with ns.running(workers=2):
        dying = one_by_one(
            lambda at: at if at < 9 or os.getpid() == home else os._exit(1), range(50)
        )
        assert list(dying) == list(range(50))
        with pytest.raises(ZeroDivisionError):
            list(one_by_one(lambda at: 1 / (at - 9), range(50)))


@forking
def test_a_dataset_with_an_open_file_stays_in_this_process(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_SHORTEST_TASK", 0)
    monkeypatch.setattr(workers, "_paying", lambda seconds: 2)
    with (tmp_path / "store").open("w+b") as file:
        for dataset, elsewhere in ({"file": file}, False), ({"transform": lambda x: x}, True):
            processes = set(one_by_one(lambda _: os.getpid(), range(9), dataset))
            assert (len(processes) > 1) == elsewhere


def test_the_batch_is_halved_until_it_fits(small):
    inputs, sizes, room = torch.rand(50, 3, 16, 16), [], 5

    def limited(_, given):
        sizes.append(len(given[0]))
        if len(given[0]) > room:
            raise torch.OutOfMemoryError("CUDA out of memory.")

    network = trace(small, inputs)
    expected = ns.capture(network, inputs).logits
    small.register_forward_pre_hook(limited)
    assert np.allclose(ns.capture(network, inputs, batch_size=16).logits, expected, atol=1e-6)
    assert sizes == [16, 8, *[4] * 12, 2]
    room = 0
    with pytest.raises(ns.LimitError, match="Even one sample"):
        ns.capture(network, inputs)


def test_steps_with_gradients_and_replays_halve_their_batches_too(small):
    inputs, room = torch.rand(60, 3, 16, 16), 100
    network = trace(small, inputs)
    layer = next(name for name, one in network.layers.items() if one.order and not one.before)
    shown = pd.DataFrame({"red": inputs[:, 0].mean((1, 2)) > 0.5})
    bank = ns.learn_concepts(network, (inputs, shown), layer)
    data = inputs, np.arange(60) % 2

    def limited(_, given):
        if len(given[0]) > room:
            raise torch.OutOfMemoryError("CUDA out of memory.")

    def results():
        (gradients,) = ns.gradients(network, inputs, [1], [layer]).values()
        (concept,) = ns.assess(network, bank, data)
        yield from (gradients, ns.heat_maps(network, concept, inputs))
        yield ns.intervene(network, inputs, {layer: concept.pattern})
        yield concept.evidence.measures["effect"].value
        yield [error.counterfactual.corrects for error in ns.debug(network, bank, data).errors]

    small.register_forward_pre_hook(limited)
    expected, room = list(results()), 5
    for found, wanted in zip(results(), expected, strict=True):
        assert np.allclose(found, wanted, atol=1e-3)
    room = 0
    with pytest.raises(ns.LimitError, match="Even one sample"):
        ns.gradients(network, inputs, [1], [layer])


def test_half_precision_is_near_and_cached_apart(small, photos):
    exact, half = (ns.capture(small, photos, precision=p).logits for p in (None, "bfloat16"))
    assert not np.array_equal(exact, half) and np.allclose(exact, half, atol=0.05)
    assert np.array_equal(ns.capture(small, photos).logits, exact)


@pytest.mark.parametrize(
    ("option", "message"),
    [("--batch-size=0", "1 or more"), ("--workers=-1", "0 or more"), ("--precision=x", "bfloat16")],
)
def test_commands_check_the_options(cli, option, message):
    result = cli("layers", "--model", "none.py:build", "--data", ".", option)
    assert result.code == 2 and message in result.err


def test_every_command_that_runs_a_model_on_data_has_a_batch_size():
    def lacking(command, name):
        for word, below in getattr(command, "commands", {}).items():
            yield from lacking(below, word)
        options = {option.name for option in command.params}
        if options & {"model", "backbone", "data"} and "batch_size" not in options:
            yield name

    # These run one sample, or none.
    assert set(lacking(typer.main.get_command(build()), "")) == {"explain", "export"}
