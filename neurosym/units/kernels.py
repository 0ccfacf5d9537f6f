"""The compiled loops of dissection: where a unit is active, and which formulas fit that best.

A formula is a chain of steps, read from the left: ((a OR b) AND NOT c). A step is
4 * concept + 2 * (OR, not AND) + (negated); the first is an AND onto "true".

`weights` is (patterns, 2): the positions that have each pattern, and the active ones among them.
Every count below is such a pair, a size and its hits.
"""

import numpy as np

from neurosym.core.arrays import Floats, Ints, Words
from neurosym.core.popcount import kernel, popcount
from neurosym.units.patterns import VOID, Patterns

NOT, OR = 1, 2
UNSEEN = 0.25
"""A fit on few samples is often luck. So in choosing, this share of the activity where a formula is
unlabelled counts against it, to the degree that it errs where it is labelled."""
_TIE = 1e-12
"""The cost of a negation, so that of two equal formulas the plainer wins."""


def resizing(cells: int, pixels: int) -> tuple[Ints, Floats]:
    """Along one axis: the first pixel after each cell's centre, and how far past it each lies."""
    place = np.clip((np.arange(pixels) + 0.5) * cells / pixels - 0.5, 0, cells - 1)
    return np.searchsorted(place, np.arange(cells + 1)), place % 1


@kernel
def count_active(
    maps: Floats,
    threshold: float,
    axes: tuple[Ints, Floats, Ints, Floats],
    index: Ints,
    part: Ints,
    column: Ints,
    hits: Ints,
) -> None:
    """Count in `hits[part[sample], column[pattern]]` the pixels where a map reaches `threshold`.

    `maps` is (samples, h, w), `index` is (samples, H, W), and `axes` is the `resizing` of both
    axes, which is bilinear. Only cells with an active corner are resized.
    """
    _, height, width = maps.shape
    rows, down, columns, across = axes
    for sample in range(len(maps)):
        grid, counts = maps[sample], hits[part[sample]]
        for i in range(height):
            for j in range(width):
                k, m = min(i + 1, height - 1), min(j + 1, width - 1)
                a, b, c, d = grid[i, j], grid[i, m], grid[k, j], grid[k, m]
                if max(a, b, c, d) < threshold:
                    continue
                for y in range(rows[i], rows[i + 1]):
                    # Written as steps from one corner, so that tied corners give exactly the tie.
                    left = a + down[y] * (np.float64(c) - a)
                    rise = b + down[y] * (np.float64(d) - b) - left
                    for x in range(columns[j], columns[j + 1]):
                        if left + across[x] * rise >= threshold and index[sample, y, x] != VOID:
                            counts[column[index[sample, y, x]]] += 1


@kernel
def evaluate(chain: Ints, table: Patterns) -> tuple[Words, Words, bool]:
    """The rows where a formula holds, those where it is labelled, and its value on no concepts."""
    holds, scope, on_nothing = table.bits[-1].copy(), table.bits[-1].copy(), True
    for step in chain:
        column, unlabelled = table.bits[step >> 2], table.bits[table.unlabelled[step >> 2]]
        flip = ~np.uint64(0) if step & NOT else np.uint64(0)
        for w in range(len(holds)):
            literal = column[w] ^ flip
            scope[w] &= ~unlabelled[w]
            holds[w] = (holds[w] | literal if step & OR else holds[w] & literal) & scope[w]
        negated = bool(step & NOT)
        on_nothing = (on_nothing or negated) if step & OR else (on_nothing and negated)
    return holds, scope, on_nothing


@kernel
def _tally(rows: Words, table: Patterns, weights: Ints) -> Ints:
    """(columns, 2): the count of each column within the given rows."""
    counts = np.zeros((len(table.bits), 2), np.int64)
    starts, columns, sizes, hits = table.starts, table.columns, 0, 0
    for w in range(len(rows)):
        word = rows[w]
        while word:
            row = 64 * w + popcount(~word & (word - np.uint64(1)))
            word &= word - np.uint64(1)
            size, hit = weights[row, 0], weights[row, 1]
            if size:
                sizes, hits = sizes + size, hits + hit
                for at in range(starts[row], starts[row + 1]):
                    counts[columns[at], 0] += size
                    counts[columns[at], 1] += hit
    counts[-1, 0], counts[-1, 1] = sizes, hits
    return counts


@kernel
def measure(chain: Ints, table: Patterns, weights: Ints) -> tuple[int, int, int]:
    """Where a formula is labelled: the positions of both, of the formula, and of the unit."""
    holds, scope, _ = evaluate(chain, table)
    both = size = active = 0
    for row in range(len(weights)):
        word, bit = row >> 6, np.uint64(row & 63)
        held = np.int64(holds[word] >> bit) & 1
        size += held * weights[row, 0]
        both += held * weights[row, 1]
        active += (np.int64(scope[word] >> bit) & 1) * weights[row, 1]
    return both, size, active


@kernel
def tally_strata(table: Patterns, weights: Ints) -> Ints:
    """(strata, columns, 2): the count of each column in each stratum."""
    counts = np.zeros((len(table.lacks), len(table.bits), 2), np.int64)
    for row in range(len(weights)):
        size, hit, stratum = weights[row, 0], weights[row, 1], table.stratum[row]
        if size:
            counts[stratum, -1, 0] += size
            counts[stratum, -1, 1] += hit
            for at in range(table.starts[row], table.starts[row + 1]):
                counts[stratum, table.columns[at], 0] += size
                counts[stratum, table.columns[at], 1] += hit
    return counts


@kernel
def _subtract(counts: Ints, part: Ints) -> None:
    for column in range(len(counts)):
        counts[column, 0] -= part[column, 0]
        counts[column, 1] -= part[column, 1]


@kernel
def _counts(
    chain: Ints, table: Patterns, weights: Ints, strata: Ints, total: Ints
) -> tuple[Ints, Ints]:
    """(columns, 2) twice: the counts where a formula is labelled, and where it holds."""
    scope = total.copy()
    for stratum in range(len(strata)):
        for step in chain:
            if table.lacks[stratum, step >> 2]:
                _subtract(scope, strata[stratum])
                break
    holds, labelled, on_nothing = evaluate(chain, table)
    if not on_nothing:
        return scope, _tally(holds, table, weights)
    # Concepts are sparse, so a formula that holds on nothing has the smaller complement.
    for w in range(len(holds)):
        holds[w] ^= labelled[w]
    inside = scope.copy()
    _subtract(inside, _tally(holds, table, weights))
    return scope, inside


@kernel
def _offer(scores: Floats, chains: Ints, score: float, prefix: Ints, step: int) -> None:
    """Put a formula in its place among the best, unless it is there in another order."""
    length, at = len(prefix), 0
    for earlier in prefix:
        if earlier >> 2 == step >> 2:
            return
    while scores[at] >= score:
        shared = 0
        for other in chains[at]:
            shared += other | OR == step | OR
            for earlier in prefix:
                shared += other | OR == earlier | OR
        if scores[at] == score and shared > length:
            return
        at += 1
    for lower in range(len(scores) - 1, at, -1):
        scores[lower] = scores[lower - 1]
        for place in range(length + 1):
            chains[lower, place] = chains[lower - 1, place]
    for place in range(length):
        chains[at, place] = prefix[place]
    scores[at], chains[at, length] = score, step


@kernel
def extend(
    prefixes: Ints,
    table: Patterns,
    weights: Ints,
    strata: Ints,
    total: Ints,
    gain: float,
    scores: Floats,
    chains: Ints,
) -> None:
    """Fill `scores` and `chains` with the best formulas that are one of `prefixes` and a step.

    One tally over a prefix f gives |f and c| and its hits for every concept c, and all four steps
    follow from those. `strata` comes from `tally_strata`, and `total` is its sum.
    """
    length, unlabelled = prefixes.shape[1], table.unlabelled
    for row in range(len(prefixes)):
        prefix, negations, hopeless = prefixes[row], 0, False
        for step in prefix:
            negations += step & NOT
            hopeless |= total[step >> 2, 1] == (total[-1, 1] if step & NOT else 0)
        if hopeless:
            continue
        scope, inside = _counts(prefix, table, weights, strata, total)
        for concept in range(len(unlabelled)):
            gap = unlabelled[concept]
            everything, active = scope[-1, 0] - scope[gap, 0], scope[-1, 1] - scope[gap, 1]
            f_size, f_hits = inside[-1, 0] - inside[gap, 0], inside[-1, 1] - inside[gap, 1]
            c_size, c_hits = scope[concept, 0], scope[concept, 1]
            and_size, and_hits = inside[concept, 0], inside[concept, 1]
            unseen = UNSEEN * (total[-1, 1] - active)
            for negated in range(2):
                if negated:
                    c_size, c_hits = everything - c_size, active - c_hits
                    and_size, and_hits = f_size - and_size, f_hits - and_hits
                for joining in range(2 if length else 1):
                    size, hits = and_size, and_hits
                    if joining:
                        size, hits = f_size + c_size - size, f_hits + c_hits - hits
                    union = size + active - hits
                    if hits <= scores[-1] * union:
                        continue
                    if length and not _matters(joining, size, hits, f_size, f_hits, c_size, c_hits):
                        continue
                    if length and everything < total[-1, 0]:
                        # No step may win just by moving the formula to luckier samples.
                        f_iou = f_hits / (f_size + active - f_hits)
                        c_iou = c_hits / (c_size + active - c_hits)
                        if hits / union <= (1 + gain) * max(f_iou, c_iou):
                            continue
                    score = hits / (union + unseen * (1 - hits / union))
                    score -= _TIE * (negations + negated)
                    if score > scores[-1] and size < everything:
                        _offer(scores, chains, score, prefix, 4 * concept + OR * joining + negated)


@kernel
def _matters(
    joining: int, size: int, hits: int, f_size: int, f_hits: int, c_size: int, c_hits: int
) -> bool:
    """Whether an OR has more hits than both its sides, or an AND fewer misses. If not, one side
    alone does at least as well, in any longer formula too."""
    if joining:
        return hits > max(f_hits, c_hits)
    return size - hits < min(f_size - f_hits, c_size - c_hits)
