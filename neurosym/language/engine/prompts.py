"""Prompts with a subject and an answer, tokenised so that every token of the answer is scored."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from neurosym.core.errors import InputError, LimitError
from neurosym.language.engine.patching import Patcher
from neurosym.language.engine.transformer import Tokens, Transformer
from neurosym.language.prompt import Prompt
from neurosym.network.tokens import by_length, covering

_CHARACTERS_AT_ONCE = 2000


@dataclass(frozen=True, eq=False)
class Cloze:
    """A batch of prompts. An encoder sees masks for the answer; a decoder reads its tokens."""

    network: Transformer
    batch: Tokens
    subject: Tensor
    """(prompts, tokens): the subject's tokens."""
    asked: Tensor
    """(prompts, slots): the tokens at which the answer's are predicted. Spare slots repeat."""
    targets: Tensor
    """(prompts, slots): the answer's tokens, and -1 in a spare slot."""

    @classmethod
    def of(cls, network: Transformer, prompts: Sequence[Prompt]) -> Cloze:
        causal, mask = network.structure.causal, network.tokenizer.mask_token_id
        if not causal and mask is None:
            raise InputError("The model is an encoder, but its tokenizer has no mask token.")
        written = [prompt.written(causal) for prompt in prompts]
        batch, offsets = network.encode([text for text, *_ in written])
        subjects, slots, targets = [], [], []
        for row, (text, subject, answer) in enumerate(written):
            if offsets[row].max() < max(subject[1], answer[1]):
                raise LimitError(f"The prompt {text[:60]!r}... is longer than the model can read.")
            before = 0, len(text[: answer[0]].rstrip())
            owns = covering(offsets[row], [subject, before, answer])
            subjects.append(owns[0])
            # A space in front of the answer may be a token of its own, and belongs to it.
            ahead, own = (owns[1] & ~owns[2]).nonzero(), owns[2].nonzero()
            first = int(ahead[-1]) + 1 if len(ahead) else int(own[0])
            at = torch.arange(first, int(own[-1]) + 1, device=own.device)
            targets.append(batch["input_ids"][row, at])
            if network.tokenizer.unk_token_id in targets[-1].tolist():
                raise InputError(f"The tokenizer cannot spell the answer {prompts[row].answer!r}.")
            slots.append(at - 1 if causal else at)
            if causal:
                batch["attention_mask"][row, int(at[-1]) :] = 0
            else:
                batch["input_ids"][row, at] = mask
        length = int(batch["attention_mask"].sum(1).max())
        return cls(
            network,
            {name: tensor[:, :length] for name, tensor in batch.items()},
            torch.stack(subjects)[:, :length],
            pad_sequence(slots, batch_first=True).cummax(1).values,
            pad_sequence(targets, batch_first=True, padding_value=-1),
        )

    def __len__(self) -> int:
        return len(self.asked)

    @property
    def slots(self) -> Tensor:
        """(prompts, tokens): `asked` as a mask."""
        return torch.zeros_like(self.subject).scatter_(1, self.asked, True)

    @property
    def subject_end(self) -> Tensor:
        """(prompts, tokens): the subject's last token."""
        return self.subject & (self.subject.cumsum(1) == self.subject.sum(1, keepdim=True))

    def take(self, rows: Any) -> Cloze:
        """Some of the prompts, which may repeat."""
        batch = {name: tensor[rows] for name, tensor in self.batch.items()}
        return Cloze(self.network, batch, self.subject[rows], self.asked[rows], self.targets[rows])

    def patcher(self, noise: Tensor | None = None) -> Patcher:
        """Make the base pass."""
        return Patcher(self.network, self.batch, self.asked, noise)

    def log_probability(self, logits: Tensor, rows: Tensor | None = None) -> Tensor:
        """(rows,): of the whole answer, from (rows, slots, vocabulary)."""
        targets = self.targets if rows is None else self.targets[rows]
        losses = torch.nn.functional.cross_entropy(
            logits.flatten(0, 1), targets.flatten(), ignore_index=-1, reduction="none"
        )
        return -losses.view(targets.shape).sum(1)

    def is_top(self, logits: Tensor) -> Tensor:
        """(prompts,): whether the model's first choice is the answer, at each of its tokens."""
        return ((logits.argmax(2) == self.targets) | (self.targets < 0)).all(1)


def score_prompts(network: Transformer, prompts: Sequence[Prompt]) -> tuple[Tensor, Tensor]:
    """(prompts,) each: the answer's log-probability, and whether it is the first choice."""
    scores, top = torch.empty(len(prompts)), torch.empty(len(prompts), dtype=torch.bool)
    lengths = [len(prompt.written(network.structure.causal)[0]) for prompt in prompts]
    for rows in by_length(lengths, _CHARACTERS_AT_ONCE):
        cloze = Cloze.of(network, [prompts[row] for row in rows])
        # Answers of one token to the same prompt share a pass.
        inputs = cloze.batch["input_ids"].masked_fill(cloze.batch["attention_mask"] == 0, -1)
        distinct, back = torch.cat([inputs, cloze.asked], 1).unique(dim=0, return_inverse=True)
        first = back.new_empty(len(distinct)).scatter_(0, back, torch.arange(len(back)).to(back))
        logits = cloze.take(first).patcher().logits[back]
        scores[rows], top[rows] = cloze.log_probability(logits).cpu(), cloze.is_top(logits).cpu()
    return scores, top
