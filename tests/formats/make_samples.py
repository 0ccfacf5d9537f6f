"""Write a sample of every stored format, from synthetic data, with the values that they gave.

    python tests/formats/make_samples.py tests/formats/NAME

Run it into a new folder whenever a format's version rises. Old folders are never rewritten: every
later release must open them.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from safetensors.torch import save_file

import neurosym as ns
from neurosym.core.files import to_json, write_text
from neurosym.core.theory import Rule, Score, Term, Theory
from neurosym.language.editing.edits import digest
from neurosym.language.editing.records import FactEdit, write_edits
from neurosym.language.findings import Findings
from neurosym.language.prompt import Prompt

CONCEPTS = ["fangs", "snow", 'état "x"']
MODEL = """from torch import nn


def build():
    model = nn.Sequential(nn.Linear(6, 6), nn.Linear(6, 2))
    model.classes = "dog", "wolf"
    return model
"""


def draw(rng, count, bias):
    """Wolves have fangs, and mostly stand in snow."""
    wolf = np.arange(count) % 2 == 1
    truth = np.column_stack([wolf, wolf ^ (rng.random(count) > bias), rng.random(count) < 0.5])
    inputs = np.pad(2.0 * truth - 1, [(0, 0), (0, 3)]) + rng.normal(0, 0.15, (count, 6))
    labels = np.where(wolf, "wolf", "dog")
    return torch.tensor(inputs).float(), labels, pd.DataFrame(truth, columns=CONCEPTS)


def main(folder):
    folder.mkdir()
    rng, names = np.random.default_rng(0), {}
    exec(MODEL, names)
    model = names["build"]()
    head = torch.tensor([[0.0] * 6, [1.5, 2, 0, 0, 0, 0]])
    state = {"0.weight": torch.eye(6), "0.bias": torch.zeros(6)}
    state |= {"1.weight": head, "1.bias": torch.zeros(2)}
    model.load_state_dict(state)
    inputs, labels, _ = draw(rng, 240, 0.85)
    shown, kinds, truth = draw(rng, 120, 0.5)
    save_file({"data": inputs}, folder / "inputs.safetensors")
    save_file(state, folder / "weights.safetensors")
    write_text(folder / "net.py.txt", MODEL)

    knowledge = folder / "knowledge.lp"
    write_text(knowledge, 'belongs("wolf","fangs").\n')
    audit = ns.audit(model, (inputs, labels), (shown, truth), folder / "run", kb=knowledge)
    knowledge.unlink()
    write_text(folder / "run" / "report.html", "<!doctype html>")

    table = pd.DataFrame({"size": rng.integers(20, size=200), "coat": rng.choice([*"abc"], 200)})
    table["kind"] = np.where((table["size"] > 7) & (table["coat"] != "b"), 7, 3)
    ns.induce(table, target="kind").save(folder / "table.lp")
    a, b, c = (Term(name) for name in CONCEPTS)
    Theory(
        (Rule("wolf", (Term("wild"), c), 2), Rule("fox", (a, b, c._replace(value=False)), 2, 2)),
        (Score("dog", (b._replace(weight=3),), -1), Score("cat", (c,), 0)),
        (Rule("wild", (a, b), 2),),
    ).save(folder / "forms.lp")

    bottlenecks = {}
    for kind in "linear", "rules":
        fitted = ns.fit_bottleneck(model, (shown, kinds), truth, head=kind)
        fitted.save(folder / f"bottleneck_{kind}.safetensors")
        bottlenecks[kind] = {"concepts": fitted.concepts(inputs[:4]), "logits": fitted(inputs[:4])}

    shows = pd.DataFrame(inputs[:, :3].numpy() > 0, columns=CONCEPTS)
    schedule = ns.Schedule(epochs=2, checkpoint=folder / "checkpoint.safetensors")
    ns.fit_bottleneck(model, (inputs, labels), shows, training="joint", schedule=schedule)
    ns.dissect_layer(model, inputs, shows, top=0.5).save(folder / "units")

    prompt = Prompt("{} is in", "The Louvre", "Rome")
    key, value = np.arange(6, dtype=np.float32), np.float32([0.5, -1])
    edit = FactEdit(prompt, 1, "1", digest(model, "1"), 0.25, 0.75, key, value)
    write_edits([edit], folder / "edits.safetensors")
    Findings.open(folder / "findings", "tiny").add("tense", [("neuron", "past", 2, 17)])

    expected = {
        "labels": labels,
        "thresholds": [concept.threshold for concept in audit.bank],
        "repaired": audit.diagnosis.repair.apply(model)(inputs[:4]),
        "bottlenecks": bottlenecks,
    }
    write_text(folder / "expected.json", to_json(expected))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
