"""Edits of facts that GPT-2 knows, from ParaRel.

    python benchmarks/language_editing.py [EDITS] [SEED]

Relations take turns. The new answer is another object of the relation. Neighbours are other
subjects for which the old answer is the model's first choice after the same template.
"""

import random
import sys
import time
from collections import defaultdict
from itertools import zip_longest

from language_data import DATA, GPT2, known_facts, relations

import neurosym as ns
from neurosym.core import stats
from neurosym.language.engine.prompts import score_prompts
from neurosym.language.engine.transformer import as_transformer
from neurosym.language.prompt import Prompt

PARAPHRASES, NEIGHBOURS = 4, 5


def cases(known, count, chance):
    """The first third of the facts, in a fixed shuffle, chose the settings and is not edited."""
    facts = list(known)
    random.Random(0).shuffle(facts)
    by_relation = defaultdict(list)
    for fact in chance.sample(facts[len(facts) // 3 :], len(facts) - len(facts) // 3):
        by_relation[fact[0]].append(fact)
    return [fact for turn in zip_longest(*by_relation.values()) for fact in turn if fact][:count]


def main(count=50, seed=1):
    network, chance, found = as_transformer(GPT2), random.Random(seed), defaultdict(list)
    known, data = known_facts(network, 150, 2), relations(causal=True)
    corpus = ns.load_sentences(DATA / "ud-english-ewt/en_ewt-ud-dev.conllu")
    seconds = []
    for relation, subject, old in cases(known, count, chance):
        (template, *others), pairs = data[relation]
        new = chance.choice([answer for _, answer in pairs if answer != old])
        start = time.process_time()
        edited = ns.edit_fact(
            network.module, network.tokenizer, template, subject, new, corpus=corpus
        )
        seconds.append(time.process_time() - start)
        templates = [template, *chance.sample(others, min(PARAPHRASES, len(others)))]
        near = [s for r, s, o in known if (r, o) == (relation, old) and s != subject]
        near = chance.sample(near, min(NEIGHBOURS, len(near)))
        asked = [(t, subject) for t in templates] + [(template, other) for other in near]
        prompts = [Prompt(*one, answer) for one in asked for answer in (new, old)]
        scores, top = score_prompts(as_transformer(edited, network.tokenizer), prompts)
        wins, first = (scores[::2] > scores[1::2]).tolist(), len(templates)
        found["edited prompt: new beats old"] += wins[:1]
        found["edited prompt: new is the first choice"] += top[:1].tolist()
        found["paraphrases: new beats old"] += wins[1:first]
        found["neighbours: old is still the first choice"] += top[2 * first + 1 :: 2].tolist()
        found["neighbours: old beats new"] += [not win for win in wins[first:]]
        print(subject, old, new, wins[:first], top[2 * first + 1 :: 2].tolist(), file=sys.stderr)
    for name, hits in found.items():
        print(f"{name}: {stats.proportion(sum(hits), len(hits)):.1%} of {len(hits)}")
    print(f"CPU seconds: {seconds[0]:.1f} at first, median {sorted(seconds)[count // 2]:.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
