"""Linear fits on tables, and thresholds on their scores. Each is written once, here.

A fit takes NumPy arrays: `x` of (samples, features), and targets with a row for each sample. Its
coefficients are (features, outputs), in the units of `x`. An L2 `penalty` stands beside a mean
loss, as if `x` were centred and its rows had a mean square length of 1, so one value suits any
layer. Intercepts go unpenalised.
"""
