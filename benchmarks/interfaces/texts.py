"""Inputs of the jobs on a language model."""

import string
from functools import cached_property

import numpy as np
import pandas as pd
import torch
import transformers as hub
from stored import stored
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

import neurosym as ns
from neurosym.language.agreement import agreement_examples
from neurosym.language.editing.records import write_edits

WORDS = "the a is in of near has not film plot cat dog car good bad Paris Rome Louvre lies".split()  # noqa: SIM905


class Texts:
    """Transformers of 3 blocks by 32 with random weights, and 100 sentences times `scale`."""

    @cached_property
    def tokenizer(self):
        letters = string.ascii_letters + string.digits + string.punctuation
        tokens = dict.fromkeys(["[UNK]", "[END]", *WORDS, *letters, *(f"##{c}" for c in letters)])
        inner = Tokenizer(
            models.WordPiece({t: at for at, t in enumerate(tokens)}, unk_token="[UNK]")
        )
        inner.pre_tokenizer, inner.decoder = pre_tokenizers.BertPreTokenizer(), decoders.WordPiece()
        return hub.PreTrainedTokenizerFast(
            tokenizer_object=inner, unk_token="[UNK]", eos_token="[END]"
        )

    def _decoder(self, path, **sizes):
        torch.manual_seed(0)
        ids = {"vocab_size": len(self.tokenizer), "bos_token_id": 1, "eos_token_id": 1}
        config = hub.GPT2Config(n_embd=32, n_head=2, initializer_range=0.2, **ids, **sizes)
        hub.GPT2LMHeadModel(config).save_pretrained(path)
        self.tokenizer.save_pretrained(path)

    @stored("decoder", sized=False)
    def lm_folder(self, path):
        self._decoder(path, n_layer=3)

    @stored("deep")
    def deep_folder(self, path):
        """For the methods that take one fact, it is the model that grows."""
        self._decoder(path, n_layer=3 * self.scale)

    @cached_property
    def lm(self):
        return hub.AutoModelForCausalLM.from_pretrained(self.lm_folder), self.tokenizer

    @cached_property
    def deep(self):
        return hub.AutoModelForCausalLM.from_pretrained(self.deep_folder), self.tokenizer

    @stored("clip", sized=False)
    def clip(self, path):
        tiny = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
        tiny["num_attention_heads"] = 1
        text = {**tiny, "vocab_size": len(self.tokenizer), "bos_token_id": 0, "eos_token_id": 2}
        vision = {**tiny, "image_size": 32, "patch_size": 16}
        hub.CLIPModel(hub.CLIPConfig(text_config=text, vision_config=vision)).save_pretrained(path)
        tokenizer = hub.AutoTokenizer.from_pretrained(self.lm_folder, pad_token="[END]")
        pixels = hub.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32)
        hub.CLIPProcessor(pixels, tokenizer).save_pretrained(path)

    @cached_property
    def sentences(self):
        rng = np.random.default_rng(0)
        return [" ".join(rng.choice(WORDS, rng.integers(5, 20))) for _ in range(100 * self.scale)]

    @stored("sentences.txt")
    def text(self, path):
        path.write_text("\n".join(self.sentences))

    @stored("agreement.csv")
    def agreement(self, path):
        pd.DataFrame(agreement_examples(count=16 * self.scale)).to_csv(path, index=False)

    @stored("edits.safetensors")
    def edits(self, path):
        # Random blocks above an edit would drown it, so it is made at the top, on the last word.
        fact, layer = ("near {}", "The Louvre", "Rome"), 3 * self.scale - 1
        edited = ns.edit_fact(*self.deep, *fact, layer=layer, corpus=self.sentences)
        ns.save_edits(edited, path)

    @stored("prompts.lp", sized=False)
    def prompts(self, path):
        path.write_text('prompt("city","near {}").')

    @cached_property
    def edited(self):
        return ns.apply_edits(self.deep[0], self.edits)

    @property
    def spare_edits(self):
        """A file with enough edits for each run of a job to take one out."""
        write_edits(ns.edits_of(self.edited) * 30, path := self.folder / "spare.safetensors")
        return path
