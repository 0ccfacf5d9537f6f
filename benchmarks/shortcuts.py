"""Shortcuts in real photos: is the cue the first question, and how good is the repair?

    python benchmarks/shortcuts.py planted [--seeds 10]
    python benchmarks/shortcuts.py validation | training | rare [--seeds 5]

The debugger gets labelled features and concept examples, and no group labels. Where the data
proves no shortcut, the first question is answered with "must not depend" if it is a true cue.
Scores are the worst group's accuracy on test photos. DFR gets the same data, and its groups.
"""

import argparse

import bird_sets
import numpy as np
import pandas as pd
import torch
from dfr import fit_dfr, worst_group
from sklearn.linear_model import LogisticRegression
from torch import nn

import neurosym as ns


def trained_head(x, y):
    fit = LogisticRegression(max_iter=2000).fit(x, y)
    linear = nn.Linear(*fit.coef_.shape[::-1])
    linear.load_state_dict(
        {"weight": torch.tensor(fit.coef_), "bias": torch.tensor(fit.intercept_)}
    )
    return nn.Sequential(linear)


def predict(model, x):
    return ns.capture(model, x).logits.argmax(1)


def debugged(model, task, examples, seed):
    """The first diagnosis, and that after the answer if one is needed."""
    bank, data = ns.learn_concepts(model, examples, seed=seed), (task.audit.x, task.audit.y)
    first = final = ns.debug(model, bank, data, seed=seed)
    if not first.repair and first.reliances and first.reliances[0].concept in task.cues:
        answer = first.reliances[0].answers["shortcut"]
        final = ns.debug(model, first.bank, data, corrections=[answer], seed=seed)
    return first, final


def covers(interval, value):
    return interval.low <= value <= interval.high


def run(task, irrelevant, seed):
    model, test = trained_head(task.train.x, task.train.y), task.test

    def score(diagnosis):
        fixed = diagnosis.repair.apply(model) if diagnosis.repair else model
        return worst_group(predict(fixed, test.x), test.y, test.group)

    first, final = debugged(model, task, task.examples, seed)
    peer = fit_dfr(task.audit.x, task.audit.y, task.audit.group, seed)
    row = {
        "cue is first": bool(first.reliances) and first.reliances[0].concept in task.cues,
        "unasked": first.repair is not None,
        "training set": first.training_set,
        "before": worst_group(predict(model, test.x), test.y, test.group),
        "repaired": score(final),
        "DFR": worst_group(peer(test.x), test.y, test.group),
        "six more concepts": score(debugged(model, task, task.examples | irrelevant, seed)[1]),
    }
    row["moved by"] = abs(row["six more concepts"] - row["repaired"])
    if final.repair and not final.training_set:
        # Test photos, weighted to the audited data's mix of groups, stand for fresh data like it.
        right = pd.Series(predict(final.repair.apply(model), test.x) == test.y)
        rates = right.groupby([test.y, test.group]).mean()
        shares = pd.Series(task.audit.y).groupby([task.audit.y, task.audit.group]).size()
        balanced = (rates * shares).groupby(level=0).sum() / shares.groupby(level=0).sum()
        stated = final.repair.verification.outcome
        row["covers accuracy"] = covers(
            stated.accuracy.after, (rates * shares).sum() / shares.sum()
        )
        row["covers balanced"] = covers(stated.balanced.after, balanced.mean())
        row["covers worst"] = covers(stated.worst_group.after, rates.min())
    return row


@bird_sets.kept
def objects():
    """Six concepts that have nothing to do with birds on textures: 40 photos each."""
    folders = sorted((bird_sets.DATA / "bar" / "train").iterdir())
    return {f.name: bird_sets.features(sorted(f.glob("*.jpg"))[:40]) for f in folders}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["planted", "validation", "training", "rare"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    options, rows = parser.parse_args(), {}
    for seed in range(options.first_seed, options.first_seed + options.seeds):
        if options.task == "planted":
            task, irrelevant = bird_sets.planted(seed), objects()
        else:
            task = bird_sets.waterbirds(seed, options.task)
            irrelevant = {name: photos[:50] for name, photos in bird_sets.textures().items()}
        rows[seed] = run(task, irrelevant, seed)
    table = pd.DataFrame(rows).T.astype(float)
    table.loc["mean"] = table.mean()
    print(np.round(table, 3).to_string())


if __name__ == "__main__":
    main()
