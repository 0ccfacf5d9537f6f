import numpy as np
import pandas as pd
import torch

import neurosym as ns


def test_an_audits_rules_are_short_unless_more_are_asked_for(tmp_path):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(24, 16), torch.nn.Tanh(), torch.nn.Linear(16, 3))
    x = np.random.default_rng(0).choice([-1.0, 1.0], (1500, 24))
    torch.nn.init.zeros_(model[2].bias)
    labels = model(torch.tensor(x).float()).argmax(1).numpy()
    table = pd.DataFrame(x).add_prefix("x").assign(label=labels)
    short = ns.audit(model, table, show_progress=False).theory
    assert short.size <= 20 and {p.head for p in short.parts if p.terms} == {"0", "1", "2"}
    full = ns.audit(model, table, out=tmp_path / "run", max_size=None, show_progress=False)
    assert full.theory.size > 20 and full.theory.fidelity > short.fidelity
    assert full.summary()["max_size"] is None
