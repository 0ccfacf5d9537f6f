"""Ray Data on loopback gives what one process gives."""

import os
import secrets
import shutil
import socket
import tempfile
from contextvars import Context
from functools import partial
from pathlib import Path
from threading import Lock

import numpy as np
import pandas as pd
import psutil
import pytest
import torch
from PIL import Image
from torch.utils.data import TensorDataset

import neurosym as ns
from neurosym.core.errors import InputError
from neurosym.data.samples import load_inputs
from neurosym.network.capture import capture
from neurosym.network.mapping import map_batches
from neurosym.network.ray_internals import loopback_only
from neurosym.network.tracing import trace

ray = pytest.importorskip("ray")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:ray.data.context")


@pytest.fixture(scope="module", autouse=True)
def private_ray():
    """A token and a folder of this test's own. The folder is short, since it holds sockets."""
    folder = tempfile.mkdtemp(prefix="ray")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_TMPDIR", folder)
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(16))
        patch.delenv("RAY_ADDRESS", raising=False)
        yield
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def uncached(project, monkeypatch):
    monkeypatch.setenv("NEUROSYM_CACHE_GB", "0")
    return project


def listening():
    """The addresses on which this process and its descendants listen."""
    family = {process.pid for process in psutil.Process().children(recursive=True)} | {os.getpid()}
    sockets = (s for s in psutil.net_connections("tcp") if s.pid in family)
    return {s.laddr.ip.removeprefix("::ffff:") for s in sockets if s.status == psutil.CONN_LISTEN}


def by_workers(project):
    return {process: n for process, n in project.work().items() if process != os.getpid()}


def same_run(project):
    alone, spread = project.files("alone"), project.files("spread")
    return all(alone[name] == spread[name] for name in ("facts.lp", "theory.lp"))


@pytest.fixture(scope="class")
def cluster(private_ray):
    from ray.cluster_utils import Cluster

    with loopback_only():
        made = Cluster()
        try:
            for _ in range(2):
                made.add_node(resources={"TPU": 0}, include_dashboard=False, no_monitor=True)
            with ns.on_ray(made.address):
                assert len(ray.nodes()) == 2
                yield made
        finally:
            made.shutdown()


@pytest.fixture
def at_home():
    """Calls a function outside the cluster's `on_ray`."""
    return Context().run


class TestTwoNodes:
    def test_an_audit_is_the_same_though_a_worker_is_killed(self, cluster, uncached, cli, at_home):
        (uncached / "data/warm/040.png").write_bytes(b"broken")
        assert at_home(cli, *uncached.audit("alone")).code == 0
        assert not by_workers(uncached)
        (uncached / "die after").write_text("170")
        result = cli(*uncached.audit("spread", "--ray", cluster.address))
        assert result.code == 0 and "warm/040.png" in result.out and same_run(uncached)
        workers = by_workers(uncached)
        assert not (uncached / "die after").exists() and len(workers) >= 2
        assert sum(workers.values()) > 240
        assert listening() <= {"127.0.0.1", "::1"} and "127.0.0.1" in listening()
        commands = (" ".join(p.cmdline()) for p in psutil.Process().children())
        assert not any("dashboard.py" in command for command in commands)

    def test_tensors_and_datasets(self, cluster, uncached, at_home):
        inputs = torch.rand(100, 3, 96, 96)
        expected = at_home(capture, uncached.spec, inputs, ["conv"])
        for given in inputs, TensorDataset(inputs, torch.zeros(100)):
            got = capture(uncached.spec, load_inputs(given).take(np.arange(99, 0, -1)), ["conv"])
            assert sum(by_workers(uncached).values()) == 99
            assert np.allclose(got.logits, expected.logits[:0:-1], atol=1e-6)

    def test_workers_reduce_to_the_same_facts(self, cluster, uncached, at_home):
        (uncached / "data/warm/040.png").write_bytes(b"broken")
        bank = at_home(ns.learn_concepts, uncached.spec, uncached / "concepts", "norm")
        extract = partial(ns.extract_facts, uncached.spec, bank, uncached / "data")
        alone, spread = at_home(extract), extract()
        assert sum(by_workers(uncached).values()) == len(alone.samples)
        pd.testing.assert_frame_equal(alone.to_frame(), spread.to_frame())
        assert list(alone.predicted) == list(spread.predicted) and alone.to_frame().any(axis=None)

    def test_dissection(self, cluster, uncached, at_home):
        masks = {name: np.random.default_rng(0).random((100, 12, 12)) < 0.2 for name in ["red"]}
        masks["blue"] = np.roll(masks["red"], 1, 0)
        inputs = 0.1 * torch.rand(100, 3, 96, 96)
        for channel, name in (0, "red"), (2, "blue"):
            inputs[:, channel] += torch.tensor(np.kron(masks[name], np.ones((8, 8))))
        dissect = partial(ns.dissect, uncached.spec, inputs, masks, "norm", top=0.2, rotations=4)
        alone, spread = at_home(dissect), dissect()
        assert sum(by_workers(uncached).values()) >= 100
        assert str(spread["formula"][0]) == "red" and spread["formula"].equals(alone["formula"])
        assert np.allclose(spread[["iou", "drop"]], alone[["iou", "drop"]], atol=1e-5)

    def test_mistakes_come_back_as_messages(self, cluster, uncached):
        Image.new("RGB", (5, 5)).save(uncached / "data/warm/050.png")
        with pytest.raises(InputError, match=r"^The inputs differ in shape"):
            capture(uncached.spec, uncached / "data")
        network = ns.load_model(uncached.spec)
        network.module.lock = Lock()
        with pytest.raises(InputError, match="cannot be sent to Ray"):
            capture(network, uncached / "data")

    def test_photos_that_workers_cannot_see_are_not_skipped(self, cluster, uncached, monkeypatch):
        from neurosym.data.samples import Samples

        monkeypatch.chdir(uncached / "data/warm")
        only_here = Samples.of(sorted(Path().iterdir()))
        with pytest.raises(InputError, match="Every node needs the photos at the same path"):
            capture(uncached.spec, only_here)

    def test_a_whole_node_is_lost_halfway(self, cluster, uncached, at_home):
        def work(network, batch):
            return network.forward(batch).numpy()

        samples = load_inputs(torch.rand(600, 3, 96, 96))
        network = trace(uncached.spec, samples)
        results = []
        for _, logits in map_batches(network, samples, work, {}):
            results.append(logits)
            if len(results) == 2:
                cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)
        assert not cluster.worker_nodes
        expected = at_home(capture, network, samples).logits
        assert np.allclose(np.concatenate(results), expected, atol=1e-5)


def test_ray_local_starts_and_stops_ray(uncached, cli):
    cli(*uncached.audit("alone"))
    assert cli(*uncached.audit("spread", "--ray", "local")).code == 0
    assert same_run(uncached) and sum(by_workers(uncached).values()) >= 180
    assert not ray.is_initialized() and "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER" not in os.environ


def test_a_wrong_address_is_one_message(project, cli):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        for given, message in (address, "No Ray cluster answers"), (f"ray://{address}", "ray://"):
            result = cli(*project.audit("run", "--ray", given))
            assert result.code == 2 and message in result.err


def test_a_ray_that_cannot_be_kept_to_this_machine_is_not_started(monkeypatch):
    monkeypatch.delattr("ray._private.node.Node.start_api_server")
    monkeypatch.setattr(ray, "init", lambda *_, **__: pytest.fail("Ray was started."))
    with pytest.raises(InputError, match="cannot be kept to this machine"), ns.on_ray("local"):
        pass
