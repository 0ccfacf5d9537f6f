import pytest
import torch
import transformers as hub

import neurosym as ns
from neurosym.data.text import Sentence
from neurosym.language.engine.prompts import Cloze, score_prompts
from neurosym.language.engine.transformer import KINDS, Site, as_transformer
from neurosym.language.prompt import Prompt
from neurosym.language.units import TextUnits

DOWN = {
    "bert": "bert.encoder.layer.1.output.dense",
    "distilbert": "distilbert.transformer.layer.1.ffn.lin2",
    "roberta": "roberta.encoder.layer.1.output.dense",
    "modernbert": "model.layers.1.mlp.Wo",
    "albert": "albert.encoder.albert_layer_groups.0.albert_layers.0.ffn_output",
    "gpt2": "transformer.h.1.mlp.c_proj",
    "llama": "model.layers.1.mlp.down_proj",
    "gpt_neox": "gpt_neox.layers.1.mlp.dense_4h_to_h",
    "opt": "model.decoder.layers.1.fc2",
    "gemma2": "model.layers.1.mlp.down_proj",
}
PROMPTS = [
    Prompt("The {} is in", "Louvre", "Paris"),
    Prompt("a cat near {} lies in", "Bo", "New York"),
]


@pytest.mark.parametrize("family", DOWN)
def test_mlps_are_found_from_structure(tiny, family):
    network = as_transformer(tiny(family))
    assert [block.neurons for block in network.blocks] == [48] * 3
    assert network.blocks[1].down == DOWN[family]
    assert network.structure.causal == ("bert" not in family)


@pytest.mark.parametrize("family", DOWN)
def test_a_patched_pass_equals_a_plain_one_in_value_and_gradient(tiny, plain_pass, family):
    network = as_transformer(tiny(family))
    cloze = Cloze.of(network, PROMPTS)
    patcher, rows = cloze.patcher(), torch.tensor([1, 0, 1])
    taken = cloze.take(rows)
    single = [[Site(layer, kind)] for layer in (0, 2) for kind in KINDS]
    several = [[Site(-1, "state")], [Site(0), Site(1, "attention"), Site(2)]]
    for sites in single + several:
        for where in taken.subject_end, taken.slots:
            gain = torch.tensor(0.5, requires_grad=True)

            def patch(values, gain=gain):
                return gain * values.roll(1, -1)

            def densely(values, where=where):
                return torch.where(where[..., None], patch(values), values)

            ours = patcher(rows, where, dict.fromkeys(sites, patch))
            plain = plain_pass(network, taken.batch, dict.fromkeys(sites, densely))
            plain = plain.take_along_dim(taken.asked[..., None], 1)
            torch.testing.assert_close(ours, plain, atol=1e-4, rtol=1e-4)
            slopes = [torch.autograd.grad(one.square().mean(), gain) for one in (ours, plain)]
            torch.testing.assert_close(*slopes, atol=1e-4, rtol=1e-3)


def test_every_token_of_an_answer_is_scored(tiny):
    model, tokenizer = tiny("gpt2")
    ids = tokenizer("a cat near Bo lies in New York", return_tensors="pt").input_ids
    odds = model(ids).logits[0].log_softmax(1)
    expected = odds[-3, ids[0, -2]] + odds[-2, ids[0, -1]]
    scores, _ = score_prompts(as_transformer(model, tokenizer), PROMPTS)
    assert scores[1].item() == pytest.approx(expected.item(), abs=1e-4)


@pytest.mark.parametrize("pooling", ["mean", "max", "first", "last"])
def test_the_tokens_of_a_split_word_are_pooled(tiny, pooling):
    model, tokenizer = tiny("bert")
    sentences = [Sentence.of("cat " * 200), Sentence.of("the yak is good")]
    words = dict(as_transformer(model, tokenizer).words(sentences, [Site(1, "state")], pooling))
    batch = tokenizer("the yak is good", return_tensors="pt")
    states = model(**batch, output_hidden_states=True).hidden_states[2][0]
    yak = states[2:5]
    expected = {"mean": yak.mean(0), "max": yak.amax(0), "first": yak[0], "last": yak[-1]}
    torch.testing.assert_close(words[1][0, 1], expected[pooling], atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(words[1][0, 2], states[5], atol=1e-4, rtol=1e-4)
    assert words[0][0, :, 0].isnan().sum() == 200 - 126


def test_the_model_is_left_as_it_was_after_an_error(tiny):
    model, tokenizer = tiny("gpt2")
    cloze = Cloze.of(as_transformer(model.train(), tokenizer), PROMPTS)
    with pytest.raises(ZeroDivisionError):
        cloze.patcher()(torch.arange(2), cloze.slots, {Site(1): lambda _: 1 / 0})
    for part in model.modules():
        assert part.training and "forward" not in vars(part)
        assert not part._forward_hooks and not part._forward_pre_hooks


@pytest.mark.parametrize(
    ("prompt", "cause"),
    [
        (("is in", "Louvre", "Paris"), "one {} for the subject"),
        (("{} is in", " ", "Paris"), "needs a template"),
        (("[Y] has [X]", "Louvre", "Paris"), "subject before the answer"),
        (("{} is in", "Louvre", "\u5df4"), "cannot spell"),
        (("cat " * 200 + "{} is in", "Louvre", "Paris"), "longer than"),
    ],
)
def test_a_prompt_that_cannot_be_asked_is_refused(tiny, prompt, cause):
    with pytest.raises(ns.NeurosymError, match=cause):
        Cloze.of(as_transformer(tiny("gpt2")), [Prompt(*prompt)])


def test_other_kinds_of_model_are_refused(tiny):
    classifier, tokenizer = tiny("bert", classes=2)
    with pytest.raises(ns.InputError, match="does not predict words"):
        score_prompts(as_transformer(classifier, tokenizer), PROMPTS)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "vocab_size": 300}
    config = hub.MixtralConfig(**sizes, num_attention_heads=2, num_key_value_heads=2)
    with pytest.raises(ns.InputError, match="Mixtures of experts"):
        as_transformer(hub.MixtralForCausalLM(config), tokenizer)


@pytest.mark.parametrize(
    ("name", "layers", "neurons"),
    [
        ("google-bert/bert-base-cased", 12, 3072),
        ("distilbert/distilbert-base-uncased", 6, 3072),
        ("openai-community/gpt2", 12, 3072),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", 30, 1536),
    ],
)
def test_pretrained_models(name, layers, neurons):
    network = as_transformer(name)
    assert [block.neurons for block in network.blocks] == [neurons] * layers
    prompts = [Prompt("{} is the capital of", "Paris", answer) for answer in ("France", "Italy")]
    trace = ns.trace_fact(network, prompts[0], samples=1, kinds=["state"])
    scores, _ = score_prompts(network, prompts)
    assert scores[0] > scores[1] + 2
    assert trace.restored["state"][-1].max() == pytest.approx(trace.clean, rel=1e-3)


def test_the_stated_batch_size_bounds_a_batch_of_texts(tiny):
    network, texts = as_transformer(tiny("gpt2")), ["the cat"] * 10
    assert [len(rows) for rows, *_ in network.batches(texts)] == [10]
    with ns.running(batch_size=4):
        assert [len(rows) for rows, *_ in network.batches(texts)] == [4, 4, 2]


def test_reading_texts_starts_again_in_smaller_batches_when_memory_runs_out(tiny):
    def refuse(_, given):
        if len(given[0]) > 2:
            raise torch.OutOfMemoryError("CUDA out of memory")

    network = as_transformer(tiny("gpt2"))
    units, texts = TextUnits.of(network, 1, "neurons", None), ["the cat " * n for n in range(1, 8)]
    expected = units.on_texts(texts, "max", "Reading")
    with network.module.get_input_embeddings().register_forward_pre_hook(refuse):
        assert units.on_texts(texts, "max", "Reading") == pytest.approx(expected, abs=1e-5)
