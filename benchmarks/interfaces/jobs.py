"""The jobs, each under its floor: the plain work that it cannot do without.

A function's parameters, and a command's {fields}, name properties of `Inputs`. What follows a comma
in a job's name tells it from others of the same function or command.
"""

import copy
import shutil
from itertools import islice

import numpy as np
import pandas as pd
import torch
from sklearn.tree import DecisionTreeClassifier

import neurosym as ns
from neurosym.data.scenes import CONCEPTS

UNTIMED = {"on_ray", "running"}  # See `benchmarks/audit.py rates` and `benchmarks/reading.py`.
FACT = "{} is in", "The Louvre", "Rome"
ANSWER = "slow must not depend on snow"
GOAL = 'holds(S,"c0"), not label(S,"1")'


@torch.inference_mode()
def forward(model, x):
    return torch.cat([model(batch) for batch in x.split(32)])


@torch.inference_mode()
def forward_text(lm, sentences):
    model, tokenizer = lm
    for start in range(0, len(sentences), 32):
        rows = [torch.tensor(ids) for ids in tokenizer(sentences[start : start + 32]).input_ids]
        model(torch.nn.utils.rnn.pad_sequence(rows, batch_first=True))


def audit(model, data, *concepts, **options):
    return ns.audit(model, data, *concepts, out="run", show_progress=False, **options)


def segment(pictures):
    return {str(at): pictures[:, at] > 0.53 for at in range(3)}


PLAIN_PASS = """import runpy, sys, torch, torchvision
model, transform = runpy.run_path(sys.argv[1])["build"]()
photos = torch.utils.data.DataLoader(torchvision.datasets.ImageFolder(sys.argv[2], transform), 32)
with torch.inference_mode(): [model.eval()(batch) for batch, _ in photos]"""
PLAIN_LOAD = """import sys, transformers as hub
hub.AutoModelForCausalLM.from_pretrained(sys.argv[1])
hub.AutoTokenizer.from_pretrained(sys.argv[1])"""

FLOORS = {
    "pass": forward,
    "pass over examples": lambda model, examples: forward(model, examples[0]),
    "pass over text": forward_text,
    "copy": lambda model: copy.deepcopy(model),
    "copy of decoder": lambda deep: copy.deepcopy(deep[0]),
    "read_csv": lambda csv: pd.read_csv(csv),
    "to_csv": lambda frame: frame.to_csv("out.csv"),
    "CART": lambda frame: DecisionTreeClassifier().fit(frame.drop(columns="y"), frame["y"]),
    "start": "-c 'import typer.rich_utils'",
    "clingo": "-c 'import clingo, numpy'",
    "pandas": "-c 'import pandas, sys; pandas.read_csv(sys.argv[1])' {csv}",
    "torch": f"-c '{PLAIN_PASS}' {{net}} {{photos}}",
    "transformers": f"-c '{PLAIN_LOAD}' {{lm_folder}}",
}

FUNCTIONS = {
    "read_csv": {"read_table": lambda csv: ns.read_table(csv)},
    "to_csv": {
        "Facts.to_asp": lambda facts: facts.to_asp(),
        "Facts.write_asp": lambda facts: facts.write_asp("facts.lp"),
    },
    "CART": {
        "induce": lambda frame: ns.induce(frame, "y"),
        "RuleClassifier.fit": lambda frame: ns.RuleClassifier().fit(frame.iloc[:, :-1], frame["y"]),
        "mine_implications": lambda facts: ns.mine_implications(facts),
    },
    "": {
        "induce, many classes": lambda many: ns.induce(many, "y"),
        "induce, of noisy numbers": lambda numbers: ns.induce(numbers, "y"),
        "induce, within 20 literals": lambda numbers: ns.induce(numbers, "y", max_size=20),
        "Facts.save": lambda facts: facts.save("facts.safetensors"),
        "Facts.load": lambda facts_file: ns.Facts.load(facts_file),
        "Facts.to_frame": lambda facts: facts.to_frame(),
        "Facts.take": lambda facts: facts.take(np.arange(0, len(facts), 2)),
        "Theory.predict": lambda theory, frame: theory.predict(frame),
        "Theory.predict, many classes": lambda scored, frame: scored.predict(frame),
        "Theory.to_asp": lambda scored: scored.to_asp(),
        "Theory.to_sympy": lambda scored: scored.to_sympy(),
        "load_theory": lambda scored_file: ns.load_theory(scored_file),
        "explain": lambda theory, facts: ns.explain(theory, facts, "7"),
        "explain, many classes": lambda scored, facts: ns.explain(scored, facts, "7"),
        "explain_all": lambda theory, facts: [*islice(ns.explain_all(theory, facts, "7"), 10)],
        "LinearHead.reason": lambda head, facts: ns.explain(head, facts, "7"),
        "justify": lambda theory, facts, kb: ns.justify(facts, "7", theory=theory, kb=kb),
        "hypotheses": lambda facts, kb: ns.hypotheses(facts, "7", observation="wet", kb=kb),
        "misreadings": lambda facts, kb: ns.misreadings(facts, "7", kb=kb),
        "blame": lambda facts, kb: ns.blame(facts, kb),
        "query": lambda facts, theory: ns.query(facts, GOAL, theory=theory),
        "Reasoner.ask": lambda facts, kb: ns.Reasoner(facts, kb=kb, lenient=True).ask(
            'holds(S,"both")'
        ),
        "load_knowledge": lambda kb: ns.load_knowledge(kb),
        "Knowledge.derive": lambda kb, facts: ns.load_knowledge(kb).derive(facts),
        "load_conceptnet": lambda edges: ns.load_conceptnet(edges),
        "propose_concepts": lambda edges: ns.propose_concepts(["slow"], conceptnet=edges),
        "as_facts": lambda facts: ns.as_facts([("stores", name) for name in facts.samples]),
        "find_formulas": lambda facts: ns.find_formulas(
            facts.confidence[:, :64], facts.table(), facts.concepts
        ),
        "induce_relational": lambda trains: ns.induce_relational(
            trains / "background.lp", trains / "examples.lp"
        ),
        "load_data": lambda manifest: ns.load_data(manifest, where="snow == true"),
        "load_run": lambda run: ns.load_run(run).tables(),
        "Run.explain": lambda run, files: ns.load_run(run).explain(input=files[0]),
        "audit, of a table": lambda row_net, rows: audit(f"{row_net}:build", rows),
        "audit_arrays": lambda arrays: ns.audit_arrays(
            **np.load(arrays), out="run", show_progress=False
        ),
        "rank_clusters": lambda clusters: ns.rank_clusters(clusters),
        "agreement_examples": lambda scale: ns.agreement_examples(64 * scale),
        "load_sentences": lambda text: ns.load_sentences(text),
        "load_model": lambda net, weights: ns.load_model(f"{net}:build", weights),
        "list_layers": lambda model, x: ns.list_layers(model, x),
        "ConceptBank.save": lambda bank: bank.save("bank.safetensors"),
        "ConceptBank.load": lambda run: ns.ConceptBank.load(run / "concepts.safetensors"),
        "Repair.export": lambda repair, model: repair.export(model, "fixed.safetensors"),
        "write_gallery": lambda dissection: ns.write_gallery(dissection, "gallery.html"),
        "describe_units": lambda dissection, judge, lm, scale: ns.describe_units(
            dissection, units=range(4 * scale), image_text=judge, language_model=lm
        ),
        "dissect_generator": lambda painter, latents: ns.dissect_generator(
            painter, latents, segment, "3"
        ),
        "wrap_bottleneck": lambda model, x: ns.wrap_bottleneck(model, "features", range(64), x),
        "load_bottleneck": lambda cbm_file, net: ns.load_bottleneck(cbm_file, f"{net}:build"),
        "Bottleneck.save": lambda cbm: cbm.save("cbm.safetensors"),
        "Bottleneck.to_asp": lambda cbm: cbm.to_asp(),
        "mediate": lambda lm, agreement: ns.mediate(lm, agreement),
        "knowledge_neurons": lambda deep: ns.knowledge_neurons(
            deep, ["{} is in", "{} lies in", "{} is near"], *FACT[1:]
        ),
        "trace_fact": lambda deep: ns.trace_fact(deep, FACT),
        "edit_fact": lambda lm, sentences: ns.edit_fact(*lm, *FACT, corpus=sentences),
        "check_edit": lambda deep, edited, prompts: ns.check_edit(
            deep[0], edited, deep[1], ["places", prompts]
        ),
        "edits_of": lambda edited: ns.edits_of(edited),
        "save_edits": lambda edited: ns.save_edits(edited, "edits.safetensors"),
    },
    "copy": {"Repair.apply": lambda repair, model: repair.apply(model)},
    "copy of decoder": {
        "apply_edits": lambda deep, edits: ns.apply_edits(deep[0], edits),
        "undo_edit": lambda edited: ns.undo_edit(edited),
    },
    "pass over text": {
        "audit, of texts": lambda classifier, reviews: audit(classifier, reviews),
        "mark_words": lambda classifier, word, sentences: ns.mark_words(
            classifier, word, sentences
        ),
        "probe_layers": lambda lm, sentences: ns.probe_layers(lm, sentences),
        "omission_scores": lambda lm, sentences: ns.omission_scores(lm, sentences, 1, [7]),
        "align_units": lambda lm, sentences: ns.align_units(lm, sentences, 1, [7]),
        "dissect_text": lambda lm, sentences: ns.dissect_text(lm, sentences, 1),
    },
    "pass over examples": {
        "learn_concepts": lambda model, examples: ns.learn_concepts(model, examples),
        "sweep_layers": lambda model, examples: ns.sweep_layers(model, examples),
    },
    "pass": {
        "capture": lambda model, x: ns.capture(model, x),
        "gradients": lambda model, x: ns.gradients(model, x, [0], ["conv3"]),
        "intervene": lambda model, x: ns.intervene(model, x, {None: np.ones(64, "f")}),
        "capture, of a DataLoader": lambda model, loader: ns.capture(model, loader),
        "calibrate": lambda model, bank, data: ns.calibrate(model, bank, data),
        "overrule": lambda model, bank, data: ns.overrule(model, bank, data, {"snow": {7: True}}),
        "extract_facts": lambda model, bank, data: ns.extract_facts(model, bank, data),
        "assess": lambda model, bank, data: ns.assess(model, bank, data),
        "tcav": lambda model, examples, x: ns.tcav(model, examples, x, 0, ["conv3"]),
        "probe": lambda model, data: ns.probe(model, data),
        "rank_neurons": lambda model, data: ns.rank_neurons(model, data),
        "net2vec": lambda model, x, masks: ns.net2vec(model, x, masks),
        "discover_concepts": lambda model, data: ns.discover_concepts(model, data),
        "learn_dictionary": lambda model, data: ns.learn_dictionary(model, data),
        "patch_photos": lambda model, factors, data: ns.patch_photos(
            model, factors.concepts[0], data
        ),
        "name_discovered": lambda model, factors, data, judge: ns.name_discovered(
            model, factors, data, vocabulary=CONCEPTS, image_text=judge
        ),
        "complete_concepts": lambda model, data: ns.complete_concepts(model, data),
        "completeness": lambda model, bank, data: ns.completeness(model, bank, data),
        "concept_shap": lambda model, bank, data: ns.concept_shap(model, bank, data),
        "decompose": lambda model, bank, data: ns.decompose(model, bank, data),
        "heat_maps": lambda model, bank, x: ns.heat_maps(model, bank["snow"], x),
        "nearest_to_concept": lambda model, bank, x: ns.nearest_to_concept(model, bank["snow"], x),
        "nearest_to_sample": lambda model, x: ns.nearest_to_sample(model, 7, x),
        "dissect": lambda model, x, masks: ns.dissect(model, x, masks),
        "dissect_layer": lambda model, x, masks: ns.dissect_layer(model, x, masks, "conv3"),
        "name_units": lambda model, x, judge: ns.name_units(model, x, CONCEPTS, image_text=judge),
        "name_concepts": lambda model, bank, x, judge: ns.name_concepts(
            model, bank, x, CONCEPTS, image_text=judge
        ),
        "concepts_from_words": lambda model, x, judge: ns.concepts_from_words(
            model, x, CONCEPTS, image_text=judge
        ),
        "counterfactuals": lambda model, bank, data: ns.counterfactuals(model, bank, data),
        "debug": lambda model, bank, data: ns.debug(model, bank, data),
        "debug, with an answer": lambda model, bank, data: ns.debug(
            model, bank, data, corrections=[ANSWER]
        ),
        "check": lambda run, data: ns.check(run, data),
        "audit": lambda model, data, examples: ns.audit(
            model, data, examples, "run", kb="trains", show_progress=False
        ),
        "audit, with no concepts": lambda model, data: audit(model, data),
        "audit, with objects": lambda net, weights, photos, mask_files: audit(
            ns.load_model(f"{net}:build", weights), photos, masks=mask_files
        ),
        "audit, multi-label": lambda model, x, outputs, examples: audit(
            ns.load_model(model, task="multilabel"), (x, outputs > 0), examples
        ),
        "audit, of a regressor": lambda model, x, outputs, examples: audit(
            ns.load_model(model, task="regression"), (x, outputs), examples
        ),
        "update_run": lambda run: ns.update_run(
            shutil.copytree(run, "run"), corrections=[ANSWER], show_progress=False
        ),
        "update_run, a new name": lambda run: ns.update_run(
            shutil.copytree(run, "run"), rename={"snow": "ice"}, show_progress=False
        ),
        "diff": lambda run, net, other_weights: ns.diff(
            run, ns.load_model(f"{net}:build", other_weights), show_progress=False
        ),
        "compare": lambda model, data, examples: ns.compare(
            model, data, examples, seeds=1, show_progress=False
        ),
        "fit_bottleneck": lambda model, data, scenes: ns.fit_bottleneck(
            model, data, scenes.concepts
        ),
        "Bottleneck.concepts": lambda cbm, x: cbm.concepts(x),
        "Bottleneck.predict": lambda cbm, x: cbm.predict(x),
        "Bottleneck.facts": lambda cbm, data: cbm.facts(data),
        "Bottleneck.cases": lambda cbm, x: [case.summary() for case in cbm.cases(x)],
        "Bottleneck.explain": lambda cbm, x: cbm.explain(x),
        "Bottleneck.evaluate": lambda cbm, data: cbm.evaluate(data, data),
        "Bottleneck.refit": lambda cbm, data: cbm.refit(data, "sparse"),
        "Bottleneck.formulas": lambda entropy_cbm, data: entropy_cbm.formulas(data),
    },
}

MODEL = "--model {net}:build --weights {weights}"
PHOTOS = f"{MODEL} --data {{photos}}"
OUTPUTS = f"{MODEL} --data {{output_file}} --concepts {{example_file}} --out run"
BACKBONE = "{cbm_file} --model {net}:build"
TEXT = "--model {lm_folder} --data {text}"
LOUVRE = "'The Louvre' Rome"

COMMANDS = {
    "start": {
        "neurosym cache": "",
        "neurosym concepts rename": "{run} snow=ice --out bank.safetensors",
        "neurosym bottleneck concepts": "slow,express --conceptnet {edges}",
        "neurosym language undo": "{spare_edits}",
    },
    "clingo": {
        "neurosym explain": "{run} {sample}",
        "neurosym prove": "{run} {sample}",
        "neurosym hypothesize": "{run} {sample} wet --kb {kb}",
        "neurosym suspects": "{run}",
        "neurosym query": """{run} 'holds(S,"snow"), not label(S,"slow")'""",
        "neurosym commonsense": "{run} --conceptnet {edges}",
        "neurosym debug": "{run}",
        "neurosym induce, relational": "--background {trains}/background.lp "
        "--examples {trains}/examples.lp --out theory.lp",
        "neurosym predict, of a run": "{run}/theory.lp {run}",
    },
    "pandas": {
        "neurosym induce": "{csv} --target y --out theory.lp",
        "neurosym induce, of noisy numbers": "{number_file} --target y --out theory.lp",
        "neurosym predict": "{theory_file} {csv}",
        "neurosym tables": "{run} --out tables",
        "neurosym implications": "{csv}",
        "neurosym explain, of a table": "{theory_file} 7 --table {csv}",
    },
    "torch": {
        "neurosym demo": "",
        "neurosym audit": f"{PHOTOS} --concepts {{example_file}} --kb trains --out run",
        "neurosym audit, with no concepts": f"{PHOTOS} --out run",
        "neurosym audit, with objects": f"{PHOTOS} --masks {{mask_files}} --out run",
        "neurosym audit, multi-label": f"{OUTPUTS} --task multilabel --label-column yes "
        "--label-column no",
        "neurosym audit, of a regressor": f"{OUTPUTS} --task regression --label-column a "
        "--label-column b",
        "neurosym audit, of a table": "--model {row_net}:build --data {row_file} --out run",
        "neurosym audit-arrays": "{arrays} --out run",
        "neurosym concepts dictionary": f"{PHOTOS} --out bank.safetensors",
        "neurosym concepts name": f"{{factor_file}} {PHOTOS} --image-text {{clip}} "
        "--out bank.safetensors",
        "neurosym update": f"{{spare_run}} --correct '{ANSWER}'",
        "neurosym diff": "{run} --weights {other_weights}",
        "neurosym explain, of a new photo": "{run} --input {photos}/{sample}",
        "neurosym export": "{run} --out fixed.safetensors",
        "neurosym check": "{run} --data {photos}",
        "neurosym layers": PHOTOS,
        "neurosym compare": f"{PHOTOS} --concepts {{example_file}} --seeds 1",
        "neurosym dissect": f"{PHOTOS} --masks {{mask_files}} --out units",
        "neurosym name-units": f"{PHOTOS} --words cat,dog,car --image-text {{clip}}",
        "neurosym concepts learn": f"{MODEL} --concepts {{example_file}} --out bank.safetensors",
        "neurosym concepts sweep": f"{MODEL} --concepts {{example_file}}",
        "neurosym concepts discover": f"{PHOTOS} --out bank.safetensors",
        "neurosym concepts complete": f"{PHOTOS} --out bank.safetensors",
        "neurosym concepts probe": PHOTOS,
        "neurosym concepts neurons": PHOTOS,
        "neurosym concepts net2vec": f"{PHOTOS} --masks {{mask_files}}",
        "neurosym concepts assess": f"{{run}} {PHOTOS}",
        "neurosym concepts tcav": f"{PHOTOS} --concepts {{example_file}} --layer conv3",
        "neurosym concepts decompose": f"{{run}} {PHOTOS}",
        "neurosym concepts completeness": f"{{run}} {PHOTOS}",
        "neurosym concepts show": f"{{run}} {PHOTOS}",
        "neurosym concepts similar": f"{{sample}} {PHOTOS}",
        "neurosym bottleneck fit": f"{MODEL} --data {{manifest}} --out cbm.safetensors",
        "neurosym bottleneck evaluate": f"{BACKBONE} --data {{manifest}} --train {{manifest}}",
        "neurosym bottleneck predict": f"{BACKBONE} {{photos}}",
        "neurosym bottleneck export": f"{BACKBONE} --out theory.lp",
    },
    "transformers": {
        "neurosym audit, of texts": "--model hf:{classifier_folder} --data {reviews} --out run",
        "neurosym language probe": TEXT,
        "neurosym language omit": f"{TEXT} --layer 1 --unit 7",
        "neurosym language align": f"{TEXT} --layer 1 --unit 7",
        "neurosym language dissect": f"{TEXT} --layer 1",
        "neurosym language mediate": "--model {lm_folder} --data {agreement}",
        "neurosym language neurons": LOUVRE + " --model {deep_folder} --template '[X] is in'",
        "neurosym language trace": f"'[X] is in' {LOUVRE} --model {{deep_folder}}",
        "neurosym language edit": f"'[X] is in' {LOUVRE} --model {{lm_folder}} --corpus {{text}} "
        "--edits edits.safetensors",
    },
}
