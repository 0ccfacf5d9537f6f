"""Find where GPT-2 keeps a fact, edit it, and let the reasoner check what follows.

    python examples/language.py CORPUS

CORPUS is ordinary English text: a .txt, CSV, TSV, JSON Lines or CoNLL-U file.
"""

import os
import sys
from pathlib import Path

from transformers import AutoModelForCausalLM, AutoTokenizer

import neurosym as ns

data = Path(os.environ.get("NEUROSYM_DATA", "../shared/data"))
corpus = sys.argv[1] if len(sys.argv) > 1 else data / "ud-english-ewt/en_ewt-ud-dev.conllu"
model = AutoModelForCausalLM.from_pretrained("openai-community/gpt2")
tokenizer = AutoTokenizer.from_pretrained("openai-community/gpt2")
template, subject = "{} is located in the city of", "The Louvre"

trace = ns.trace_fact((model, tokenizer), (template, subject, "Paris"), kinds=["mlp"], samples=5)
print(f"p(Paris) is {trace.clean:.2f}, and {trace.corrupted:.3f} with noise on the subject.")
print(trace.to_frame().nlargest(3, "effect"))

edited = ns.edit_fact(model, tokenizer, template, subject, "Rome", corpus=corpus)
print(*ns.edits_of(edited))

consequences = ns.check_edit(model, edited, tokenizer, "places", most=10)
print(consequences.table, consequences, sep="\n")
print(ns.query(ns.as_facts(consequences.atoms()), 'says("The Louvre",Relation,Answer)'))
