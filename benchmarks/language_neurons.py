"""Knowledge neurons of ParaRel facts that BERT knows.

python benchmarks/language_neurons.py [FACTS] [SEED]
"""

import random
import sys

import numpy as np
from language_data import BERT, known_facts, relations

import neurosym as ns
from neurosym.core import stats
from neurosym.language.engine.transformer import as_transformer


def main(count=100, seed=1):
    network, templates = as_transformer(BERT), relations(causal=False)
    chance, results = random.Random(seed), []
    for relation, subject, answer in chance.sample(known_facts(network, 20, 4), count):
        first, *others = templates[relation][0]
        held_out, *others = chance.sample(others, min(4, len(others)))
        found = ns.knowledge_neurons(
            network, [first, *others], subject, answer, held_out=[held_out]
        )
        results.append(found)
        if len(results) % 10 == 0 or len(results) == count:
            summarise(results)


def summarise(results):
    print(f"{len(results)} facts, {np.mean([len(r.neurons) for r in results]):.1f} neurons each")
    print(f"verified on the held-out paraphrase: {sum(r.verified for r in results)}")
    for part in "effects", "held_out":
        for name in vars(results[0].effects):
            values = np.array([getattr(getattr(result, part), name) for result in results])
            print(f"{part:9} {name:18} {stats.mean(values):+.2%}, median {np.median(values):+.2%}")
    sys.stdout.flush()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
