"""Common sense from a local copy of ConceptNet. Nothing is ever downloaded."""

from neurosym.logic.knowledge.conceptnet.common_sense import (
    ConceptNet,
    Mark,
    Support,
    load_conceptnet,
)
from neurosym.logic.knowledge.conceptnet.edges import Edge

__all__ = ["ConceptNet", "Edge", "Mark", "Support", "load_conceptnet"]
