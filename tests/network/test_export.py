import subprocess
import sys

import torch
import transformers as hub

from neurosym.network.exporting import program
from neurosym.network.tracing import trace

ALONE = """
import sys, torch
sys.modules["transformers"] = sys.modules["neurosym"] = None
batch, expected = torch.load("case.pt")
found = torch.export.load("model.pt2").module()(**batch)["logits"]
assert torch.allclose(found, expected, atol=1e-5)
"""


def test_a_hugging_face_program_loads_with_torch_alone(tmp_path, tokenizer):
    sizes = {"hidden_size": 12, "num_hidden_layers": 1, "intermediate_size": 8}
    config = hub.BertConfig(vocab_size=20, initializer_range=0.5, **sizes)
    model = hub.BertForSequenceClassification(config).eval()
    torch.export.save(program(model, trace((model, tokenizer), ["a b"])), tmp_path / "model.pt2")
    batch = dict(tokenizer(["a", "b c d e f", "g h"], padding=True, return_tensors="pt"))
    torch.save((batch, model(**batch).logits.detach()), tmp_path / "case.pt")
    subprocess.run([sys.executable, "-c", ALONE], cwd=tmp_path, check=True)
