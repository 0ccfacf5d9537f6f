"""Induce first-order rules from background facts and examples, with no language bias.

`reading` gives a `database`. Its relations lead from an example to the things that belong to it
(`nodes`), of which `conditions` can be asked. `joins` puts a few things side by side, `search`
finds the best conjunction about them, and `covering` gathers rules into the shortest description.
"""
