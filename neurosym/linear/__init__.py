"""Linear fits on tables, and thresholds on their scores. Each is written once, here.

All fits take NumPy arrays, `x` of (samples, features) and then targets with a row for each sample,
and return a `Linear` in the units of `x`. An L2 `penalty` multiplies half the squared length of
the coefficients, beside a mean loss, as if `x` were centred and its rows had a mean square length
of 1. So one value suits any layer and any number of samples. Intercepts go unpenalised.
"""
