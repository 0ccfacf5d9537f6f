"""A small causal language model: it writes from a prompt, and says how likely a phrase is."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from neurosym.core.arrays import Floats
from neurosym.core.errors import InputError
from neurosym.network.devices import chosen_device, move
from neurosym.network.extras import extra
from neurosym.network.model import evaluating

DEFAULT_LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_PHRASES_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class LanguageModel:
    """A Hugging Face causal model and its tokenizer."""

    module: Any
    tokenizer: Any

    def __repr__(self) -> str:
        return f"<LanguageModel {self.module.name_or_path}>"

    def generate(
        self,
        prompts: Sequence[str],
        count: int = 1,
        *,
        tokens: int = 64,
        temperature: float = 0.7,
        chat: bool = True,
        stop: str | None = None,
        seed: int = 0,
    ) -> list[list[str]]:
        """`count` answers to each prompt, of at most `tokens` tokens, each cut at `stop`.

        With `chat`, a model that has a chat template takes the prompt as a user's message;
        otherwise the text is continued. At temperature 0 there is one answer, the greedy one.
        """
        if isinstance(prompts, str):
            raise InputError("Give a list of prompts.")
        if chat and self.tokenizer.chat_template:
            prompts = [
                self.tokenizer.apply_chat_template(
                    [{"role": "user", "content": p}], add_generation_prompt=True, tokenize=False
                )
                for p in prompts
            ]
        ids, mask = self._padded([self._ids(prompt) for prompt in prompts], left=True)
        count = count if temperature else 1
        sampling = {"temperature": temperature, "top_p": 0.95} if temperature else {}
        with torch.random.fork_rng(), evaluating(self.module):
            torch.manual_seed(seed)
            written = self.module.generate(
                ids,
                attention_mask=mask,
                max_new_tokens=tokens,
                num_return_sequences=count,
                do_sample=bool(temperature),
                pad_token_id=self.tokenizer.eos_token_id,
                **sampling,
            )
        texts = self.tokenizer.batch_decode(written[:, ids.shape[1] :], skip_special_tokens=True)
        texts = [(text.split(stop)[0] if stop else text).strip() for text in texts]
        return [texts[start : start + count] for start in range(0, len(texts), count)]

    def log_probability(self, phrases: Sequence[str], context: str = "") -> Floats:
        """(phrases,): log p(phrase | context) in nats, summed over all of a phrase's tokens.

        A space is put between the context and the phrase.
        """
        start = self._ids(context.rstrip()) or [
            self.tokenizer.bos_token_id or self.tokenizer.eos_token_id
        ]
        space = " " if context else ""
        rows = [start + self._ids(space + phrase) for phrase in phrases]
        order = np.argsort([len(row) for row in rows], kind="stable")
        totals = np.zeros(len(rows))
        for at in range(0, len(rows), _PHRASES_AT_ONCE):
            chosen = order[at : at + _PHRASES_AT_ONCE]
            ids, mask = self._padded([rows[row] for row in chosen], left=False)
            if not (length := ids.shape[1] - len(start)):
                continue
            with evaluating(self.module), torch.no_grad():
                logits = self.module(ids[:, :-1], logits_to_keep=length, use_cache=False).logits
            losses = cross_entropy(
                logits[:, -length:].float().flatten(0, 1),
                ids[:, -length:].flatten(),
                reduction="none",
            )
            totals[chosen] = -(losses.view(-1, length) * mask[:, -length:]).sum(1).cpu().numpy()
        return totals

    def _ids(self, text: str) -> list[int]:
        return list(self.tokenizer(text, add_special_tokens=False)["input_ids"])

    def _padded(self, rows: list[list[int]], left: bool) -> tuple[torch.Tensor, torch.Tensor]:
        """Token ids and their mask, both (rows, longest)."""
        ids = torch.nn.utils.rnn.pad_sequence(
            [torch.tensor(row, device=self.module.device) for row in rows],
            batch_first=True,
            padding_value=-1,
            padding_side="left" if left else "right",
        )
        return ids.clamp_min(0), (ids >= 0).long()


def as_language_model(model: Any = None) -> LanguageModel:
    """From a Hugging Face name or folder, (model, tokenizer), or None for SmolLM2.

    Anything with `generate` and `log_probability` is used as it is.
    """
    if isinstance(model, tuple) and len(model) == 2:
        return LanguageModel(*model)
    if model is None or isinstance(model, str | os.PathLike):
        return load_language_model(str(model or DEFAULT_LANGUAGE_MODEL).removeprefix("hf:"))
    if not hasattr(model, "log_probability"):
        raise InputError("Give a language model's Hugging Face name, or (model, tokenizer).")
    given: LanguageModel = model
    return given


@lru_cache(maxsize=1)
def load_language_model(name: str = DEFAULT_LANGUAGE_MODEL) -> LanguageModel:
    """Load a Hugging Face causal model in float32, on the accelerator if there is one."""
    hub = extra("transformers")
    try:
        tokenizer = hub.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        module = hub.AutoModelForCausalLM.from_pretrained(
            name, dtype=torch.float32, trust_remote_code=False
        )
    except (OSError, ValueError) as error:
        raise InputError(f"Hugging Face cannot load {name!r}: {error}") from error
    move(module, chosen_device())
    return LanguageModel(module, tokenizer)
