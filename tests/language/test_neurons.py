from dataclasses import replace

import numpy as np
import pytest
import torch

import neurosym as ns
from neurosym.language.agreement import Agreement, agreement_examples
from neurosym.language.causal_tracing import subject_noise
from neurosym.language.engine.prompts import Cloze
from neurosym.language.engine.transformer import EMBEDDING, Site, as_transformer
from neurosym.language.knowledge_neurons import attribute_neurons
from neurosym.language.prompt import Prompt
from neurosym.network.linear_kernels import matrix

TEMPLATES = ["The {} is in", "The {} lies in", "The {} stands in", "a {} was in"]
AGREEMENT = [
    Agreement(f"The {{}} near the {other}", noun, swapped, right, wrong)
    for noun, swapped, right, wrong in [
        ("cat", "cats", "is", "are"),
        ("dogs", "dog", "have", "has"),
    ]
    for other in ("car", "cars", "Louvre", "film", "plot", "city", "Tate", "Forum")
]


def put(at, new):
    def change(values):
        values[at] = new
        return values

    return change


@pytest.mark.parametrize("family", ["bert", "llama"])
def test_attributions_add_up_to_the_change_in_probability(tiny, plain_pass, family):
    network = as_transformer(tiny(family, spread=0.1))
    prompts = [Prompt(TEMPLATES[0], "Louvre", "New York"), Prompt("{} is in", "Bo", "Rome")]
    cloze = Cloze.of(network, prompts)

    def probability(changes):
        logits = plain_pass(network, cloze.batch, changes).take_along_dim(cloze.asked[..., None], 1)
        return cloze.log_probability(logits).exp().detach()

    for layer, scores in enumerate(attribute_neurons(network, prompts)):
        fall = probability({}) - probability({Site(layer): put(cloze.slots, 0)})
        torch.testing.assert_close(scores.sum(1), fall, rtol=1e-2, atol=1e-9)
    assert all(weight.grad is None for weight in network.module.parameters())


def test_a_planted_knowledge_neuron_is_found_and_verified(tiny):
    model, tokenizer = tiny("gpt2", spread=0.02)
    arguments = (model, tokenizer), TEMPLATES[:3], "Louvre", "Paris"
    assert ns.knowledge_neurons(*arguments, held_out=TEMPLATES[3:]).atoms() == ()
    mlp, answer = model.transformer.h[1].mlp, tokenizer.convert_tokens_to_ids("Paris")
    with torch.no_grad():
        model.lm_head.weight[answer] *= 10
        mlp.c_fc.bias[7], mlp.c_proj.weight[7] = 1, 0.1 * model.lm_head.weight[answer]
    found = ns.knowledge_neurons(*arguments, held_out=TEMPLATES[3:], name="louvre")
    assert found.atoms()[0] == ("stores", "neurons_1_7", "louvre")
    assert found.held_out.suppressed < -0.5 and found.held_out.doubled > 0.5

    # The neuron still moves the answer, but the model now says another word.
    model.lm_head.bias = torch.nn.Parameter(torch.zeros(len(model.lm_head.weight)))
    model.lm_head.bias.data[tokenizer.convert_tokens_to_ids("Rome")] = 30
    untrue = ns.knowledge_neurons(*arguments, held_out=TEMPLATES[3:])
    assert untrue.held_out.verified and not untrue.known and untrue.atoms() == ()


@pytest.mark.parametrize("family", ["distilbert", "gpt2"])
@torch.no_grad()
def test_tracing_equals_a_plain_loop(tiny, plain_pass, family):
    network, prompt = as_transformer(tiny(family)), Prompt("The {} is in", "Bo", "New York")
    trace = ns.trace_fact(network, prompt, samples=2, window=2)
    cloze = Cloze.of(network, [prompt] * 2)
    noise, expected = subject_noise(cloze), []
    for row in trace.to_frame().itertuples():
        first = row.layer if row.kind == "state" else max(0, row.layer - 1)
        sites = [Site(layer, row.kind) for layer in range(first, row.layer + 1)]
        changes = {EMBEDDING: noise.add}
        for site, clean in zip(sites, network.read(cloze.batch, sites), strict=True):
            changes[site] = put((slice(None), row.position), clean[:, row.position])
        logits = plain_pass(network, cloze.batch, changes).take_along_dim(cloze.asked[..., None], 1)
        expected.append(cloze.log_probability(logits).exp().mean())
    np.testing.assert_allclose(trace.to_frame()["probability"], expected, rtol=1e-3)
    assert np.ptp(expected) > 0.1 * trace.clean


def test_without_noise_there_is_nothing_to_restore(tiny):
    trace = ns.trace_fact(tiny("gpt2"), ("The {} is in", "Louvre", "Paris"), noise=0, samples=1)
    assert trace.to_frame()["effect"].abs().max() < 1e-3 * trace.clean and trace.atoms() == ()


@pytest.mark.parametrize("family", ["bert", "gpt2"])
@pytest.mark.parametrize("odd", [{}, {"subject": "yak", "swapped": "yaks", "wrong": "do"}])
@torch.no_grad()
def test_mediation_equals_a_plain_loop(tiny, plain_pass, family, odd):
    network, examples = as_transformer(tiny(family)), [AGREEMENT[0], replace(AGREEMENT[9], **odd)]
    found = ns.mediate(network, examples, neurons=[(0, 3), (1, 5), (0, 9)])

    def response(example, subject, site=None, channels=slice(None)):
        scores = []
        for prompt in example.prompts(subject):
            cloze, changes = Cloze.of(network, [prompt]), {}
            if site:
                other = Cloze.of(network, [replace(prompt, subject=example.swapped)])
                new = network.read(other.batch, [site])[0][other.subject_end][:, channels]
                changes[site] = put((0, int(cloze.subject_end.int().argmax()), channels), new)
            logits = plain_pass(network, cloze.batch, changes)[:, cloze.asked[0]]
            scores.append(float(cloze.log_probability(logits)))
        return np.exp(scores[1] - scores[0])

    base = np.array([response(e, e.subject) for e in examples])

    def effect(*patch):
        responses = [response(e, e.subject if patch else e.swapped, *patch) for e in examples]
        return pytest.approx((responses / base - 1).mean(), rel=1e-3, abs=2e-5)

    assert found.total == effect()
    for row in found.layers.itertuples():
        assert row.effect == effect(Site(row.layer, row.kind))
    for row in found.neurons.to_dict("records"):
        assert row["effect"] == effect(Site(row["layer"]), slice(row["index"], row["index"] + 1))


def test_a_planted_mediator_is_found_and_a_model_that_does_not_agree_has_none(tiny):
    model, tokenizer = tiny("gpt2", spread=0.02)
    examples = [
        replace(e, template=f"The {e.template.split()[-1]} near the {{}}") for e in AGREEMENT
    ]
    same = [replace(example, swapped=example.subject) for example in examples]
    assert ns.mediate((model, tokenizer), same, neurons=5).atoms() == ()
    network = as_transformer(model, tokenizer)
    words = model.transformer.wte.weight.data
    words[:, :2] = 0
    words[tokenizer.convert_tokens_to_ids(["cats", "dogs"]), 0] = 1
    words[tokenizer.convert_tokens_to_ids(["are", "have"]), 1] = 1
    block = network.blocks[1]
    matrix(network.linears[block.up[0]])[7, 0] = matrix(network.linears[block.down])[1, 7] = 1
    found = ns.mediate(network, examples, neurons=5)
    assert found.atoms() == (("mediates", "neurons_1_7", "agreement"),)
    assert found.together.value > 0.6 * found.log_total.value > 10 * abs(found.random.value)


def test_made_up_examples_agree_and_mislead():
    for example in agreement_examples(8):
        plural = example.subject.endswith("s")
        assert example.swapped.endswith("s") != plural and example.right.endswith("s") != plural
        assert example.template.split()[-3].endswith("s") != plural


def test_findings_answer_a_query(tiny):
    atoms = [("stores", "neurons_1_7", 'a "b"'), ("mediates", "neurons_1_7", "agreement")]
    facts = ns.as_facts(atoms[:1], atoms)
    assert ns.query(facts, "stores(N,F), mediates(N,_)").rows == (("neurons_1_7", 'a "b"'),)
