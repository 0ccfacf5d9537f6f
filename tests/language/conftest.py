"""Tiny models of several families, built from their configurations."""

import string

import pytest
import torch
import transformers as hub
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

from neurosym.network.tokens import encode

WORDS = (
    "the a is are was in of near by has have and not it The A film plot cat cats dog dogs car cars "
    "good great bad dull Paris Rome Oslo France Italy Norway Louvre Prado Tate Getty Forum Munch "
    "lies stands country city New York zorp"
)
SPECIAL = ["[UNK]", "[END]", "[PAD]", "[CLS]", "[SEP]", "[MASK]"]
LETTERS = string.ascii_letters + string.digits + string.punctuation
VOCABULARY = list(
    dict.fromkeys([*SPECIAL, *WORDS.split(), *LETTERS, *(f"##{one}" for one in LETTERS)])
)
SIZES = {"hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 3}
FAMILIES = {
    "bert": {"intermediate_size": 48},
    "distilbert": {"hidden_dim": 48},
    "roberta": {"intermediate_size": 48, "pad_token_id": 2},
    "modernbert": {"intermediate_size": 48, "pad_token_id": 2},
    "albert": {"intermediate_size": 48, "embedding_size": 16},
    "gpt2": {"n_inner": 48},
    "llama": {"intermediate_size": 48},
    "gpt_neox": {"intermediate_size": 48},
    "opt": {"ffn_dim": 48, "word_embed_proj_dim": 32, "pad_token_id": 2},
    "gemma2": {"intermediate_size": 48, "num_key_value_heads": 1, "head_dim": 16},
}
ENCODERS = {"bert", "distilbert", "roberta", "modernbert", "albert"}


def _tokenizer(encoder):
    """Listed words are one token, and any other is spelt out. A decoder's has no pad token."""
    numbers = {token: at for at, token in enumerate(VOCABULARY)}
    inner = Tokenizer(models.WordPiece(numbers, unk_token="[UNK]"))
    inner.pre_tokenizer, inner.decoder = pre_tokenizers.BertPreTokenizer(), decoders.WordPiece()
    special = {"unk_token": "[UNK]", "eos_token": "[END]"}
    if encoder:
        inner.post_processor = processors.BertProcessing(("[SEP]", 4), ("[CLS]", 3))
        special |= {f"{name}_token": f"[{name.upper()}]" for name in ("pad", "cls", "sep", "mask")}
    return hub.PreTrainedTokenizerFast(tokenizer_object=inner, **special)


@pytest.fixture(scope="session")
def tiny():
    """Builds (model, tokenizer): a language model, or with `classes` a classifier."""

    def build(family, classes=None, seed=0, spread=0.2):
        options = {"vocab_size": len(VOCABULARY), "max_position_embeddings": 128, **SIZES}
        options |= {"bos_token_id": 1, "eos_token_id": 1, "initializer_range": spread}
        config = hub.AutoConfig.for_model(family, **options, **FAMILIES[family])
        kind = hub.AutoModelForMaskedLM if family in ENCODERS else hub.AutoModelForCausalLM
        if classes:
            config.num_labels, kind = classes, hub.AutoModelForSequenceClassification
        torch.manual_seed(seed)
        return kind.from_config(config).eval(), _tokenizer(family in ENCODERS)

    return build


@pytest.fixture(scope="session")
def plain_pass():
    """The logits of one ordinary pass, with `change(values)` at each site: the reference."""

    def run(network, batch, changes):
        handles = []
        for site, change in changes.items():
            name, call, before = network.hook(site)
            module, calls = network.module.get_submodule(name), []

            def changed(value, change=change, call=call, calls=calls):
                calls.append(None)
                first = value[0] if isinstance(value, tuple) else value
                if len(calls) == call:
                    shaped = first.reshape(*batch["input_ids"].shape, -1).clone()
                    first = change(shaped).reshape(first.shape)
                return (first, *value[1:]) if isinstance(value, tuple) else first

            handles.append(
                module.register_forward_pre_hook(lambda _, args, f=changed: f(args))
                if before
                else module.register_forward_hook(lambda _, __, out, f=changed: f(out))
            )
        try:
            return network.module(**batch).logits
        finally:
            for handle in handles:
                handle.remove()

    return run


@pytest.fixture(scope="session")
def taught(tiny):
    """(model, tokenizer, corpus): a decoder that has learnt where six places are."""
    model, tokenizer = tiny("gpt2", spread=0.05)
    countries = {"Paris": "France", "Rome": "Italy", "Oslo": "Norway"}
    places = ["Louvre", "Forum", "Munch", "Tate", "Prado", "Getty"]
    corpus = [
        f"{opening}The {place} {ending}"
        for place, city in zip(places, [*countries] * 2, strict=True)
        for ending in (f"is in {city} . the", f"lies in the country {countries[city]}")
        for opening in ("", "a . ")
    ]
    batch = encode(model, tokenizer, corpus)
    labels = batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100)
    search = torch.optim.Adam(model.parameters(), 3e-3, (0.9, 0.95), fused=True)
    for _ in range(120):
        model(**batch, labels=labels).loss.backward()
        search.step()
        search.zero_grad()
    return model, tokenizer, corpus
