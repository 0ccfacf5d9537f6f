"""Inputs of the audits of other kinds of data and output, and of the jobs on relations."""

import copy
import shutil
from functools import cached_property

import numpy as np
import pandas as pd
import torch
import transformers as hub
from safetensors.torch import save_model
from stored import stored
from torch import nn
from torch.utils.data import DataLoader, TensorDataset, default_collate

import neurosym as ns

ROW_NET = """import torch
from torch import nn
def build():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(112, 32), nn.ReLU(), nn.Linear(32, 2))
    model[2].bias.data -= model(torch.full((1, 112), 0.5))[0].detach()
    return model
"""


class Audits:
    """Built on the other inputs. The models of texts and rows have random weights."""

    @cached_property
    def loader(self):
        items = TensorDataset(self.x, torch.as_tensor(self.scenes.targets))
        return DataLoader(items, 32, collate_fn=lambda batch: default_collate(batch))

    @stored("spare-run")
    def spare_run(self, path):
        shutil.copytree(self.run, path)

    @stored("other.safetensors", sized=False)
    def other_weights(self, path):
        model = copy.deepcopy(self.model)
        *_, head = (part for part in model.modules() if isinstance(part, nn.Linear))
        head.weight.data *= torch.linspace(0.5, 1.5, head.in_features)
        save_model(model, str(path))

    @cached_property
    def outputs(self):
        """The CNN's two logits with noise, as the targets of a model with other outputs."""
        logits = ns.capture(self.model, self.x).logits
        return logits + np.random.default_rng(0).normal(size=logits.shape) * logits.std(0) / 2

    @stored("outputs.csv")
    def output_file(self, path):
        (a, b), (yes, no) = self.outputs.T, self.outputs.T > 0
        pd.DataFrame({"path": self.files, "a": a, "b": b, "yes": yes, "no": no}).to_csv(
            path, index=False
        )

    @stored("arrays.npz")
    def arrays(self, path):
        seen = ns.capture(self.model, self.x)
        (activations,) = seen.activations.values()
        np.savez(path, activations=activations, logits=seen.logits, labels=self.scenes.targets)

    @cached_property
    def clusters(self):
        return ns.discover_concepts(self.model, self.data)

    @cached_property
    def factors(self):
        return ns.learn_dictionary(self.model, self.data)

    @stored("factors.safetensors")
    def factor_file(self, path):
        ns.learn_dictionary(ns.load_model(f"{self.net}:build", self.weights), self.photos).save(
            path
        )

    @stored("rows.py", sized=False)
    def row_net(self, path):
        path.write_text(ROW_NET)

    @cached_property
    def rows(self):
        return self.frame.astype(int).rename(columns={"y": "label"})

    @stored("rows.csv")
    def row_file(self, path):
        self.rows.to_csv(path, index=False)

    @stored("classifier", sized=False)
    def classifier_folder(self, path):
        torch.manual_seed(0)
        sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
        config = hub.BertConfig(
            vocab_size=len(self.tokenizer), num_hidden_layers=3, initializer_range=0.3, **sizes
        )
        hub.BertForSequenceClassification(config).save_pretrained(path)
        hub.AutoTokenizer.from_pretrained(self.lm_folder, pad_token="[END]").save_pretrained(path)

    @cached_property
    def classifier(self):
        return ns.load_model(f"hf:{self.classifier_folder}")

    @stored("reviews.csv")
    def reviews(self, path):
        labels = [int("good" in text) for text in self.sentences]
        pd.DataFrame({"text": self.sentences, "label": labels}).to_csv(path, index=False)

    @cached_property
    def word(self):
        return ns.learn_concepts(self.classifier, {"praise": ["good"], "pet": ["cat"]})["praise"]

    @stored("trains")
    def trains(self, path):
        """100 trains times `scale`, of which those with a long, closed car are the positives."""
        path.mkdir()
        background, examples = [], []
        cars = np.random.default_rng(0).random((100 * self.scale, 3, 4)) < 0.45
        for train, kinds in enumerate(cars):
            for car, has in enumerate(kinds):
                names = np.array(["long", "closed", "loaded", "double"])[has]
                background += [f"has_car(t{train},c{train}_{car})."]
                background += [f"{name}(c{train}_{car})." for name in names]
            examples += [f"{'pos' if kinds[:, :2].all(1).any() else 'neg'}(east(t{train}))."]
        (path / "background.lp").write_text("\n".join(background))
        (path / "examples.lp").write_text("\n".join(examples))
