"""Ways to get a concept bank, one a file.

To add one, write a file here that ends in `METHODS = {"its-name": Method(learn)}`, where `learn`
takes `Materials` and returns a `ConceptBank` (see `neurosym.concepts.method`). `ns.compare` and
`tests/concepts/test_contract.py` then run it. Its own test checks it against a planted truth.
"""
