"""Attribution beside Captum, and tracing and mediation beside a plain loop of one patch a pass.

    python benchmarks/language_speed.py [attribution] [tracing] [mediation]

Each peer runs twice: on the model as it is called every day, and tuned, with the vocabulary scored
at the answer's place alone. Ours also runs without oneDNN, on the peers' matrix products.
"""

import sys
import time
from contextlib import ExitStack

import numpy as np
import torch
from language_data import BERT, GPT2

import neurosym as ns
from neurosym.language.agreement import agreement_examples
from neurosym.language.causal_tracing import subject_noise
from neurosym.language.engine.prompts import Cloze
from neurosym.language.engine.transformer import EMBEDDING, Site, as_transformer
from neurosym.language.knowledge_neurons import attribute_neurons
from neurosym.language.prompt import Prompt


def clock(work, *arguments):
    start = time.perf_counter()
    result = np.asarray(work(*arguments))
    return time.perf_counter() - start, result


def compare(ours, peer):
    ours()  # Loads the weights from disk.
    seconds, result = clock(ours)
    with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
        plain_seconds, _ = clock(ours)
    print(f"ours: {seconds:.2f} s; without oneDNN {plain_seconds:.2f} s")
    for name, tuned in ("peer", False), ("tuned peer", True):
        theirs, expected = clock(peer, tuned)
        error = np.abs(result - expected).max() / np.abs(expected).max()
        print(
            f"{name}: {theirs:.2f} s, {theirs / seconds:.1f}x ({theirs / plain_seconds:.1f}x "
            f"without oneDNN); largest difference {error:.0e} of the largest value"
        )


def attribution(steps=20):
    from captum.attr import LayerIntegratedGradients

    network = as_transformer(BERT)
    model = network.module.requires_grad_(False)
    template = "[X] is the capital city of [Y]."
    prompts = [Prompt(template, "Oslo", "Norway"), Prompt(template, "Lima", "Peru")]
    cloze = Cloze.of(network, prompts)
    inputs = cloze.batch["attention_mask"], cloze.asked[:, 0], cloze.targets[:, 0]

    def captum(tuned):
        found = []
        for block in model.bert.encoder.layer:
            gate = Gate()

            def probability(gain, ids, mask, at, answer, gate=gate):
                gate.gain, gate.at, rows = gain, at, torch.arange(len(ids))
                if tuned:
                    logits = model.cls(model.bert(ids, mask)[0][rows, at])
                else:
                    logits = model(ids, mask).logits[rows, at]
                return logits.softmax(1)[rows, answer]

            with block.intermediate.register_forward_hook(lambda _, __, out, g=gate: g(out)):
                method, ones = LayerIntegratedGradients(probability, gate.layer), torch.ones(2, 1)
                extra = cloze.batch["input_ids"], *inputs
                found.append(method.attribute(ones, 0 * ones, None, extra, steps).detach())
        return torch.stack(found)

    compare(lambda: torch.stack(attribute_neurons(network, prompts, steps=steps)), captum)


class Gate(torch.nn.Module):
    """Passes the neurons at the mask through a layer of their own, which Captum can integrate."""

    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Identity()

    def forward(self, neurons):
        at = torch.arange(len(neurons)), self.at
        return neurons.index_put(at, self.layer(neurons[at] * self.gain))


@torch.no_grad()
def plain_pass(network, batch, changes, tuned):
    """The last token's logits, with each change made in place by a hook."""
    with ExitStack() as hooks:
        for site, change in changes.items():
            name, _, before = network.hook(site)

            def hook(_, inputs, output=None, change=change):
                change(inputs[0] if output is None else output)

            module = network.module.get_submodule(name)
            attach = module.register_forward_pre_hook if before else module.register_forward_hook
            hooks.enter_context(attach(hook))
        return network.module(**batch, use_cache=False, logits_to_keep=int(tuned)).logits[:, -1]


def tracing(samples=5):
    network = as_transformer(GPT2)
    prompt = Prompt("{} is located in the city of", "The Eiffel Tower", "Paris")

    def loop(tuned):
        cloze, sites = Cloze.of(network, [prompt] * samples), [Site(n, "state") for n in range(12)]
        noise, found = subject_noise(cloze), []
        for site, clean in zip(sites, network.read(cloze.take([0]).batch, sites), strict=True):
            for at in range(clean.shape[1]):
                changes = {
                    EMBEDDING: lambda values: values.add_(noise),
                    site: lambda values, at=at, clean=clean: values[:, at].copy_(clean[:, at]),
                }
                logits = plain_pass(network, cloze.batch, changes, tuned)
                found.append(logits.softmax(1)[:, cloze.targets[0, 0]].mean())
        return np.reshape(found, (12, -1))

    compare(
        lambda: ns.trace_fact(network, prompt, kinds=["state"], samples=samples).restored["state"],
        loop,
    )


def mediation():
    network, examples = as_transformer(GPT2), agreement_examples(4, seed=1)
    neurons = [(layer, index) for layer in range(12) for index in range(0, 3072, 512)]
    wholes = [
        (Site(n, kind), slice(None)) for kind in ("state", "mlp", "attention") for n in range(12)
    ]
    patches = wholes + [(Site(layer), index) for layer, index in neurons]

    def ours():
        found = ns.mediate(network, examples, neurons=neurons)
        return [*found.layers["effect"], *found.neurons.sort_values(["layer", "index"])["effect"]]

    def loop(tuned):
        """All examples share each pass: they have one length, and the subject is token 1."""
        plain, wrong = (
            Cloze.of(network, [e.prompts(e.subject)[k] for e in examples]) for k in (0, 1)
        )
        other = Cloze.of(network, [e.prompts(e.swapped)[0] for e in examples])

        def response(changes):
            logits = plain_pass(network, plain.batch, changes, tuned)
            return (logits.gather(1, wrong.targets) - logits.gather(1, plain.targets)).exp()

        base, found = response({}), []
        swapped = network.read(other.batch, [site for site, _ in patches])
        for (site, at), new in zip(patches, swapped, strict=True):
            changed = response({site: lambda v, at=at, new=new: v[:, 1, at].copy_(new[:, 1, at])})
            found.append((changed / base - 1).mean())
        return found

    compare(ours, loop)


if __name__ == "__main__":
    for job in attribution, tracing, mediation:
        if job.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            print(job.__name__)
            job()
