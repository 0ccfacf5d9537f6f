"""Rank-one model editing (Meng et al. 2022).

An MLP's last linear layer maps keys, its neurons, to values. The edit adds one pair: a key that
answers to the subject and as little as possible to other text, and a value that brings the answer.
"""

from __future__ import annotations

import logging
import math
import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import kl_div

from neurosym.core.errors import InputError
from neurosym.core.progress import step
from neurosym.data.arguments import Texts, Tokenizer
from neurosym.data.text import Sentence, joined_text, load_sentences
from neurosym.language.editing.edits import Module, apply_edits, digest
from neurosym.language.editing.keys import key_statistics
from neurosym.language.editing.records import FactEdit
from neurosym.language.engine.prompts import Cloze
from neurosym.language.engine.transformer import Site, Transformer, as_transformer
from neurosym.language.prompt import Prompt
from neurosym.network.linear_kernels import product
from neurosym.network.shifts import gradient
from neurosym.network.traced import to_numpy

CONTEXTS = 2
"""Openings from the corpus that are put in front of the prompt while the value is sought."""
KEY_CONTEXTS = 8
DECOYS = 48
"""Other names that are put into the prompt, and to which the key must not answer."""
RIDGE = 0.05
STEPS = 25
RATE = 0.4
LONGEST = 4.0
"""`RATE` and `LONGEST` are in lengths of what the MLP writes at the subject."""
ESSENCE = "{} is a"
DRIFT = 0.0625
"""The weight on keeping what the model says after `ESSENCE`."""
CLOSE_ENOUGH = 0.3
"""The search ends at this mean negative log-probability."""
GOOD_ENOUGH = 0.1
"""If the answer stays less probable than this, a second layer is tried."""
logger = logging.getLogger(__name__)


def edit_fact(
    model: Module,
    tokenizer: Tokenizer,
    template: str,
    subject: str,
    answer: str,
    *,
    corpus: Texts,
    layer: int | None = None,
    paraphrases: Sequence[str] = (),
    seed: int = 0,
) -> Module:
    """A new model that completes `template`, with `subject` for its `{}`, by `answer`.

    `corpus` is ordinary text, as a list or a file, on which the model should stay as it is.
    `paraphrases` are further templates to teach. `edits_of` gives the edit, to save or to undo.
    """
    if not isinstance(model, torch.nn.Module) or isinstance(paraphrases, str):
        raise InputError("Give the model as a module, and `paraphrases` as a list of templates.")
    network, prompt = as_transformer(model, tokenizer), Prompt(template, subject, answer)
    if network.structure.shared:
        raise InputError("This model's layers share their weights, so none can be edited alone.")
    cloze = Cloze.of(network, [replace(prompt, template=one) for one in (template, *paraphrases)])
    # A decoder's first token soon becomes a sink for attention, which no later edit can reach.
    usual = len(network.blocks) // 8
    layers = [0, usual] if cloze.subject_end[0, 0] else [usual, 0]
    sentences, tried = load_sentences(corpus), []
    for one in dict.fromkeys(layers) if layer is None else [network.site(layer).layer]:
        tried.append(find_edit(network, prompt, sentences, one, paraphrases, seed))
        if tried[-1].after >= GOOD_ENOUGH and _raises(tried[-1]):
            break
    best = max(tried, key=lambda edit: (_raises(edit), edit.after))
    if not _raises(best):
        raise InputError(
            f"No edit was made: the probability of {answer!r} would go from {best.before:.2g} to "
            f"{best.after:.2g}. Try another layer or template."
        )
    if best.after < GOOD_ENOUGH:
        logger.warning(
            "The edit raises the probability of %r only to %.2g. Try another layer or template.",
            answer,
            best.after,
        )
    return apply_edits(model, [best])


def _raises(edit: FactEdit) -> bool:
    """Whether the answer's odds double, or it is as likely as the search set out to make it."""
    doubled = edit.after * (1 - edit.before) > 2 * edit.before * (1 - edit.after)
    return doubled or edit.after > math.exp(-CLOSE_ENOUGH)


def find_edit(
    network: Transformer,
    prompt: Prompt,
    corpus: Sequence[Sentence],
    layer: int,
    paraphrases: Sequence[str] = (),
    seed: int = 0,
) -> FactEdit:
    """The edit at one layer. The model stays as it is."""
    chance, own = random.Random(seed), [prompt.template, *paraphrases]
    openings = [_opening(chance.choice(corpus), 1 + at) for at in range(KEY_CONTEXTS)]
    longer = [joined_text([words, own[at % len(own)]]) for at, words in enumerate(openings)]
    prompts = [replace(prompt, template=template) for template in (*own, *longer)]
    moment = key_statistics(network, layer, [sentence.text for sentence in corpus])
    key = _find_key(network, prompts, _decoys(prompt, corpus, chance), layer, moment)
    value, before, after = _find_value(network, prompts[: len(own) + CONTEXTS], layer, key)
    module = network.blocks[layer].down
    arrays = to_numpy(key), to_numpy(value)
    return FactEdit(prompt, layer, module, digest(network.module, module), before, after, *arrays)


def _opening(sentence: Sentence, length: int) -> str:
    """A few words, every second time as a sentence of their own."""
    words = [word[:20] for word in sentence.words if word[0].isalnum()][:length]
    return joined_text(words or ["Well"]) + ("." if length % 2 else "")


def _decoys(prompt: Prompt, corpus: Sequence[Sentence], chance: random.Random) -> list[Prompt]:
    """The prompt about other subjects, made of the corpus's names and, if few, its words."""
    own = {word.casefold() for word in Sentence.of(prompt.subject).words}
    some = chance.sample(corpus, min(len(corpus), 2000))
    words = sorted({w for s in some for w in s.words if w[0].isalpha() and w.casefold() not in own})
    names = sorted({w for s in some for w in s.words[1:] if w.istitle()}.intersection(words))
    pool = [*names, *chance.choices(words or ["it"], k=max(0, DECOYS // 4 - len(names)))]
    subjects = (joined_text(chance.choices(pool, k=1 + at % 3))[:60] for at in range(DECOYS))
    return [replace(prompt, subject=subject) for subject in subjects]


def _find_key(
    network: Transformer,
    prompts: Sequence[Prompt],
    decoys: Sequence[Prompt],
    layer: int,
    moment: Tensor,
) -> Tensor:
    """(neurons,): 1 on the subject's last token, 0 on the other tokens, and least on the corpus.

    For one prompt and no other token, this is the paper's C^-1 k / (k C^-1 k).
    """
    wanted, others = Cloze.of(network, prompts), Cloze.of(network, decoys)
    keys, rest = (network.read(cloze.batch, [Site(layer)])[0] for cloze in (wanted, others))
    template = wanted.batch["attention_mask"][0].bool() & ~wanted.subject_end[0]
    parts = keys[wanted.subject_end], keys[0, template], rest[others.batch["attention_mask"] == 1]
    table = torch.cat(parts).cpu()
    solved = torch.cholesky_solve(table.T, torch.linalg.cholesky(moment))
    gram = product(table, solved.T).double()
    gram.diagonal().add_(RIDGE * gram.diagonal().median())
    targets = (torch.arange(len(table)) < len(prompts)).double()
    key: Tensor = solved @ torch.linalg.solve(gram, targets).float()
    return (key / (table[: len(prompts)] @ key).median()).to(keys.device)


@torch.enable_grad()
def _find_value(
    network: Transformer, prompts: Sequence[Prompt], layer: int, key: Tensor
) -> tuple[Tensor, float, float]:
    """(channels,), and the answer's probability in the first prompt before and after.

    Each token from the subject on gets the value times its own answer to the key, as it will in
    the edited model.
    """
    cloze = Cloze.of(network, [*prompts, replace(prompts[0], template=ESSENCE)])
    patcher, site = cloze.patcher(), Site(layer, "mlp")
    rows = torch.arange(len(cloze), device=key.device)
    where = cloze.batch["attention_mask"].bool()
    if network.structure.causal:
        where &= cloze.subject.cumsum(1) > 0
    gains = (patcher.values(Site(layer))[where].float() @ key)[:, None]
    written = patcher.values(site)[cloze.subject_end].float()
    size = float(written.norm(dim=1).median())
    value = torch.zeros_like(written[0], requires_grad=True)
    search = torch.optim.Adam([value], lr=RATE * size / len(value) ** 0.5)
    usual = patcher.logits[-1, 0].log_softmax(0)
    with step("Editing", STEPS) as advance:
        for done in range(STEPS + 1):
            logits = patcher(rows, where, {site: partial(torch.add, gains * value)})
            surprise = -cloze.log_probability(logits)[:-1]
            if done == STEPS or max(surprise[0], surprise.mean()) < CLOSE_ENOUGH:
                break
            drift = kl_div(logits[-1, 0].log_softmax(0), usual, reduction="sum", log_target=True)
            (value.grad,) = gradient(surprise.mean() + DRIFT * drift, [value])
            search.step()
            with torch.no_grad():
                value *= (LONGEST * size / value.norm()).clamp_max(1)
            advance(1)
    before = cloze.log_probability(patcher.logits)[0].exp()
    return value.detach(), float(before), float((-surprise[0].detach()).exp())
