import numpy as np

import neurosym as ns
from neurosym.core.bank import Evidence, Tap


def test_a_rename_reaches_the_concepts_that_cite_it():
    cited = Evidence(atoms=(("confounded", "snow"),))
    wolf = ns.Concept("wolf", Tap("fc:input"), np.ones(2), 0.5, evidence=cited)
    bank = ns.ConceptBank((wolf, ns.Concept("snow", Tap("fc:input"), np.ones(2), 0.5)))
    assert ("confounded", "wolf", "ice") in bank.rename({"snow": "ice"}).atoms()
