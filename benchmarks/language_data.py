"""ParaRel's facts, and which of them a model knows. Shared by the language benchmarks."""

import json
import os
import random
import tempfile
from pathlib import Path

from neurosym.language.engine.prompts import score_prompts
from neurosym.language.prompt import Prompt

DATA = Path(os.environ.get("NEUROSYM_DATA", "../shared/data"))
BERT, GPT2 = "google-bert/bert-base-cased", "openai-community/gpt2"
DISTILBERT = "distilbert/distilbert-base-uncased"
KEPT = Path(tempfile.gettempdir()) / "neurosym-benchmarks"
"""Where slow preparations are kept between runs."""


def _lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def relations(causal):
    """{relation: (templates, pairs)}. For a decoder, only templates that end in the answer."""
    found = {}
    for file in sorted((DATA / "pararel/patterns").glob("*.jsonl")):
        templates = [row["pattern"] for row in _lines(file)]
        templates = [t for t in templates if not causal or t.rstrip(" .").endswith("[Y]")]
        rows = _lines(DATA / "pararel/tuples" / file.name)
        found[file.stem] = templates, [(row["sub_label"], row["obj_label"]) for row in rows]
    return found


def known_facts(network, each, fewest_templates):
    """[relation, subject, answer] where the answer is the first choice after the first template.

    `each` facts of each relation are tried.
    """
    name = network.module.name_or_path.replace("/", "-")
    file = KEPT / f"known-{name}-{each}-{fewest_templates}.json"
    if not file.exists():
        known = []
        for relation, (templates, pairs) in relations(network.structure.causal).items():
            if len(templates) >= fewest_templates:
                pairs = random.Random(0).sample(pairs, min(each, len(pairs)))
                _, top = score_prompts(network, [Prompt(templates[0], *pair) for pair in pairs])
                known += [[relation, *pair] for pair, ok in zip(pairs, top, strict=True) if ok]
        KEPT.mkdir(exist_ok=True)
        file.write_text(json.dumps(known))
    return json.loads(file.read_text())
