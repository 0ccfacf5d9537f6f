import numpy as np
import pandas as pd
import pytest
import torch

import neurosym as ns
from neurosym.data.examples import concept_labels, load_examples


@pytest.mark.parametrize(
    "cells",
    [[1, -1, -1], [1.0, None, None], ["x", "", " "], ["Yes", None, None], ["+1", "-1", "-1"]],
)
def test_no_as_people_write_it(cells):
    assert concept_labels(pd.DataFrame({"striped": cells})).ravel().tolist() == [1, 0, 0]


def test_an_empty_cell_stays_unknown_where_the_table_also_says_no():
    labels = concept_labels(pd.DataFrame({"a": [1, 0, None], "b": [1, None, 1]}))
    assert np.isnan(labels).tolist() == [[False, False], [False, True], [True, False]]


@pytest.mark.parametrize(
    ("cells", "cause"), [([1, 0, -1], "both 0 and -1"), (["yes", "no", "maybe"], "'maybe'")]
)
def test_a_third_answer_is_refused(cells, cause):
    with pytest.raises(ns.InputError, match=cause):
        load_examples((torch.zeros(3, 2), pd.DataFrame({"a": [1, 0, 1], "b": cells})))


def test_a_column_of_remarks_is_no_concept(caplog):
    table = pd.DataFrame({"striped": [1, 0, 1], "remarks": ["blurred", None, "check this"]})
    assert tuple(load_examples((torch.zeros(3, 2), table)).names) == ("striped",)
    assert "'remarks'" in caplog.text
