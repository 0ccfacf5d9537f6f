"""The whole loop: concepts, facts, rules, diagnosis, repair and report."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import torch

from neurosym.concepts.activations import reading_examples_once
from neurosym.concepts.naming.vocabulary import Vocabulary, load_vocabulary
from neurosym.core import progress, run
from neurosym.core.bank import ConceptBank
from neurosym.core.files import PathLike
from neurosym.core.running import fewer_collections, running
from neurosym.data.arguments import Concepts, Data, Model
from neurosym.data.masks import Masks
from neurosym.data.words import Words
from neurosym.logic.induction.compiling import compile_ahead
from neurosym.logic.induction.learn import Size, check_size
from neurosym.logic.knowledge.base import Kb, load_knowledge
from neurosym.logic.knowledge.conceptnet import ConceptNet, load_conceptnet
from neurosym.network.cluster import on_ray
from neurosym.pipeline.arrangements import ObjectSource
from neurosym.pipeline.concepts import (
    Sources,
    observe_concepts,
    plan_concepts,
)
from neurosym.pipeline.outputs import Audits, Outputs
from neurosym.pipeline.result import Audit
from neurosym.pipeline.steps import check_corrections, located, prepare, reason


@fewer_collections()
@reading_examples_once()
@torch.inference_mode(False)
def audit(
    model: Model,
    data: Data,
    examples: Concepts | list[Concepts] | None = None,
    out: PathLike | None = None,
    *,
    layer: str | None = None,
    words: Words | None = None,
    masks: Masks | None = None,
    objects: ObjectSource = None,
    columns: str | Sequence[str] | None = None,
    discover: bool = True,
    names: bool = True,
    vocabulary: Vocabulary | None = None,
    bank: ConceptBank | None = None,
    kb: Kb = None,
    conceptnet: ConceptNet | PathLike | None = None,
    corrections: Sequence[str] = (),
    keep_together: str | None = None,
    max_size: Size = "short",
    ray: str | None = None,
    batch_size: int | None = None,
    workers: int | None = None,
    precision: str | None = None,
    seed: int = 0,
    show_progress: bool = True,
) -> Audit | Audits:
    """Explain a model on labelled data, look for shortcuts, and write the run folder `out`.

    `data` is pictures, texts, or a table of the model's input columns. A third of it is held out
    from the concepts, their thresholds and the rules. A multi-label model, or a regressor with
    several outputs, gets `Audits`: one for each output.

    Args:
        examples: Of concepts to learn; or a `ConceptBank` or its file; or a list of such sources.
        layer: Where concepts are read. By default, the input of the last linear layer.
        words: Concepts to find in pictures, with an image-text model.
        masks: The data's own COCO annotations or masks, which become exact concepts.
        objects: Boxes, whose arrangements are tried where other rules fall short; "maps" for the
            regions of the concepts' own maps; or "none". By default, those of `masks`.
        columns: Of the data, to become exact concepts.
        discover: Whether to find in the data what the given concepts miss.
        names: Whether to name what is found in pictures, from a built-in `vocabulary` and yours.
        bank: Concepts to use as they are. `examples` then serve only as evidence and pictures.
        kb: See `debug`, also for `conceptnet`, `corrections` and `keep_together`.
        max_size: The most literals in the rules. "short" is 20, or 4 a class; None is no limit.
        ray: An address or "local", to read the data on Ray. See `on_ray`.
        batch_size: See `running`, also for `workers` and `precision`.
    """
    check_size(max_size)
    compile_ahead()
    if out is not None:
        run.check_destination(out)
    corrections = [corrections] if isinstance(corrections, str) else list(corrections)
    with progress.shown(show_progress), running(batch_size, workers, precision), on_ray(ray):
        # Read and check all input, and learn the concepts that came as examples.
        knowledge, graph = load_knowledge(kb), load_conceptnet(conceptnet) if conceptnet else None
        terms = load_vocabulary(vocabulary) if names else None
        sources = Sources(examples, words, bank, masks, objects, columns, discover, layer, terms)
        network, samples, held_out = prepare(model, data, keep_together, seed)
        if outputs := Outputs.of(network, samples):
            outputs.answers(corrections)
            network, samples = outputs.together(network, samples)
        else:
            check_corrections(corrections, network, samples)
        plan = plan_concepts(network, samples, held_out, sources, keep_together, seed)

        # Run the data through the network once, and add the concepts that it shows.
        seen, bank = observe_concepts(network, samples, held_out, plan, knowledge.text, seed)

        # Test the concepts, induce rules, and diagnose: once for each output.
        settings = {
            **samples.origin.summary(),
            "examples": located(examples),
            "conceptnet": located(conceptnet),
            "corrections": corrections,
            "keep_together": samples.cluster_column(keep_together),
            "max_size": max_size,
            "seed": seed,
        }
        finish = partial(reason, bank, held_out, plan, knowledge, graph)
        result = outputs.audits(seen, settings, finish) if outputs else finish(seen, settings)
        if out is not None:
            result.save(out)
    return result
