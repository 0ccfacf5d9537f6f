import numpy as np
import pytest

from neurosym.core.arrays import pack
from neurosym.logic.induction.tallies import bit_table, tally


@pytest.mark.parametrize(("rows", "concepts"), [(1, 300), (700, 5), (5000, 257), (70_001, 256)])
@pytest.mark.parametrize("share", [0, 0.01, 0.6])
def test_either_layout_counts_what_a_product_does(rows, concepts, share):
    rng = np.random.default_rng(0)
    table = rng.random((rows, concepts), np.float32) < np.linspace(0, 1, concepts)
    masks = rng.random((rows, 16)) < share
    masks[:, 0] = True  # Among sparse masks, it is summed by row, past 16 bits.
    expected = masks.T.astype(np.float32) @ table.astype(np.float32)
    assert np.array_equal(tally(bit_table(pack(table)), pack(masks)), expected)
